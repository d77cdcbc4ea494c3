import gc
import importlib
import os
import pkgutil

import pytest
from loopback import Server
from project import Project
from xdist.scheduler import LoadFileScheduling

import llm_economist
import pytest_econ

# pytester forgets the modules that a run in this process imports, and NumPy's cannot be imported twice.
for package in (llm_economist, pytest_econ):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not module.name.endswith("test_cells"):
            importlib.import_module(module.name)
for name in ("scipy.special", "genai_prices", "psutil", "truststore"):
    importlib.import_module(name)
gc.freeze()  # or every collection in hundreds of runs walks through those modules


@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A file's tests share costly runs and draws, which each worker would otherwise make again."""
    return LoadFileScheduling(config, log)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ECON_", "OPENAI_", "PYTEST_XDIST_", "SSL_CERT_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    server = Server()
    yield server
    server.close()


@pytest.fixture
def project(pytester):
    return Project(pytester)
