"""A new kind of cell needs no edit to the product but its line in `kinds.py`."""

import subprocess
import sys

from project import read_json

TOY = """
from collections import Counter
from typing import Literal

from llm_economist import Number
from llm_economist.core.cell import Cell
from llm_economist.core.prompter import Prompter
from llm_economist.core.questions import Question
from llm_economist.core.results import Decisions, Played
from llm_economist.core.scenario import Scenario
from pytest_econ.analysis.gate.episodes import EpisodeGate
from pytest_econ.store.records import Record
from pytest_econ.view import View


class Guess(Question, Prompter):
    def conversation(self, seat):
        return seat

    def place(self, seat):
        return "the guess"

    def prompt(self, question, seat):
        return "Guess 80."


class PlayedGuess(Played):
    guess: float


class Guessing(Scenario):
    def play(self, on_step=None):
        [answers] = yield [QUESTION]
        decisions, guess = Decisions(), answers[0].value or 0
        decisions.count(QUESTION.kind, answers)
        return PlayedGuess(score=1 - abs(guess - 80) / 80, measure="closeness", decisions=decisions, guess=guess)

    def prompter(self, wording):
        return QUESTION

    def chance(self):
        return 0.5

    def oracle(self, mistake=None):
        return lambda question: [80]

    learner = oracle


class ToyCell(Cell):
    kind: Literal["toy"] = "toy"
    chosen_by = "kind"
    measure = property(lambda self: "closeness")

    def drawn(self, seed):
        return Guessing(self, seed)

    def round_sizes(self):
        return Counter({(0, 1): 1})

    def economy(self):
        return {}


class ToyRecord(Record):
    guess: float | None = None


class ToyGate(EpisodeGate):
    name = "toys"


class ToyView(View[ToyRecord]):
    kind = "toy"
    record_type = ToyRecord
    gate = ToyGate

    def change(self, records, example):
        return f"it now guesses {example.guess:g}"


QUESTION = Guess(Number("GUESS", 0, 100), 0, [0])
"""
TEST = """
import pytest
from toy import ToyCell

@pytest.mark.econ(cells=[ToyCell(name="guess")])
def test_cell(episode):
    episode.assert_passes()
"""
REGISTER = "from pytest_econ import kinds\nkinds._BUILT_IN += ('toy',)\n"
COMMANDS = """
from pytest_econ.cli import main

for command in ("report run60", "explain run60 guess", "show run60 guess 8", "diff run80 run60", "history run60"):
    assert main(command.split()) == 0
assert main(["export", "run60", "--out=rows.csv"]) == 0
"""
AGENT = "def guess(turn):\n    return {{'GUESS': {}}} if turn.prompt == 'Guess 80.' else ''\n"


def test_a_toy_kind_is_run_gated_and_reported(project):
    project.write("toy.py", TOY)
    project.write("conftest.py", REGISTER)
    project.write("test_cells.py", TEST)

    def run(guess, *options):
        project.write("agent.py", AGENT.format(guess))
        process = project.start("--econ-model=py:agent.py:guess", f"--econ-dir=run{guess}", *options)
        return process.finish()

    status, text = run(80, "--econ-update-baseline", "-n1")
    assert status == 0, text
    status, text = run(60)
    assert status == 1, text
    assert "guess regressed: closeness was 1.000, is 0.750" in text
    assert "it now guesses 60" in text.lower()
    episode = read_json(project.path / "run60/report.json")["episodes"][0]
    assert (episode["rules"]["kind"], episode["guess"], episode["swf"]) == ("toy", 60, None)
    assert "it now guesses 60" in (project.path / "run60/report.html").read_text().lower()

    done = subprocess.run([sys.executable, "-c", REGISTER + COMMANDS], cwd=project.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Guess 80." in done.stdout
