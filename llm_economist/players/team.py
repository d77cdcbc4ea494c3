"""One player in the planner's seat and another in the workers', who are the voters and the leader too."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from llm_economist.calls.model import Checked, Model, Parameters
from llm_economist.core.questions import Answers, Player, Role, Round
from llm_economist.players.kind import EpisodeContext, PlayerKind, Responders
from llm_economist.players.language import all_of


@dataclass
class TeamPlayer:
    members: Mapping[Role, Player]

    async def answer(self, questions: Round) -> Answers:
        parts = {role: [q for q in questions if q.role == role] for role in dict.fromkeys(q.role for q in questions)}
        answered = await all_of([self.members[role].answer(part) for role, part in parts.items()])
        in_turn = dict(zip(parts, map(iter, answered), strict=True))
        return [next(in_turn[question.role]) for question in questions]


class Team(PlayerKind):
    prefix = ""

    def __init__(self, model: Model, members: Mapping[Role, PlayerKind]) -> None:
        super().__init__(model)
        self._members = members

    def seated(self, role: Role) -> PlayerKind:
        return self._members[role]

    def player(self, context: EpisodeContext, responders: Responders) -> Player:
        return TeamPlayer({role: member.player(context, responders) for role, member in self._members.items()})

    def sampling(self, checks: dict[str, Checked]) -> Parameters:
        by_role = {role: member.sampling(checks) for role, member in self._members.items()}
        return {f"{role}.{name}": value for role, sampling in by_role.items() for name, value in sampling.items()}

    def with_files(self, root: Path) -> Model:
        """A team has its members' files, which are already read."""
        return self._of(self.model.members)

    def without_outputs(self, written: Collection[str], root: Path) -> Model:
        return self._of({role: member.without_outputs(written, root) for role, member in self._members.items()})

    def _of(self, members: dict[Role, Model]) -> Model:
        files = {name: mark for member in members.values() for name, mark in (member.files or {}).items()}
        update: dict[str, object] = {"members": members, "files": files}
        if all(member.imports is not None for member in members.values()):
            update["imports"] = {name: mark for one in members.values() for name, mark in (one.imports or {}).items()}
        return self.model.model_copy(update=update)

    def describe(self) -> str:
        return f"{self.model.name}: " + "; ".join(f"{role} {kind.describe()}" for role, kind in self._members.items())

    def remark(self, parameters: Parameters) -> str:
        return "a team of " + " and ".join(f"{member.label} as {role}" for role, member in self._members.items())
