"""A process to signal or to kill, without a second of imports: it is forked from one that has done them."""

import gc
import multiprocessing
import os
import pkgutil
import sys
import tempfile

import llm_economist
import pytest_econ

ALL_THAT_A_RUN_IMPORTS = [
    module.name
    for package in (llm_economist, pytest_econ)
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    if not module.name.endswith("test_cells")
] + ["genai_prices", "psutil", "scipy.special", "truststore", "xdist.dsession"]

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(ALL_THAT_A_RUN_IMPORTS)


class Forked:
    """Exits with what `main` returns. It has a process group of its own, as a shell would give it."""

    def __init__(self, main, *arguments, folder, environment):
        self._output = tempfile.NamedTemporaryFile("r", encoding="utf-8", errors="replace")  # noqa: SIM115
        self._process = _FORKS.Process(target=_enter, args=(main, arguments, folder, environment, self._output.name))
        self._process.daemon = True  # a test that fails leaves it behind
        self._process.start()
        self.pid = self._process.pid

    def signal(self, number):
        os.kill(self.pid, number)

    def finish(self, seconds=90):
        """Its status, and all that it printed."""
        self._process.join(seconds)
        with self._output:
            status, output = self._process.exitcode, self._output.read()
        if status is None:
            self._process.kill()
            raise AssertionError(f"it did not end:\n{output}")
        return status, output


def _enter(main, arguments, folder, environment, output):
    gc.freeze()
    os.setpgid(0, 0)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.exit(int(main(*arguments)))
