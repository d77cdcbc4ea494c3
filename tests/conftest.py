import gc
import importlib
import os

import pytest
from xdist.scheduler import LoadFileScheduling


@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A file's tests share costly runs and draws, which each worker would otherwise make again."""
    return LoadFileScheduling(config, log)


@pytest.fixture(autouse=True, scope="session")
def imported_for_good():
    """pytester forgets the modules that a run in this process imports, and NumPy's cannot be imported twice."""
    from forked import ALL_THAT_A_RUN_IMPORTS

    for name in ALL_THAT_A_RUN_IMPORTS:
        importlib.import_module(name)
    gc.freeze()  # or every collection in hundreds of runs walks through those modules


@pytest.fixture(autouse=True, scope="session")
def clean_environment():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ECON_", "OPENAI_", "PYTEST_XDIST_", "SSL_CERT_")) or name.upper().endswith("_PROXY"):
                patch.delenv(name)
        yield


@pytest.fixture
def server():
    from loopback import Server

    server = Server()
    yield server
    server.close()


@pytest.fixture
def project(pytester):
    from project import Project

    return Project(pytester)
