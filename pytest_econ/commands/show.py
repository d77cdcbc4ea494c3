"""`pytest-econ show`: an episode's prompts and replies."""

import json
from collections.abc import Callable
from typing import NamedTuple

from llm_economist.calls.call import Completion
from llm_economist.calls.journal import Place
from llm_economist.core.questions import PLANNER
from llm_economist.errors import SetupError
from llm_economist.players.kinds import kind_of
from llm_economist.players.receipt import Exchange, Receipt
from llm_economist.problems.match import place_of_move
from llm_economist.text import counted, first_few, for_terminal
from pytest_econ.commands.replay import SCRIPT, replay_episode
from pytest_econ.commands.stored_run import StoredRun
from pytest_econ.kinds import view_of
from pytest_econ.store.problems import situations_in
from pytest_econ.store.records import CaseKey


class Wanted(NamedTuple):
    """The part of an episode to show. None stands for all."""

    seat: str | None = None
    step: int | None = None
    match: int | None = None

    def includes(self, place: Place) -> bool:
        is_seat = self.seat in (None, place.seat_name or ("planner" if place.seat == PLANNER else str(place.seat)))
        return is_seat and self.step in (None, place.step) and self.match in (None, place.match)


class _Asked(NamedTuple):
    place: Place
    heading: str
    prompt: str
    completion: Completion


def show(run: StoredRun, case: CaseKey, repeat: int, wanted: Wanted) -> None:
    if case not in run.manifest.cases:
        played = [f"{other.cell} {other.seed}" for other in run.manifest.cases if other.model == case.model]
        raise SetupError(f"the run has no episode {case.cell} {case.seed}; it has {first_few(played, 30)}")
    kind, shown_to = kind_of(run.manifest.model(case.model)), set()

    def print_if_wanted(asked: _Asked) -> None:
        if not wanted.includes(asked.place):
            return
        model = kind.seated("planner" if asked.place.seat == PLANNER else "worker").model
        if model.system_text and model.name not in shown_to:
            _print(f"===== system prompt of {model.name}, from {model.system_prompt}\n{model.system_text}\n")
        shown_to.add(model.name)
        _print_exchange(asked)

    read = _replay if view_of(run.manifest.cells[case.cell].kind).is_replayed_without_code else _read_moves
    is_whole = read(run, case, repeat, print_if_wanted)
    if not shown_to:
        raise SetupError("the journal has no reply for that repeat, seat, match and step")
    if not is_whole:
        print("===== the journal ends here, before the episode does")


def _replay(run: StoredRun, case: CaseKey, repeat: int, take: Callable[[_Asked], None]) -> bool:
    def listen(exchange: Exchange) -> None:
        call, completion, _ = exchange
        take(_Asked(Place.of(call), call.question.heading(call.seat), call.prompt, completion))

    return replay_episode(run, case, repeat, Receipt(listener=listen)) is not None


def _read_moves(run: StoredRun, case: CaseKey, repeat: int, take: Callable[[_Asked], None]) -> bool:
    """A game's journal holds its prompts. After a mended game's resume, it also holds moves that no longer count."""
    record = next((record for record in run.records if record.place == (*case, repeat)), None)
    matches = enumerate(situations_in([record] if record else []))
    moves = {(match, move.step, move.seat): move for match, one in matches for move in one.moves or ()}
    found: dict[tuple[int, int, str], list[_Asked]] = {}
    for place, _, completion, prompt in run.journal_entries((*case, repeat)):
        at = place.match, place.step, place.seat_name
        if prompt is not None and (at in moves or not moves):
            attempts = found.setdefault(at, [])
            attempts[place.attempt :] = [_Asked(place, place_of_move(*at), prompt, completion)]
    if record and record.usage.calls == 0:  # a script sat there, which has no journal
        for (match, step, seat), move in moves.items():
            reply = Completion(f"{SCRIPT} {json.dumps(move.answer)}")
            heading = place_of_move(match, step, seat)
            found[match, step, seat] = [_Asked(Place(step, "", 0, 0, match, seat), heading, move.prompt, reply)]
    for at in sorted(found):
        for asked in found[at]:
            take(asked)
    return bool(moves)


def _print_exchange(asked: _Asked) -> None:
    place, heading, prompt, completion = asked
    again = f", attempt {place.attempt + 1}" if place.attempt else ""
    _print(f"===== {heading}{again}\n{prompt}")
    besides = {
        "reasoning": completion.reasoning,
        "trace": "\n".join(completion.trace),
        "standard error": completion.stderr,
    }
    for title, text in besides.items():
        if text:
            _print(f"----- {title}\n{text}")
    remark = f" ({completion.flaw})" if completion.flaw else ""
    if completion.usage.requests != completion.usage.calls:
        remark += f" (took {counted(completion.usage.requests or 0, 'request')})"
    _print(f"----- reply{remark}\n{completion.text}\n")


def _print(text: str) -> None:
    print(for_terminal(text.replace("\r\n", "\n")))
