"""Puts a seat's prompt together.

What never changes comes first, then the history, which only grows until a block of it is dropped, then what
is new. So most of each prompt is a prefix of the next, and a provider's prompt cache pays for it.
"""

from operator import add

from llm_economist.seats import tables, wording
from llm_economist.seats.history import History
from llm_economist.seats.personas import deal_personas
from llm_economist.seats.questions import PLANNER, REPLY_KEYS, Kind, Question
from llm_economist.seats.replies import asks_for_thought
from llm_economist.world import World


class Prompter:
    """Writes prompts that stand alone. One serves one episode, whose steps it formats once each."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._cell = cell = world.cell
        self._personas = deal_personas(world.seed, cell.agents) if cell.workers == "persona" else None
        self._introductions: dict[int, str] = {}
        self._own_tables = tables.OwnTables(cell.agents)
        self._last_request: tuple[Question, str, str] | None = None

    def prompt(self, question: Question, seat: int) -> str:
        return f"{self.introduction(seat)}\n\n{self.news(question, seat)}"

    def again(self, prompt: str, kind: Kind, attempt: int, problem: str) -> str:
        """What to send after the reply to `prompt` could not be used."""
        return f"{prompt}\n\n{self.complaint(kind, attempt, problem)}"

    def complaint(self, kind: Kind, attempt: int, problem: str) -> str:
        return wording.AGAIN.format(attempt=attempt + 1, problem=problem, format=self._format(kind))

    def introduction(self, seat: int) -> str:
        if seat not in self._introductions:
            cell = self._cell
            economy = wording.ECONOMY.format(
                agents=cell.agents,
                steps=cell.timesteps,
                year=wording.YEAR_LENGTHS[cell.two_timescale > 1].format(steps=cell.two_timescale),
                brackets=", ".join(map(tables.money, cell.brackets)),
            )
            self._introductions[seat] = f"{economy} {wording.GOVERNMENTS[cell.government]}\n{self._role(seat)}"
        return self._introductions[seat]

    def news(self, question: Question, seat: int, own_since: int = 0, society_since: int = 0) -> str:
        """The history from the given steps on, what to make of it, and the question."""
        history, parts = question.history, []
        if not history.length:
            parts.append(wording.NO_HISTORY)
        else:
            if seat != PLANNER:
                parts.append(self._own_table(history, seat, own_since) + tables.own_summary(history, seat))
            if sees_society(question, seat):
                parts.append(self._society_table(history, society_since) + tables.society_summary(history))
        return "\n\n".join([*parts, self._request(question, seat)])

    def _role(self, seat: int) -> str:
        cell = self._cell
        if seat == PLANNER:
            return wording.PLANNER.format(
                welfare=wording.WEIGHTED_WELFARE if cell.is_hard else wording.STANDARD_WELFARE,
                workers=wording.FIXED_WORKERS if cell.workers == "fixed" else wording.CHOOSING_WORKERS,
                counted=cell.last_year_start,
            )
        role = wording.WORKER.format(
            seat=seat,
            skill=f"{self._world.skills[seat]:.2f}",
            income=wording.WITHOUT_REBATE if cell.is_hard else wording.WITH_REBATE,
            counted=cell.last_year_start,
        )
        return f"{role}\n{wording.PERSONA.format(persona=self._personas[seat])}" if self._personas else role

    def _own_table(self, history: History, seat: int, since: int) -> str:
        if since >= history.length:
            return ""
        heading = wording.OWN_HEADING + (wording.SATISFIED_COLUMN if self._personas else "")
        return f"{heading}{self._own_tables.since(since, history)[seat]}\n\n"

    def _society_table(self, history: History, since: int) -> str:
        steps = [step for step in history.recent if step.index >= since]
        rows = (tables.society_row(step, self._world.brackets) for step in steps)
        heading = wording.SOCIETY_HEADING.format(bins=", ".join(map(str, tables.UTILITY_BINS)))
        return f"{heading}{''.join(map(add, tables.year_lines(steps), rows))}\n\n"

    def _request(self, question: Question, seat: int) -> str:
        if self._last_request is None or self._last_request[0] is not question:
            self._last_request = question, self._now(question), self._ask(question)
        _, now, ask = self._last_request
        return f"{now}{tables.pending_step(question.pending, seat) if question.pending else ''}{ask}"

    def _now(self, question: Question) -> str:
        if question.kind is Kind.CLAIM:
            return ""
        return wording.NOW.format(
            step=question.step,
            rates=tables.rates_text(question.rates),
            leader=tables.leader_text(question.leader),
            counts=wording.COUNTS if question.step >= self._cell.last_year_start else "",
        )

    def _ask(self, question: Question) -> str:
        cell = self._cell
        text = wording.QUESTIONS[question.kind].format(
            role="" if question.leader is None else wording.AS_LEADER,
            revisions=cell.years - question.step // cell.two_timescale,
            delta_rule=wording.DELTA_RULE.format(brackets=len(cell.brackets)),
            first_year="" if question.step else wording.FIRST_YEAR,
            candidates="\n".join(
                wording.CANDIDATE.format(seat=seat, deltas=list(deltas)) for seat, deltas in question.platforms.items()
            ),
        )
        return f"{text}\n{self._format(question.kind)}"

    def _format(self, kind: Kind) -> str:
        return wording.FORMAT.format(
            thought=wording.THOUGHT if asks_for_thought(kind, self._cell.prompt_algo) else "",
            key=REPLY_KEYS[kind],
            value=wording.VALUES[kind].format(changes=", ".join(["<change>"] * len(self._cell.brackets))),
        )


class ConversationPrompter(Prompter):
    """For a harness that resends all earlier turns: each prompt holds only what its seat was not yet told."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._told: dict[int, tuple[int, int]] = {}

    def prompt(self, question: Question, seat: int) -> str:
        if seat in self._told:
            own, society = self._told[seat]
            prompt = self.news(question, seat, own, society)
        else:
            society = 0
            prompt = super().prompt(question, seat)
        self._told[seat] = question.step, question.step if sees_society(question, seat) else society
        return prompt

    def again(self, prompt: str, kind: Kind, attempt: int, problem: str) -> str:
        return self.complaint(kind, attempt, problem)


def sees_society(question: Question, seat: int) -> bool:
    return seat == PLANNER or question.kind is Kind.RATES
