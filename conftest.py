import pytest

pytest_plugins = ["pytester"]
collect_ignore = ["pytest_econ", "examples"]  # `pytest .` would run their copies of the suite too


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    """Default to `-n auto`. In `addopts` that would break `-p no:xdist`."""
    if (
        getattr(config.option, "numprocesses", 0) is None
        and not config.option.tx
        and not hasattr(config, "workerinput")
    ):
        config.option.numprocesses = "auto"
