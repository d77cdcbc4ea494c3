"""Each option, declared once. Its flag, its ini key and what a resume does with it all follow from that."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pytest_econ.config import values
from pytest_econ.config.values import number, one_of, one_or_several, or_none, several, switch, whole

RUNS_FOLDER = "econ-runs"


class Later(Enum):
    """What becomes of an option when its run is resumed or replayed."""

    FORGOTTEN = auto()  # the folder does not keep it, and the ini file applies again
    FIRST_RUN_ONLY = auto()  # the folder does not keep it, and the ini file no longer applies
    FIXED = auto()  # the journals depend on it, so another value is refused
    GROWS = auto()  # what is typed is added
    KEPT = auto()  # until another value is typed
    IF_TYPED = auto()  # as KEPT if it was typed; otherwise the ini file applies again


class Option(NamedTuple):
    parse: Callable[[str], Any]
    metavar: str | None
    """This is None for a switch."""
    help: str
    later: Later
    sets: Literal["model", "cell", "run"] = "run"
    """It sets a model's key or a cell's size of the same name, or else something about the whole run."""
    in_ini: bool = True
    repeatable: bool = False


def _option(default: object, *declaration: Any, **more: Any) -> Any:
    return field(default=default, repr=False, metadata={"option": Option(*declaration, **more)})


def _of_model(parse: Callable[[str], Any], metavar: str, help: str, later: Later = Later.KEPT) -> Any:
    """`roster.Roster` copies it onto the field of the same name of each `Model`."""
    return _option(None, parse, metavar, help, later, sets="model")


def _size(parse: Callable[[str], Any], metavar: str, help: str) -> Any:
    return _option((), several(parse), metavar, f"{help}; a list is a sweep", Later.FIXED, sets="cell")


_POSITIVE = number("a number above 0", gt=0)
_SHARE = number("a number from 0 to 1", ge=0, le=1)
_LIFT = number("a number up to 1", le=1)
_TEMPERATURE = or_none(number("a number from 0 to 2", ge=0, le=2))
_STEPS = whole(1, 200_000)


@dataclass(frozen=True)
class Options:
    """The values from one source, or from all. `Model` checks a model's keys further, as it does those of econ.toml."""

    # fmt: off
    model: tuple[str, ...] = _option(
        ("scripted:learner",), str, "NAME",
        "model id, name from econ.toml, scripted:NAME, py:FILE:FUNCTION or cmd:COMMAND; repeatable; or ECON_MODEL "
        "(default: scripted:learner, which is no language model)", Later.FIRST_RUN_ONLY, repeatable=True)
    matrix: bool = _option(
        False, switch, None, "play every model in econ.toml, the hard cells too, and 2 repeats", Later.FIRST_RUN_ONLY)
    config: Path | None = _option(
        None, Path, "PATH", "models, teams, endpoints and prices (default: econ.toml)", Later.FORGOTTEN)

    base_url: str | None = _of_model(str, "URL", "OpenAI-compatible endpoint (default: OPENAI_BASE_URL, or OpenAI)")
    api_key_env: str | None = _of_model(str, "VAR", "variable that holds the key (default: OPENAI_API_KEY, for OpenAI)")
    api: str | None = _of_model(one_of("chat", "responses"), "API", "chat or responses (default: as the server needs)")
    system_prompt: Path | None = _of_model(Path, "FILE", "sent as a system message before every prompt", Later.IF_TYPED)
    temperature: float | str | tuple[float | str, ...] | None = _of_model(
        one_or_several(_TEMPERATURE), "T", "0 to 2, or none; a list makes a model for each (default: 0.7)")
    max_tokens: int | None = _of_model(whole(1), "N", "longest reply (default: 4096)")
    reasoning_effort: str | tuple[str, ...] | None = _of_model(
        one_or_several(values.word), "EFFORT", "for reasoning models; a list makes a model for each (default: none)")
    response_format: str | None = _of_model(str, "FORMAT", "none, json_object or json_schema (default: none)")
    timeout: float | None = _of_model(_POSITIVE, "SECONDS", "deadline for one call (default: 120)")
    max_concurrent: int | None = _of_model(whole(1), "N", "calls in flight per model, over all workers (default: 128)")

    cells: tuple[str, ...] = _option(
        (), values.cells, "LIST",
        "cells, groups such as quick, or drills.py:NAME (default: standard, quick and stackelberg_hidden)", Later.GROWS)
    seeds: tuple[int, ...] = _option((), values.seeds, "LIST", "such as 8,42 or 1-20 (default: 8,42,123)", Later.GROWS)
    repeats: int = _option(
        1, whole(1, 100), "N", "episodes per test (default: 1, and 3 when writing a baseline)", Later.GROWS)

    agents: tuple[int, ...] = _size(whole(1, 20_000), "N", "workers in the economy")
    timesteps: tuple[int, ...] = _size(_STEPS, "N", "steps in an episode")
    two_timescale: tuple[int, ...] = _size(_STEPS, "N", "steps in a tax year")
    years: tuple[int, ...] = _size(_STEPS, "N", "tax years in an episode, in place of --econ-timesteps")
    history_len: tuple[int, ...] = _size(_STEPS, "N", "steps of history that a prompt holds at least")
    prompt_algo: tuple[str, ...] = _size(one_of("io", "cot"), "io|cot", "ask for the answer alone, or a thought first")
    wording: int = _option(
        0, values.wording, "N", "version of the prompts (default: the folder's, the baseline's, or 2)", Later.FIXED)
    retries: int = _option(3, whole(0, 20), "N", "times to ask again after an unusable reply (default: 3)", Later.FIXED)

    min_lift: float | Literal["none"] | None = _option(
        None, or_none(_LIFT), "X", "lift needed to pass, or none (default: 0.5, or else a baseline)", Later.IF_TYPED)
    min_score: float | None = _option(None, _SHARE, "X", "score needed to pass", Later.IF_TYPED)
    margin: float | None = _option(
        None, _SHARE, "X", "lift that a cheaper model may give up and still be chosen (default: 0.05)", Later.IF_TYPED)
    baseline: Path | None = _option(
        None, Path, "PATH", "compare with this baseline, which must cover every test", Later.IF_TYPED)
    max_cost_rise: float | Literal["none"] | None = _option(
        None, or_none(values.percent), "PERCENT",
        "fail if dollars (or else tokens) per decision rose by more than this since the baseline", Later.IF_TYPED)
    update_baseline: bool = _option(
        False, switch, None, "record the tests that pass in baselines/<model>.json", Later.KEPT, in_ini=False)

    max_cost: float | Literal["none"] | None = _option(
        None, or_none(_POSITIVE), "DOLLARS", "stop the run at this cost; none lifts it", Later.IF_TYPED)
    max_calls: int | Literal["none"] | None = _option(
        None, or_none(whole(1)), "N", "stop the run at this many calls; none lifts it", Later.IF_TYPED)
    serial: bool = _option(False, switch, None, "start no episode before its test's turn", Later.FORGOTTEN)
    estimate: bool = _option(False, switch, None, "print calls, tokens and dollars, and call nothing", Later.FORGOTTEN)
    dir: Path | None = _option(
        None, Path, "DIR", f"this run's folder (default: a new one under {RUNS_FOLDER}/)", Later.FIRST_RUN_ONLY)
    json: Path | None = _option(
        None, Path, "PATH", "the JSON report (default: report.json in the run's folder)", Later.FORGOTTEN)
    resume: Path | None = _option(
        None, Path, "DIR", "go on with the run in DIR, paying only for unanswered calls", Later.FORGOTTEN, in_ini=False)
    replay: Path | None = _option(
        None, Path, "DIR", "score the run in DIR again, offline", Later.FORGOTTEN, in_ini=False)
    # fmt: on

    given: frozenset[str] = frozenset()
    """The options that are not just at their defaults."""

    @classmethod
    def parse(cls, texts: Mapping[str, str | list[str]], paths_from: Path) -> "Options":
        """Raises `ValueError`, naming the flag."""
        return cls().having(**{name: _parse(name, text, paths_from) for name, text in texts.items()})

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], root: Path) -> "Options":
        kept = {
            name: value if isinstance(value, list) else [value] for name, value in stored.items() if name in OPTIONS
        }
        return cls.parse({name: ",".join(map(str, items)) for name, items in kept.items()}, root)

    def stored(self, name_of: Callable[[Path], str]) -> dict[str, Any]:
        """Returns what a folder keeps of them, as JSON."""
        kept = self.only(named(Later.FIXED, Later.GROWS, Later.KEPT, Later.IF_TYPED)).as_dict()
        for name, value in kept.items():
            match value:
                case Path():
                    kept[name] = name_of(value)
                case tuple():
                    kept[name] = value[0] if OPTIONS[name].sets == "cell" and len(value) == 1 else list(value)
        return kept

    def caps(self) -> dict[str, Any]:
        """Returns each cap on spending by its name, with None where there is none."""
        caps = {"max_calls": self.max_calls, "max_cost": self.max_cost}
        return {name: None if cap == "none" else cap for name, cap in caps.items()}

    def as_dict(self) -> dict[str, Any]:
        """Returns the options that were given."""
        return {name: getattr(self, name) for name in OPTIONS if name in self.given}

    def having(self, **changes: Any) -> "Options":
        return dataclasses.replace(self, **changes, given=self.given.union(changes))

    def only(self, names: Collection[str]) -> "Options":
        return Options().having(**{name: value for name, value in self.as_dict().items() if name in names})

    def without(self, *names: str) -> "Options":
        return self.only(self.given - set(names))

    def over(self, lower: "Options") -> "Options":
        lengths = ("timesteps", "years")  # either one takes the place of both
        return (lower.without(*lengths) if self.given & set(lengths) else lower).having(**self.as_dict())


OPTIONS: dict[str, Option] = {f.name: f.metadata["option"] for f in dataclasses.fields(Options) if f.metadata}
MODEL_OPTIONS = [name for name, option in OPTIONS.items() if option.sets == "model"]
SIZES = [name for name, option in OPTIONS.items() if option.sets == "cell"]


def named(*rules: Later) -> list[str]:
    return [name for name, option in OPTIONS.items() if option.later in rules]


def flag(name: str) -> str:
    return f"--econ-{name.replace('_', '-')}"


def _parse(name: str, text: str | list[str], paths_from: Path) -> Any:
    option = OPTIONS[name]
    texts = [one.strip() for one in ([text] if isinstance(text, str) else text)]
    if not texts or "" in texts:
        raise ValueError(f"{flag(name)}{', or ECON_MODEL,' if name == 'model' else ''} is empty; is a variable unset?")
    try:
        parsed = tuple(dict.fromkeys(map(option.parse, texts)))
    except ValueError as error:
        raise ValueError(f"{flag(name)}: {error}") from None
    if option.repeatable:
        return parsed
    return paths_from / parsed[0].expanduser() if isinstance(parsed[0], Path) else parsed[0]
