"""Runs the packaged suite as a user would, in an empty folder, and says what it took."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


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
    command = ["pytest", *([] if folder else ["--pyargs", "pytest_econ"]), "--econ-dir=run", *options]
    command += ["--econ-model=script", f"--econ-base-url={url}", "--econ-min-lift=none"] if url else []
    with contextlib.nullcontext(folder) if folder else tempfile.TemporaryDirectory() as here:
        took = run_program(command, here, interrupt_after)
        took.report = json.loads(Path(here, "run/report.json").read_bytes())
    return took


def run_program(command: list[str], folder: str, interrupt_after: float | None = None) -> Took:
    """One of this environment's."""
    command = [str(Path(sys.executable).with_name(command[0])), *command[1:]]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ECON_", "OPENAI_"))}
    started = time.monotonic()
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, process_group=0)
    if interrupt_after:
        time.sleep(interrupt_after)
        os.killpg(process.pid, signal.SIGINT)
        started = time.monotonic()
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
    if process.returncode != (2 if interrupt_after else 0):
        raise subprocess.CalledProcessError(process.returncode, command)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Took(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, {})
