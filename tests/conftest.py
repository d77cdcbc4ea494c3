import gc
import importlib
import os

import pytest
from xdist.scheduler import LoadFileScheduling

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle threads spin in each of the processes that the tests start


@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """Two more than the cores, since some tests wait."""
    return None if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ else min(8, (os.cpu_count() or 1) + 2)


@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A file's tests share costly runs and draws, which each worker would otherwise make again."""
    config.option.loadscopereorder = False  # or the files with a few long tests would come last
    return LoadFileScheduling(config, log)


def pytest_collection_modifyitems(items):
    """The plugin's files take longest, so they go first, and no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name != "pytest_econ")


@pytest.fixture(autouse=True, scope="session")
def imported_for_good():
    """pytester forgets the modules that a run in this process imports, and NumPy's cannot be imported twice."""
    from forked import ALL_THAT_A_RUN_IMPORTS

    for name in ALL_THAT_A_RUN_IMPORTS:
        importlib.import_module(name)
    gc.freeze()  # or every collection in hundreds of runs walks through those modules
    bytes(2**24)  # once glibc has freed so large a block, it stops giving back the pages of each NumPy temporary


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
