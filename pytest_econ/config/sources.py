"""The options as text, from pytest's command line and ini file, and the ways in which those can lose one."""

import difflib
import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import iniconfig
import pytest

from pytest_econ.config.options import OPTIONS, flag
from pytest_econ.config.values import switch

Texts = dict[str, str | list[str]]
_WRITTEN = pytest.StashKey[dict[str, Any]]()
_COMMENT = re.compile(r"(?:^|\s)([#;].*)")
INI_KEYS = [f"econ_{name}" for name, option in OPTIONS.items() if option.in_ini]


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("econ", "LLM Economist episodes (write --econ-NAME=VALUE, with the =)")
    for name, option in OPTIONS.items():
        if option.metavar is None:
            group.addoption(flag(name), action="store_true", default=None, help=option.help)
        else:
            action = "append" if option.repeatable else "store"
            group.addoption(flag(name), action=action, metavar=option.metavar, help=option.help)
        if option.in_ini:
            kind: Any = "linelist" if option.repeatable else "string"
            parser.addini(f"econ_{name}", f"as {flag(name)}", kind, default=None)


def from_command_line(config: pytest.Config) -> Texts:
    values = {name: config.getoption(flag(name)) for name in OPTIONS}
    return {name: "true" if value is True else value for name, value in values.items() if value is not None}


def from_project(config: pytest.Config) -> Texts:
    """Returns the ini file's values, and `ECON_MODEL` over them. pytest would refuse or cut a TOML list or number."""
    values = {}
    for key in INI_KEYS:
        name = key.removeprefix("econ_")
        if _is_toml(config) and key in _written_in_ini(config) and key not in _overridden(config):
            values[name] = _as_text(_written_in_ini(config)[key], OPTIONS[name].repeatable)
        else:
            values[name] = config.getini(key)
    if "ECON_MODEL" in os.environ:
        values["model"] = [os.environ["ECON_MODEL"]]
    return {name: value for name, value in values.items() if value is not None}


def _as_text(value: object, is_repeatable: bool) -> str | list[str]:
    items = [str(item) for item in value] if isinstance(value, list) else [str(value)]
    return [line for item in items for line in item.strip().splitlines()] if is_repeatable else ",".join(items)


def from_either(config: pytest.Config) -> Texts:
    return from_project(config) | from_command_line(config)


def named_path(config: pytest.Config, name: str, counts_ini: bool) -> Path | None:
    """Returns the value of that option, even where the rest of the command line could not be parsed."""
    if typed := (getattr(config.known_args_namespace, f"econ_{name}") or "").strip():
        return config.invocation_params.dir / Path(typed).expanduser()
    written = str(_written_in_ini(config).get(f"econ_{name}", "")).strip()
    is_plain = written and not _COMMENT.search(written)
    return config.rootpath / Path(written).expanduser() if counts_ini and is_plain else None


def wants_estimate(config: pytest.Config) -> bool:
    text = from_either(config).get("estimate")
    try:
        return text is not None and switch(str(text).strip())
    except ValueError:  # it is refused when the options are parsed
        return False


def typed_arguments(config: pytest.Config) -> list[str]:
    """Returns what the user typed, with each of our options as one word."""
    return [f"{word}={value}" if value is not None else word for word, value in _pair(config.invocation_params.args)]


def is_any_typed(config: pytest.Config) -> bool:
    return any(word.startswith("--econ-") for word in typed_arguments(config))


def is_typed(config: pytest.Config, name: str) -> bool:
    """Says whether it was given for this run alone, as opposed to for the whole project."""
    return any(word.partition("=")[0] == flag(name) for word, _ in _pair(_for_this_run(config)))


def _for_this_run(config: pytest.Config) -> list[str]:
    return [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *config.invocation_params.args]


def refuse_moved_rootdir(config: pytest.Config) -> None:
    """pytest takes an existing path after a space for a test path, and looks for its ini file from there."""
    here = config.invocation_params.dir
    for word, value in _pair(_for_this_run(config)):
        if value and os.path.exists(here / value):  # noqa: PTH110  (Path.exists raises on a long name)
            path = Path(os.path.abspath(here / value))  # noqa: PTH100  (pytest does not resolve links either)
            if not path.is_relative_to(here) or not here.is_relative_to(config.rootpath):
                raise pytest.UsageError(
                    f"write {word}={value}, with '=': after a space, pytest looks for its ini file beside that "
                    "path and drops this project's settings"
                )


def mistakes_in_ini(config: pytest.Config) -> Iterator[str]:
    """pytest at most warns of a misspelt key, and takes a comment after a value for part of it."""
    for key in [*_written_in_ini(config), *_overridden(config)]:
        plain = key.lower().replace("-", "_").lstrip("_")
        nearest = difflib.get_close_matches(plain, INI_KEYS, n=1, cutoff=0.8)
        if key not in INI_KEYS and (nearest or plain.startswith("econ_")) and not _is_registered(config, key):
            advice = f"did you mean {nearest[0]}?" if nearest else "`pytest --help` lists the keys"
            yield f"unknown ini key {key}; {advice}"
    if _is_toml(config):
        return
    for key, value in _written_in_ini(config).items():
        unquoted = re.sub(r""""[^"]*"|'[^']*'""", "", value)
        if key in INI_KEYS and (comment := _COMMENT.search(unquoted)):
            yield (
                f"{key} in {config.inipath} ends in the comment {comment[1]!r}, which would be part of its value; "
                "put the comment on a line of its own"
            )


def _overridden(config: pytest.Config) -> list[str]:
    return [override.partition("=")[0].strip() for override in config.getoption("override_ini") or ()]


def _is_toml(config: pytest.Config) -> bool:
    return config.inipath is not None and config.inipath.suffix == ".toml"


def _written_in_ini(config: pytest.Config) -> dict[str, Any]:
    """pytest has read the file already, but gives no public list of its keys, nor their values as they are written."""
    if _WRITTEN not in config.stash:
        file = config.inipath
        text = file.read_text(encoding="utf-8-sig") if file and file.is_file() else ""
        if _is_toml(config):
            tables = tomllib.loads(text)
            native = tables.get("tool", {}).get("pytest", {})
            config.stash[_WRITTEN] = tables.get("pytest", {}) | native | native.get("ini_options", {})
        else:
            sections = iniconfig.IniConfig(str(file), data=text).sections
            config.stash[_WRITTEN] = {**sections.get("pytest", {}), **sections.get("tool:pytest", {})}
    return config.stash[_WRITTEN]


def _is_registered(config: pytest.Config, key: str) -> bool:
    try:
        config.getini(key)
    except ValueError:
        return False
    return True


def _pair(arguments: Iterable[object]) -> list[tuple[str, str | None]]:
    takes_value = {flag(name) for name, option in OPTIONS.items() if option.metavar}
    words = map(str, arguments)
    return [(word, next(words, None) if word in takes_value else None) for word in words]
