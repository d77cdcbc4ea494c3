"""A user's project in a temporary folder, and the sizes that the tests run it at."""

import contextlib
import io
import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pytest
from forked import Forked
from internals import forking_workers

from pytest_econ.cli import main

DATA = Path(__file__).parent.parent / "data"
CHECKOUT = DATA.parent.parent

SIZES = ["--econ-agents=3", "--econ-timesteps=4", "--econ-two-timescale=2"]
SMALL = [*SIZES, "--econ-cells=standard"]
ONE = [*SMALL, "--econ-cells=workers_usfed", "--econ-seeds=8"]
CALLS_IN_ONE = 3 * 4 + 3
CALLS_IN_SMALL = 3 * (17 + 2 + 15 + 15 + 29 + 40)
CHECK = 1
TIMES = ("duration_s", "call_times")
# Loading plugins is most of a small run's time.
_UNUSED = (
    "unraisableexception threadexception faulthandler doctest pastebin unittest stepwise logging legacypath recwarn "
    "monkeypatch tmpdir setupplan terminalprogress"
)
FEW_PLUGINS = ["--disable-plugin-autoload", "--assert=plain", *(f"-pno:{name}" for name in _UNUSED.split())]
LEAN_ENVIRONMENT = {
    "PYTEST_PLUGINS": "pytest_econ.plugin,xdist.plugin",
    "PYDANTIC_DISABLE_PLUGINS": "1",
}


def start_pytest(folder, *arguments, main=pytest.main, **variables):
    environment = os.environ | LEAN_ENVIRONMENT | variables
    return Forked(main, [*FEW_PLUGINS, *arguments], folder=folder, environment=environment)


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self._runs = 0
        pytester.makeini("[pytest]")
        self.write("test_cells.py", "def test_cell(episode):\n    episode.assert_passes()\n")

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def run(self, *arguments):
        """In this process, which is quick. The result also has `text` and, if one was written, `report`."""
        self._runs += 1
        path = self.path / f"report{self._runs}.json"
        with mock.patch.dict(os.environ, LEAN_ENVIRONMENT), forking_workers():
            result = self.pytester.runpytest_inprocess(*FEW_PLUGINS, f"--econ-json={path}", *arguments)
        result.text = "\n".join(result.outlines + result.errlines)
        result.report = read_json(path) if path.exists() else None
        result.episodes = result.report and result.report["episodes"]
        return result

    def cli(self, *arguments):
        """`pytest-econ`, in this process: its status and all that it printed."""
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            return main(list(arguments)), printed.getvalue()

    def start(self, *arguments, **how):
        """In a process of its own, to signal. Any workers are new interpreters."""
        return start_pytest(self.path, *arguments, **how)

    def run_afresh(self, *arguments):
        """In a new interpreter with every plugin, as a user would: its status and all that it printed."""
        command = [sys.executable, "-m", "pytest", *arguments]
        done = subprocess.run(command, cwd=self.path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return done.returncode, done.stdout


def read_json(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(path.read_text(encoding="utf-8"), parse_constant=refuse)


def printed_command(text, label="to go on"):
    """The arguments of the pytest command that a run tells the user to type."""
    return shlex.split(re.search(rf"{label}.*?: pytest (.*)", text)[1])


def timeless(episodes):
    return [{key: value for key, value in episode.items() if key not in TIMES} for episode in episodes]


def wait_until(condition, seconds=90):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.01)


def assert_usage_error(result, *words):
    """Exit 4, and one line that holds all the words."""
    lines = [line for line in result.errlines if line.strip()]
    assert result.ret == 4, result.text
    assert len(lines) == 1, lines
    assert all(word in lines[0] for word in words), lines[0]
