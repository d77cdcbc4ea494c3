"""Runs the packaged suite as a user would, in an empty folder, and says what it took."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

_LEFT_OUT = ("ECON_", "OPENAI_", "PYTHONDONTWRITEBYTECODE")
# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
_LAUNCHER = """
import os, signal, subprocess, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell has its background jobs ignore it
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
signal.signal(signal.SIGINT, signal.SIG_IGN)
_, status, usage = os.wait4(child.pid, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


@dataclass
class Took:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    """Of the largest process."""
    report: dict[str, Any]


def run_pytest(
    *options: str, url: str | None = None, interrupt_after: float | None = None, folder: str | None = None
) -> Took:
    """With `interrupt_after`, the seconds count from the Ctrl-C. A `folder` with tests of its own is kept."""
    command = ["pytest", "--econ-dir=run", *options]
    if url:
        command += ["--econ-model=script", f"--econ-base-url={url}", "--econ-min-lift=none"]
    elif not any(option.startswith("--econ-model=") for option in options):
        command.append("--econ-model=scripted:learner")
    with contextlib.nullcontext(folder) if folder else tempfile.TemporaryDirectory() as here:
        took = run_program(command, here, interrupt_after)
        took.report = json.loads(Path(here, "run/report.json").read_bytes())
    return took


def run_program(command: list[str], folder: str, interrupt_after: float | None = None) -> Took:
    """One of this environment's."""
    command = [str(Path(sys.executable).with_name(command[0])), *command[1:]]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_LEFT_OUT)}
    started = time.monotonic()
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *command]
    process = subprocess.Popen(launcher, cwd=folder, env=environment, stdout=subprocess.PIPE, process_group=0)
    if interrupt_after:
        time.sleep(interrupt_after)
        os.killpg(process.pid, signal.SIGINT)
        started = time.monotonic()
    status, cpu_seconds, peak = map(float, process.communicate()[0].split())
    seconds = time.monotonic() - started
    if status != (2 if interrupt_after else 0):
        raise subprocess.CalledProcessError(int(status), command)
    return Took(seconds, cpu_seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, {})


def median_of_five(measure: Callable[[], float]) -> float:
    return median(measure() for _ in range(5))
