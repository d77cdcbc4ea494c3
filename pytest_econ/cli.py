"""The `pytest-econ` command, for looking at runs that have ended."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from llm_economist.errors import EconError, SetupError
from llm_economist.players.calls import Call, Reply
from llm_economist.seats.questions import PLANNER, seat_name
from llm_economist.text import printable
from pytest_econ.folder import RunFolder
from pytest_econ.reports.merge import merged_report
from pytest_econ.reports.terminal import summary_lines
from pytest_econ.reports.writer import write_reports
from pytest_econ.transcript import retell

USAGE_ERROR = 4  # as pytest's
MERGED_FOLDER = Path("econ-runs/merged")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.command(options)
        sys.stdout.flush()
    except EconError as error:
        print(f"ERROR: {printable(str(error))}", file=sys.stderr)
        return USAGE_ERROR
    except BrokenPipeError:  # `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pytest-econ", description=__doc__)
    commands = parser.add_subparsers(required=True)

    show = commands.add_parser("show", help="print an episode's prompts and replies")
    show.set_defaults(command=_show)
    show.add_argument("folder", metavar="DIR", type=Path)
    show.add_argument("cell", metavar="CELL")
    show.add_argument("seed", metavar="SEED", type=int)
    show.add_argument("--model", help="needed if the run has several")
    show.add_argument("--repeat", type=int, default=0, help="counted from 0 (default: 0)")
    show.add_argument("--seat", type=seat, help="only this seat: planner, or a worker's number")
    show.add_argument("--step", type=int, help="only this step")

    report = commands.add_parser("report", help="rebuild a run's reports, or merge several runs' into one")
    report.set_defaults(command=_report)
    report.add_argument("folders", metavar="DIR", type=Path, nargs="+")
    report.add_argument("--out", type=Path, help=f"where to write (default: DIR, or {MERGED_FOLDER} for several)")
    return parser


def seat(text: str) -> int:
    return PLANNER if text == "planner" else int(text)


def _show(options: argparse.Namespace) -> None:
    shown = 0

    def show(call: Call, reply: Reply) -> None:
        nonlocal shown
        if options.seat in (None, call.seat) and options.step in (None, call.question.step):
            shown += 1
            again = f", attempt {call.attempt + 1}" if call.attempt else ""
            print(f"===== step {call.question.step}, {seat_name(call.seat)}, {call.question.kind}{again}")
            print(f"{call.prompt}\n----- reply{f' ({reply.flaw})' if reply.flaw else ''}")
            print(printable(reply.text, keep="\n\t"), end="\n\n")

    ended = retell(RunFolder(options.folder), options.model, options.cell, options.seed, options.repeat, show)
    if not shown:
        raise SetupError("the journal has no reply for that repeat, seat and step")
    if not ended:
        print("===== the journal ends here, before the episode does")


def _report(options: argparse.Namespace) -> None:
    report = merged_report([RunFolder(folder) for folder in options.folders])
    out = options.out or (options.folders[0] if len(options.folders) == 1 else MERGED_FOLDER)
    # A run's own JSON report knows more than its records do, such as the tests and the exit status.
    keep_json = RunFolder(out).is_run and (out / "report.json").exists()
    write_reports(report, out, None if keep_json else out / "report.json")
    print("\n".join(map(printable, [*summary_lines(report), f"reports: {out / 'report.html'}, .md"])))
