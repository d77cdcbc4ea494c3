"""The command line and the ini keys, as text. `choices` checks the values."""

import difflib
import os
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

import pytest


class Option(NamedTuple):
    name: str
    metavar: str | None
    """None for a switch."""
    help: str
    in_ini: bool = True


OPTIONS = (
    Option("model", "NAME", "model id, name from econ.toml, scripted:NAME or cmd:COMMAND; repeatable; or ECON_MODEL "
           "(default: scripted:learner, which is no language model)"),
    Option("matrix", None, "default to every model in econ.toml, all cells and 2 repeats"),
    Option("config", "PATH", "models, endpoints and prices (default: econ.toml)"),
    Option("base_url", "URL", "OpenAI-compatible endpoint (default: OPENAI_BASE_URL, or OpenAI)"),
    Option("api_key_env", "VAR", "variable that holds the key (default: OPENAI_API_KEY)"),
    Option("cells", "LIST", "cell names, standard, hard or all (default: standard)"),
    Option("seeds", "LIST", "such as 8,42 or 1-20 (default: 8,42,123)"),
    Option("repeats", "N", "episodes per test (default: 1, and 3 when writing a baseline)"),
    Option("agents", "N", "workers in the economy"),
    Option("timesteps", "N", "steps in an episode"),
    Option("two_timescale", "N", "steps in a tax year"),
    Option("history_len", "N", "steps of history that a prompt holds at least"),
    Option("prompt_algo", "io|cot", "ask for the answer alone, or for a short thought first"),
    Option("temperature", "T", "sampling temperature (default: 0.7)"),
    Option("max_tokens", "N", "longest reply (default: 4096)"),
    Option("reasoning_effort", "EFFORT", "for reasoning models (default: not sent)"),
    Option("response_format", "FORMAT", "none, json_object or json_schema (default: none)"),
    Option("retries", "N", "times to ask again after an unusable reply (default: 3)"),
    Option("min_lift", "X", "lift needed to pass, or none (default: 0.5, or else a baseline)"),
    Option("min_score", "X", "score needed to pass"),
    Option("baseline", "PATH", "hold the model to this file, which must cover every episode"),
    Option("update_baseline", None, "record the tests that pass in baselines/<model>.json", in_ini=False),
    Option("timeout", "SECONDS", "deadline for one call (default: 120)"),
    Option("max_concurrent", "N", "calls in flight per model, over all workers (default: 128)"),
    Option("max_cost", "DOLLARS", "stop the run at this cost"),
    Option("max_calls", "N", "stop the run at this many calls"),
    Option("estimate", None, "print calls, tokens and dollars, and call nothing"),
    Option("dir", "DIR", "this run's folder (default: a new one under econ-runs/)"),
    Option("json", "PATH", "the JSON report (default: report.json in the run's folder)"),
    Option("resume", "DIR", "go on with the run in DIR, paying only for unanswered calls", in_ini=False),
    Option("replay", "DIR", "score the run in DIR again, offline", in_ini=False),
)  # fmt: skip


def flag(name: str) -> str:
    return f"--econ-{name.replace('_', '-')}"


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("econ", "LLM Economist episodes (write --econ-NAME=VALUE, with the =)")
    for name, metavar, text, in_ini in OPTIONS:
        if metavar is None:
            group.addoption(flag(name), action="store_true", default=None, help=text)
        else:
            group.addoption(flag(name), action="append" if name == "model" else "store", metavar=metavar, help=text)
        if in_ini:
            kind: Any = "linelist" if name == "model" else "string"
            parser.addini(f"econ_{name}", f"as {flag(name)}", kind, default=None)


def from_command_line(config: pytest.Config) -> dict[str, Any]:
    values = {option.name: config.getoption(flag(option.name)) for option in OPTIONS}
    return {name: value for name, value in values.items() if value is not None}


def from_project(config: pytest.Config) -> dict[str, Any]:
    """The ini file's values, and `ECON_MODEL` over them."""
    values = {option.name: _ini_value(config, f"econ_{option.name}") for option in OPTIONS if option.in_ini}
    if "ECON_MODEL" in os.environ:
        values["model"] = [os.environ["ECON_MODEL"]]
    return {name: value for name, value in values.items() if value is not None}


def _ini_value(config: pytest.Config, key: str) -> Any:
    try:
        return config.getini(key)
    except TypeError as error:  # a [tool.pytest] table keeps TOML's types
        raise pytest.UsageError(str(error)) from None


def wants_estimate(config: pytest.Config) -> bool:
    written = str(_ini_value(config, "econ_estimate")).strip().lower()
    return bool(config.getoption("econ_estimate")) or written in ("1", "on", "t", "true", "y", "yes")


def typed_arguments(config: pytest.Config) -> list[str]:
    """What the user typed, with each of our options as one word."""
    return [f"{word}={value}" if value is not None else word for word, value in _pair(config.invocation_params.args)]


def refuse_moved_rootdir(config: pytest.Config) -> None:
    """pytest takes an existing path after a space for a test path, and looks for its ini file from there."""
    here = config.invocation_params.dir
    for word, value in _pair([*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *config.invocation_params.args]):
        if value and os.path.exists(here / value):  # noqa: PTH110  (Path.exists raises on a long name)
            path = Path(os.path.abspath(here / value))  # noqa: PTH100  (pytest does not resolve links either)
            if not path.is_relative_to(here) or not here.is_relative_to(config.rootpath):
                raise pytest.UsageError(
                    f"write {word}={value}, with '=': after a space, pytest looks for its ini file beside that "
                    "path and drops this project's settings"
                )


def refuse_unknown_ini_key(warning: str) -> None:
    """pytest only warns of one, so a misspelt threshold would pass what should fail."""
    if found := re.fullmatch(r"Unknown config option: (econ[_-]\S+)\s*", warning):
        keys = [f"econ_{option.name}" for option in OPTIONS if option.in_ini]
        nearest = difflib.get_close_matches(found[1], keys, n=1, cutoff=0.8)
        advice = f"did you mean {nearest[0]}?" if nearest else "`pytest --help` lists the keys"
        raise pytest.UsageError(f"unknown ini key {found[1]}; {advice}")


def _pair(arguments: Any) -> list[tuple[str, str | None]]:
    takes_value = {flag(option.name) for option in OPTIONS if option.metavar}
    words = map(str, arguments)
    return [(word, next(words, None) if word in takes_value else None) for word in words]
