"""A list in `--econ-reasoning-effort` or `--econ-temperature` makes a variant of each model for each value.

A variant is only a name, such as `gpt-5+effort-low`, so it can be typed, resumed and put in a team like any other.
"""

import itertools
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from llm_economist.calls.model import Model
from llm_economist.errors import SetupError
from llm_economist.players.kinds import kind_of
from pytest_econ.config.options import Options, flag

MAX_VARIANTS = 100

_WORDS = {"reasoning_effort": "effort", "temperature": "temperature"}
_VARIANT = re.compile(
    r"(?P<base>.+?)(\+effort-(?P<reasoning_effort>[\w.-]+))?(\+temperature-(?P<temperature>none|\d+(\.\d+)?))?",
    re.DOTALL,
)


def swept_settings(options: Options) -> dict[str, tuple[Any, ...]]:
    return {key: values for key in _WORDS if isinstance(values := getattr(options, key), tuple)}


def parse_name(name: str, defined: Collection[str]) -> tuple[str, dict[str, Any]]:
    """Returns the model that it is a variant of, and the settings that differ. `defined` are econ.toml's names."""
    if name in defined or not (found := _VARIANT.fullmatch(name)) or name.startswith(("cmd:", "py:", "scripted:")):
        return name, {}
    settings: dict[str, Any] = {key: found[key] for key in _WORDS if found[key]}
    if settings.get("temperature", "none") != "none":
        settings["temperature"] = float(settings["temperature"])
    return found["base"], settings


def variant_name(name: str, settings: Mapping[str, Any], defined: Collection[str]) -> str:
    base, own = parse_name(name, defined)
    merged = own | dict(settings)
    values = {key: f"{value:g}" if isinstance(value, float) else value for key, value in merged.items()}
    return base + "".join(f"+{word}-{values[key]}" for key, word in _WORDS.items() if key in values)


def takes(model: Model, key: str) -> bool:
    return any(key in callee.keys for callee in kind_of(model).callees)


def multiplied(
    names: Sequence[str], swept: Mapping[str, Sequence[Any]], build: Callable[[str], Model], defined: Collection[str]
) -> tuple[str, ...]:
    """A control stays as it is, beside its variants, so that they are compared with what is in use."""
    found: list[str] = []
    for model in map(build, names):
        lists = {key: values for key, values in swept.items() if takes(model, key)}
        if model.control or not lists:
            found.append(model.name)
        if not lists:
            continue
        in_use = {"temperature": model.temperature} | kind_of(model).parameters()
        for values in itertools.product(*lists.values()):
            settings = dict(zip(lists, values, strict=True))
            if not (model.control and settings.items() <= in_use.items()):
                found.append(variant_name(model.name, settings, defined))
    if found == list(names):
        raise SetupError(f"{flag(min(swept))} is a list, but only an endpoint's model has that setting")
    if len(found) > MAX_VARIANTS:
        raise SetupError(f"the lists make {len(found):,} models, and at most {MAX_VARIANTS} fit in one run")
    return tuple(dict.fromkeys(found))
