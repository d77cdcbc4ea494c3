"""What a run would take, without a call: the real prompts, over a history of random play."""

import functools
from collections.abc import Sequence
from typing import Any

from llm_economist.cells import Cell
from llm_economist.episode import play_script
from llm_economist.players.calls import Usage
from llm_economist.players.models import Model
from llm_economist.players.prices import priced
from llm_economist.players.scripted import Random
from llm_economist.seats.prompts import Prompter
from llm_economist.seats.questions import Question
from llm_economist.seats.replies import asks_for_thought
from llm_economist.world import World
from pytest_econ.plan import Case
from pytest_econ.reports.formats import Section, Table, dollars, model_label
from pytest_econ.settings import Settings

CHARS_PER_TOKEN = 2.2  # the prompts are mostly digits
ANSWER_TOKENS, THOUGHT_TOKENS = 12, 60


def estimate(cases: Sequence[Case], settings: Settings, answered: int) -> Section:
    by_model: dict[str, Usage] = {}
    for case in cases:
        episode = _episode_usage(settings.model(case.model), case.cell)
        by_model[case.model] = sum([episode] * settings.repeats, by_model.get(case.model, Usage()))
    rows = {model_label(name, settings.model(name).is_scripted): usage for name, usage in by_model.items()}
    if len(rows) > 1:
        rows["total"] = sum(by_model.values(), Usage())
    notes = [
        f"Nothing was called. Tokens are counted at {CHARS_PER_TOKEN} characters each, with no prompt cache.",
        "Hidden reasoning, re-asks, tie-breaking repeats and one check per model come on top.",
        *([f"The run's folder holds {answered:,} replies, which are not paid for again."] if answered else []),
    ]
    if any(usage.cost_usd is None for usage in by_model.values()):
        notes.append("A cost is unknown where the endpoint has no list price for the model: give one in econ.toml.")
    table = Table(
        ["model", "calls", "input tokens", "output tokens", "cost"],
        [
            [name, f"{u.calls:,}", f"{u.input_tokens:,}", f"{u.output_tokens:,}", dollars(u.cost_usd)]
            for name, u in rows.items()
        ],
    )
    return Section("Estimate", table, notes)


def _episode_usage(model: Model, cell: Cell) -> Usage:
    if model.is_scripted:
        return Usage()
    calls, input_tokens, output_tokens = _tokens(cell)
    # One average call is priced, because list prices can rise with the length of a prompt.
    average = Usage(1, input_tokens // calls, 0, output_tokens // calls, None)
    if model.is_command:
        average = Usage(1, None, None, None, None)
    cost = priced(average, model.price, model.model, model.base_url).cost_usd
    return Usage(calls, input_tokens, 0, output_tokens, cost and cost * calls)


@functools.cache
def _tokens(cell: Cell) -> tuple[int, int, int]:
    world = World(cell, seed=0)
    prompter, script = Prompter(world), Random(seed=0)
    calls = characters = output_tokens = 0

    def count(question: Question) -> Sequence[Any]:
        nonlocal calls, characters, output_tokens
        seats = len(question.seats)
        calls += seats
        characters += seats * len(prompter.prompt(question, question.seats[-1]))
        output_tokens += seats * (ANSWER_TOKENS + THOUGHT_TOKENS * asks_for_thought(question.kind, cell.prompt_algo))
        return script(question)

    play_script(world, count)
    return calls, round(characters / CHARS_PER_TOKEN), output_tokens
