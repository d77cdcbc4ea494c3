"""What a run would take, without a call.

Where a baseline or an earlier run has measured a model in a cell, that is used. Otherwise the real prompts are built,
over a history of random play, and the length of the replies is a guess. A function or a command makes requests of its
own, so its tokens are unknown until they are measured.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from llm_economist.calls.call import UNMETERED_CALL, Completion, Usage
from llm_economist.calls.model import TOKEN_LIMITS, Model
from llm_economist.calls.prices import priced
from llm_economist.core.cell import Cell
from llm_economist.core.prompter import asks_for_thought
from llm_economist.core.questions import ROLES, Question, Role
from llm_economist.files import relative
from llm_economist.players.kind import CalledKind
from llm_economist.players.kinds import kind_of
from llm_economist.problems.cells import has_source
from llm_economist.problems.questions import ProblemQuestion
from llm_economist.text import first_few
from pytest_econ.config.settings import Settings
from pytest_econ.exchange.messages import Case
from pytest_econ.reports.formats import NONE, Section, Table, dollars
from pytest_econ.store.baseline import read_baseline
from pytest_econ.store.folder import RunFolder
from pytest_econ.store.identity import Identity
from pytest_econ.store.records import Record, grouped, scored
from pytest_econ.store.spent import Spent

CHARS_PER_TOKEN = 2.2  # the prompts are mostly digits
ANSWER_TOKENS, THOUGHT_TOKENS, WORKING_TOKENS = 12, 60, 250
WORKING_PER_PROMPT_TOKEN = 3  # a problem with many figures takes long to work through


class _Estimated(NamedTuple):
    likely: Usage
    most: Usage | None
    """This is the usage if every reply reached its limit. A function or a command has no such limit."""


def estimate(cases: Sequence[Case], settings: Settings) -> Section:
    earlier = settings.options.resume or settings.options.replay
    records = RunFolder(earlier).read_records() if earlier else []
    rows: dict[str, _Estimated] = {}
    notes: list[str] = []
    guessed: list[CalledKind] = []
    for name, own in grouped(cases, lambda case: case.model).items():
        model, tests = settings.model(name), Counter(case.cell for case in own)
        measured, sources = _measured(model, list(tests), settings, records)
        rows[kind_of(model).label] = _of_model(model, tests, measured, settings)
        if used := [cell for cell in tests if cell.name in measured]:
            notes.append(f"{name}: {len(used)} of {len(tests)} cells are at the usage measured in {sources}.")
        if len(used) < len(tests):
            guessed += kind_of(model).callees
    notes += _explanations(rows, guessed)
    if earlier and (answered := sum(usage.calls for usage in RunFolder(earlier).recorded_usage(settings.models))):
        notes.append(f"The run's folder holds {answered:,} replies, which are not paid for again.")
        if any(has_source(case.cell) and case.cell.is_mended_in_a_resume for case in cases):
            notes.append("But if a game was edited, each match is played anew from its first move that differs.")
    if len(rows) > 1:
        rows["total"] = _total(list(rows.values()))
    header = ["model", "calls", "input tokens", "output tokens", "cost", "most output", "most cost"]
    return Section("Estimate", Table(header, [[name, *_figures(*usages)] for name, usages in rows.items()]), notes)


def _total(parts: Sequence[_Estimated]) -> _Estimated:
    ceilings = [part.most for part in parts if part.most]
    most = sum(ceilings, Usage()) if len(ceilings) == len(parts) else None
    return _Estimated(sum((part.likely for part in parts), Usage()), most)


def _figures(likely: Usage, most: Usage | None) -> list[str]:
    counts = ("unknown" if n is None else f"{n:,}" for n in (likely.calls, likely.input_tokens, likely.output_tokens))
    ceiling = (f"{most.output_tokens:,}", dollars(most.cost_usd)) if most else (NONE, NONE)
    return [*counts, dollars(likely.cost_usd), *ceiling]


def _explanations(rows: dict[str, _Estimated], guessed: Sequence[CalledKind]) -> list[str]:
    """`guessed` are those who play some cell in which they were not measured."""
    notes = ["Nothing was called. Asking again, repeats that break a tie or confirm a drop, and a check come on top."]
    if not all(callee.makes_its_own_requests for callee in guessed):
        notes += [
            f"Where an endpoint was not measured, prompts are counted at {CHARS_PER_TOKEN} characters a token with no "
            "prompt cache, which is good to about 25%, and replies are taken to be short.",
            "A reasoning model can write far more. The last two columns are if every reply reaches max_tokens.",
        ]
    if agents := list(dict.fromkeys(callee.model.name for callee in guessed if callee.makes_its_own_requests)):
        notes.append(
            f"The tokens of {first_few(agents)} are unknown, since an agent makes its own requests. If it reports its "
            "usage, play one seed, and estimate again with --econ-resume=FOLDER and the other seeds."
        )
    if any(likely.cost_usd is None and likely.tokens is not None for likely, _ in rows.values()):
        notes.append("A cost is unknown where the model has no list price: give one in econ.toml.")
    return notes


def _measured(
    model: Model, cells: Sequence[Cell], settings: Settings, records: Sequence[Record]
) -> tuple[dict[str, list[Spent]], str]:
    """Returns what it used in each cell, and where that was measured. A baseline counts only for the same settings."""
    if kind_of(model).is_scripted:
        return {}, ""
    played = grouped((record for record in scored(records) if record.model == model.name), lambda record: record.cell)
    found = [("the run's folder", cell, [Spent.of(own)]) for cell, own in played.items()]
    if (path := settings.baseline_path(model.name)).exists():
        baseline, now = read_baseline(path), Identity.of(model)
        for cell in cells:
            same = (one for one in baseline.entries_for(cell) if not baseline.identity_of(one).changed_settings(now))
            found.append((relative(path, settings.root), cell.name, [one.usage for one in same if one.usage]))
    measured, sources = {}, []
    for source, name, spent in found:
        if spent and name not in measured and all(one.tokens is not None or one.cost_usd is not None for one in spent):
            measured[name] = spent
            sources.append(source)
    return measured, " and ".join(dict.fromkeys(sources))


def _per_decision(spent: Sequence[Spent], name: str) -> float | None:
    amounts = [getattr(one, name) for one in spent]
    return None if not spent or None in amounts else float(sum(amounts) / sum(one.decisions for one in spent))


def _of_model(model: Model, tests: Counter[Cell], measured: dict[str, list[Spent]], settings: Settings) -> _Estimated:
    everything = [spent for own in measured.values() for spent in own]
    least_output = 0 if model.members else _per_decision(everything, "output_tokens") or 0
    parts = []
    for cell, count in tests.items():
        guesses = [
            _guessed(callee, cell, role, count * settings.options.repeats, least_output, settings.options.wording)
            for role in ROLES
            if isinstance(callee := kind_of(model).seated(role), CalledKind) and cell.calls[role]
        ]
        likely, most = _total(guesses)
        if cell.name in measured:
            likely = _as_measured(model, measured[cell.name], likely.calls)
        parts.append(_Estimated(likely, most))
    return _total(parts)


def _as_measured(model: Model, spent: Sequence[Spent], decisions: int) -> Usage:
    sent, received, cost = (_per_decision(spent, name) for name in ("input_tokens", "output_tokens", "cost_usd"))
    if sent is None or received is None:
        return Usage(decisions, None, 0, None, cost and cost * decisions)
    return _of_calls(model, decisions, sent, received, cost)


def _of_calls(model: Model, calls: int, sent: float, received: float, cost: float | None = None) -> Usage:
    """The amounts are those of an average call. That one is priced, as list prices can rise with a prompt's length."""
    if cost is None:
        average = Completion("", usage=Usage(1, round(sent), 0, round(received), None))
        cost = priced(average, model.price, model.model, model.base_url).cost_usd
    return Usage(calls, round(calls * sent), 0, round(calls * received), cost and calls * cost)


def _guessed(
    callee: CalledKind, cell: Cell, role: Role, episodes: int, least_output: float, wording: int
) -> _Estimated:
    model = callee.model
    calls = episodes * cell.calls[role]
    characters, output = _rehearsed(cell, role, wording)
    if callee.makes_its_own_requests:
        each = model.price.of(UNMETERED_CALL) if model.price else None
        return _Estimated(Usage(calls, None, 0, None, each and calls * each), None)
    limit = max((n for name, n in callee.parameters().items() if name in TOKEN_LIMITS), default=None)
    sent = (characters + len(model.system_text or "")) / CHARS_PER_TOKEN
    likely = _of_calls(model, calls, sent, min(max(output, least_output), limit or math.inf))
    return _Estimated(likely, _of_calls(model, calls, sent, limit) if limit else None)


def _rehearsed(cell: Cell, role: Role, wording: int) -> tuple[float, float]:
    """Returns the mean characters of the role's prompts, and the mean tokens of its replies."""
    scenario = cell.example()
    prompter = scenario.prompter(wording)
    calls = characters = output = 0
    for question in scenario.rehearsal(scenario.random_player(repeat=0)):
        if question.role != role:
            continue
        seats = question.seats
        sampled = seats[:: -max(1, len(seats) // 5)]  # seats can have prompts of different kinds
        thought = _thought_tokens(question) if asks_for_thought(question.answer, cell.prompt_algo) else 0
        calls += len(seats)
        characters += len(seats) * sum(len(prompter.prompt(question, seat)) for seat in sampled) // len(sampled)
        output += len(seats) * (ANSWER_TOKENS + thought)
    return characters / calls, output / calls


def _thought_tokens(question: Question) -> int:
    if not isinstance(question, ProblemQuestion):
        return THOUGHT_TOKENS
    if question.problem.level is None:
        return WORKING_TOKENS
    return max(WORKING_TOKENS, round(WORKING_PER_PROMPT_TOKEN * len(question.problem.text) / CHARS_PER_TOKEN))
