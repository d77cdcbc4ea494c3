"""How many workers `-n auto` starts. Episodes wait on an endpoint, so the number of cores says little.

The answer depends on which tests are selected, and xdist asks before it collects. So a child process collects
first, and prints the number that `schedule.workers_for` gives.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_econ import options

COUNTING = "PYTEST_ECON_COUNT_WORKERS"
ANSWER = "econ workers: "
MOST_FOR_SCRIPTS = 4


def auto_workers(config: pytest.Config) -> int | None:
    """None leaves the choice to xdist."""
    if os.environ.get("PYTEST_XDIST_AUTO_NUM_WORKERS") or config.option.collectonly:
        return None
    given = options.from_project(config) | options.from_command_line(config)
    models = given.get("model", [])
    if not given.keys() & {"matrix", "resume"} and all(name.startswith("scripted:") for name in models):
        is_our_suite = config.args and {Path(path).name for path in config.args} <= {"pytest_econ", "test_cells.py"}
        return min(os.cpu_count() or 1, MOST_FOR_SCRIPTS) if is_our_suite else None
    collection = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", *map(str, config.invocation_params.args)],
        cwd=config.invocation_params.dir,
        env={**os.environ, COUNTING: "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    answer = re.search(rf"{ANSWER}(\d+)".encode(), collection.stdout)
    return int(answer[1]) if answer else None
