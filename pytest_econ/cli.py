"""The `pytest-econ` command, for looking at the cells and at runs that have ended."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from llm_economist.errors import EconError
from llm_economist.text import for_terminal
from pytest_econ.analysis.verdict import WRONG_SETUP
from pytest_econ.commands.cells import cells
from pytest_econ.commands.diff import diff
from pytest_econ.commands.explain import explain
from pytest_econ.commands.export import export
from pytest_econ.commands.history import history
from pytest_econ.commands.report import report
from pytest_econ.commands.show import Wanted, show
from pytest_econ.commands.stored_run import StoredRun
from pytest_econ.config.options import RUNS_FOLDER
from pytest_econ.store.records import CaseKey


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has every character
    given = _parser().parse_args(arguments)
    try:
        status: int | None = given.command(given)
        sys.stdout.flush()
    except EconError as error:
        print(f"ERROR: {for_terminal(str(error))}", file=sys.stderr)
        return WRONG_SETUP
    except BrokenPipeError:  # `| head`, which must not turn a check green
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return int(getattr(given, "check", False))
    return status or 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pytest-econ", description=__doc__)
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("explain", help="say why a run failed, or how one episode went")
    command.set_defaults(command=lambda a: explain(a.run, a.model, a.cell, a.seed, a.repeat))
    command.add_argument("run", metavar="DIR", type=run)
    command.add_argument("cell", metavar="CELL", nargs="?")
    command.add_argument("seed", metavar="SEED", type=int, nargs="?", help="default: the one that went worst")
    command.add_argument("--model", help="default: all, or for a cell the one that did worst")
    command.add_argument("--repeat", type=int, help="counted from 0 (default: the one that went worst)")

    command = commands.add_parser("show", help="print an episode's prompts and replies")
    command.set_defaults(
        command=lambda a: show(
            a.run, CaseKey(a.run.model(a.model).name, a.cell, a.seed), a.repeat, Wanted(a.seat, a.step, a.match)
        )
    )
    command.add_argument("run", metavar="DIR", type=run)
    command.add_argument("cell", metavar="CELL")
    command.add_argument("seed", metavar="SEED", type=int)
    command.add_argument("--model", help="needed if the run has several")
    command.add_argument("--repeat", type=int, default=0, help="counted from 0 (default: 0)")
    command.add_argument("--seat", help="only this seat: planner, a worker's number, or its name in a game")
    command.add_argument("--step", type=int, help="only this step, situation or move")
    command.add_argument("--match", type=int, help="only this match of a game")

    command = commands.add_parser("diff", help="compare two runs or baseline files, or two models of one run")
    command.set_defaults(command=lambda a: diff(a.old, a.new, a.models))
    command.add_argument("old", metavar="OLD", type=Path, help="a run's folder, or a baseline file")
    command.add_argument("new", metavar="NEW", type=Path, nargs="?", help="the same")
    command.add_argument("--models", metavar="A,B", help="the old side's model and the new side's")

    command = commands.add_parser("report", help="rebuild a run's reports, or merge several runs' into one")
    command.set_defaults(command=lambda a: report(a.runs, a.out, a.check, a.verbose))
    command.add_argument("runs", metavar="DIR", type=run, nargs="+")
    command.add_argument("--out", type=Path, help="a new folder to write to (default: DIR, or one under econ-runs)")
    command.add_argument("--check", action="store_true", help="exit as one run of all these episodes would have")
    command.add_argument("-v", "--verbose", action="store_true", help="print every failure and every table")

    command = commands.add_parser("export", help="write every worker's steps, and every situation, as CSV")
    command.set_defaults(command=lambda a: export(a.run, a.out))
    command.add_argument("run", metavar="DIR", type=run)
    command.add_argument("--out", metavar="FILE.csv", type=Path, required=True)

    command = commands.add_parser("history", help="list each model's lift, cost and verdict, run by run")
    command.set_defaults(command=lambda a: history(a.folders or [Path(RUNS_FOLDER)], a.out))
    about = f"a run's folder, or one that holds runs (default: {RUNS_FOLDER})"
    command.add_argument("folders", metavar="FOLDER", type=Path, nargs="*", help=about)
    command.add_argument("--out", metavar="FILE", type=Path, help="write a .csv, or an .html page with plots")

    command = commands.add_parser("cells", help="list the cells and groups, with what each asks and its calls")
    command.set_defaults(command=lambda a: cells(a.cells))
    command.add_argument("cells", metavar="CELL", nargs="*", help="a cell, a group or drills.py:name (default: all)")
    return parser


def run(text: str) -> StoredRun:
    return StoredRun(Path(text))
