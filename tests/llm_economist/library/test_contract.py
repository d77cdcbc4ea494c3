"""What every scenario must do. A new cell is covered as soon as it is registered."""

import json
import runpy

import pytest
from project import CHECKOUT

from llm_economist import CELLS
from llm_economist.core.drivers import play_script
from llm_economist.core.prompter import WORDINGS
from llm_economist.core.yardstick import Yardstick
from llm_economist.library.catalog import cell_of
from llm_economist.players.kind import EpisodeContext
from llm_economist.players.scripted import SCRIPTS
from llm_economist.problems.cells import code_of, own_cell
from llm_economist.problems.checking import reply_giving
from llm_economist.problems.draws import draw_and_check
from llm_economist.replies.reader import read_reply
from llm_economist.tax.answers import Kind
from llm_economist.tax.cell import SCENARIOS, TAX_CELLS

SEED = 8
PRICING = cell_of(runpy.run_path(CHECKOUT / "examples/pricing/drills.py")["pricing"])
SHOP = cell_of(runpy.run_path(CHECKOUT / "examples/shop/games.py")["shop"])
MARKDOWNS = cell_of(runpy.run_path(CHECKOUT / "examples/shop/cases.py")["markdowns"])
# A game's planned calls are a mean over the seeds drawn on its cell, and other tests draw on the built-in cells.
BUILT_IN = [own_cell(code) if (code := code_of(cell)) else cell for cell in CELLS.values()]
ALL = [*BUILT_IN, PRICING, SHOP, MARKDOWNS]
draw_and_check([(cell, SEED) for cell in ALL])

every_cell = pytest.mark.parametrize("cell", ALL, ids=lambda cell: cell.name)


def test_every_scenario_has_a_cell():
    assert set(SCENARIOS) <= {type(cell.drawn(SEED)) for cell in TAX_CELLS}


@every_cell
@pytest.mark.parametrize("wording", WORDINGS)
def test_the_oracles_answers_pass_through_the_real_prompt_and_reader(cell, wording):
    scenario = cell.drawn(SEED)
    prompter, oracle, calls = EpisodeContext(scenario, wording=wording).prompter(), scenario.oracle(), []

    def through_text(question):
        for seat, value in zip(question.seats, oracle(question), strict=True):
            calls.append(question.role)
            prompt = prompter.prompt(question, seat)
            if question.kind is Kind.PLATFORM:  # its prompt gives two formats
                reply = json.dumps({question.answer.key: value})
            else:
                reply = reply_giving(value, question.answer, prompt)
            yield read_reply(question.answer, reply).value

    played = play_script(scenario.play(), lambda question: list(through_text(question)))
    assert Yardstick.of(scenario).placing(played.score)["lift"] == pytest.approx(1)
    unheld_votes = sum(cell.agents for held in (played.series.elections if cell in TAX_CELLS else ()) if not held.votes)
    assert {"planner": calls.count("planner"), "worker": calls.count("worker") + unheld_votes} == cell.calls


@every_cell
@pytest.mark.parametrize("player", ["learner", "random", "constant"])
def test_any_play_gets_the_scenarios_own_score_as_plain_data(cell, player):
    first, second = (play_script((s := cell.drawn(SEED)).play(), SCRIPTS[player](s, 0)) for _ in range(2))
    assert first == second
    assert type(first).model_validate_json(first.model_dump_json()).score == first.score
    assert first.measure == cell.measure
    assert not cell.is_bounded or all(0 <= figure <= 1 for figure in (first.score, *first.parts.values()))
