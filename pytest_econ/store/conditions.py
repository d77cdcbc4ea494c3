"""The conditions under which results were played, and the one comparison of them.

A resume, a replay and a merge pool results, so they refuse a difference. A baseline and `diff` exist to compare across
an edit, so they name it. Every option and every key of a model counts for all five, unless a table here says otherwise.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, Flag, auto
from typing import Any, NamedTuple

from llm_economist.calls.model import SAMPLING, Model
from llm_economist.core.cell import Cell
from llm_economist.errors import SetupError
from llm_economist.players.kinds import kind_of
from llm_economist.problems.cells import has_source
from llm_economist.problems.stored import Stored, StoredProblem
from llm_economist.text import first_few
from pytest_econ.store.upgrade import are_same_digests


class Use(Flag):
    BASELINE = auto()
    RESUME = auto()
    REPLAY = auto()
    MERGE = auto()
    DIFF = auto()


ALWAYS, NEVER = ~Use(0), Use(0)
_JUDGING = Use.MERGE | Use.DIFF  # a resume or a replay judges all its replies anew

OPTIONS: dict[str, Use] = {
    **dict.fromkeys(("wording", "retries"), ALWAYS),
    # A size applies to some cells only, so where runs have different cells, those are compared instead.
    **dict.fromkeys(
        ("agents", "timesteps", "two_timescale", "years", "history_len", "prompt_algo"), Use.RESUME | Use.REPLAY
    ),
    **dict.fromkeys(("min_lift", "min_score", "margin", "max_cost_rise", "failure_cost"), _JUDGING),
    **dict.fromkeys(("repeats", "commit"), Use.DIFF),
    # These say which tests are played,
    **dict.fromkeys(("model", "matrix", "cells", "seeds", "narrowed", "brought", "left_behind"), NEVER),
    # these say where files are, whose contents are what counts,
    **dict.fromkeys(("config", "config_file", "baseline", "dir", "json", "resume", "replay"), NEVER),
    # and these say how a run goes about its work.
    **dict.fromkeys(("update_baseline", "max_cost", "max_calls", "serial", "estimate", "pinned"), NEVER),
}
"""What each option, and each other choice that a folder keeps, counts for. Those that set a model's key are below."""

MODEL_KEYS: dict[str, Use] = {
    **dict.fromkeys(("model", "extra_body", "reply_field", "system_prompt", *SAMPLING), ALWAYS),
    **dict.fromkeys(("price", "multiplier", "control"), _JUDGING),
    **dict.fromkeys(("base_url", "api", "cwd"), Use.DIFF),
    # These say how it is reached and how fast,
    **dict.fromkeys(("api_key_env", "may_have_named_key", "extra_headers", "stream"), NEVER),
    **dict.fromkeys(("max_concurrent", "timeout", "requests_per_minute"), NEVER),
    # and these are compared as its files or as its members' keys.
    **dict.fromkeys(("name", "home", "depends_on", "system_text", "files", "imports", "outputs", "members"), NEVER),
}
_STATED_KEYS = [key for key in Model.model_fields if key not in SAMPLING]  # sampling is compared with its defaults

DRAWS_DIFFERENTLY = "or it draws differently each time, as it would if it took an order from a set"


class Part(Enum):
    """The parts of the conditions, in the order in which their differences are told."""

    FILES = auto()
    IMPORTS = auto()
    MODEL = auto()
    SAMPLING = auto()
    SENT = auto()  # the sampling that was left once the endpoint had refused some
    SERVED_BY = auto()
    ASKING = auto()  # the options that a baseline keeps
    PROMPTS = auto()
    OPTIONS = auto()
    QUESTIONS = auto()  # of a user's drill
    DRILL = auto()  # its questions and their scoring
    CELL = auto()

    def counts(self, key: str) -> Use:
        match self:
            case Part.MODEL:
                return MODEL_KEYS.get(key.rpartition(".")[2], ALWAYS)
            case Part.OPTIONS:
                return OPTIONS.get(key, ALWAYS)
            case Part.SERVED_BY:  # it may change within one run too
                return Use.BASELINE | Use.DIFF
            case Part.QUESTIONS:
                return Use.REPLAY
            case Part.DRILL:  # a replay may score the same questions in a new way
                return ~Use.REPLAY
        return ALWAYS

    def agree(self, was: Any, now: Any) -> bool:
        if self is Part.DRILL:
            return are_same_digests(was, now)
        return bool(was == now)


Conditions = dict[tuple[Part, str], Mapping[str, Any] | None]
"""Each part's fields, by the part and by whose it is. A part that is None or missing was not played or not recorded,
and differs from nothing. A field that is missing from a part is unset."""


class Difference(NamedTuple):
    part: Part
    owner: str
    key: str
    was: object
    now: object

    @property
    def is_another_model(self) -> bool:
        """It is false for the same model that is set up in another way."""
        return self.part is Part.MODEL and self.key.rpartition(".")[2] == "model"

    @property
    def is_file(self) -> bool:
        return self.part in (Part.FILES, Part.IMPORTS)

    def __str__(self) -> str:
        if self.is_another_model:
            return f"{self.key}: {self.was} → {self.now}"
        return f"{self.key} {shown(self.was)} -> {shown(self.now)}"


def differences(was: Conditions, now: Conditions, use: Use) -> list[Difference]:
    found = []
    for (part, owner), before in sorted(was.items(), key=lambda item: item[0][0].value):
        if before is None or (after := now.get((part, owner))) is None or before == after:
            continue
        for key in {**before, **after}:
            if use in part.counts(key) and not part.agree(before.get(key), after.get(key)):
                found.append(Difference(part, owner, key, before.get(key), after.get(key)))
    return found


def describe(found: Sequence[Difference], when: str) -> str:
    """Says what the first difference is, from the side of `was`."""
    part, owner, key, was, now = found[0]
    match part:
        case Part.FILES | Part.IMPORTS:
            files = sorted(one.key for one in found if one.is_file and one.owner == owner)
            return f"{owner} has changed {when}: {first_few(files)}"
        case Part.QUESTIONS | Part.DRILL:
            return f"the drill {owner.partition(' ')[0]} was edited {when}, {DRAWS_DIFFERENTLY}"
        case Part.CELL:
            return f"the cell {owner} was recorded with other sizes or rules: {key} {shown(was)}, not {shown(now)}"
        case Part.ASKING | Part.OPTIONS:
            name = "failure_cost" if key == "failure_cost" else f"--econ-{key.replace('_', '-')}"
            return f"the run was recorded with {name}={shown(was)}, not {shown(now)}"
    return f"{owner} was recorded with {key} {shown(was)}, not {shown(now)}"


def require_unchanged(was: Conditions, now: Conditions, is_replay: bool) -> None:
    if found := differences(was, now, Use.REPLAY if is_replay else Use.RESUME):
        raise SetupError(f"{describe(found, 'since the run was recorded')}; start a new run")


def of_options(choices: Mapping[str, Any]) -> Conditions:
    """The order of a list does not count, and a list of one value is that value."""
    asking: dict[str, Any] = {}
    others: dict[str, Any] = {}
    for name, value in choices.items():
        if name in MODEL_KEYS or not (counts := Part.OPTIONS.counts(name)):
            continue
        if isinstance(value, list):
            value = sorted(value) if len(value) != 1 else value[0]
        (asking if Use.BASELINE in counts else others)[name] = value
    return {(Part.ASKING, ""): asking, (Part.OPTIONS, ""): others}


def of_model(model: Model, owner: str) -> Conditions:
    files: Conditions = {(Part.FILES, owner): model.files, (Part.IMPORTS, owner): model.imports}
    return of_settings(settings_of(model, ALWAYS), owner) | files


def of_models(models: Iterable[Model]) -> Conditions:
    return {key: fields for model in models for key, fields in of_model(model, model.name).items()}


def of_settings(settings: Mapping[str, Any] | None, owner: str) -> Conditions:
    if settings is None:
        return {}
    stated = {key: value for key, value in settings.items() if key.rpartition(".")[2] in _STATED_KEYS}
    return {(Part.MODEL, owner): stated, (Part.SAMPLING, owner): {k: v for k, v in settings.items() if k not in stated}}


def settings_of(model: Model, uses: Use) -> dict[str, Any]:
    """Returns the keys that are set and count for any of these uses. A team has its members', as `planner.model`."""
    keys = {key for key in _STATED_KEYS if Part.MODEL.counts(key) & uses}
    settings = model.public().model_dump(mode="json", include=keys, exclude_defaults=True)
    if not model.members:
        # An API has its own default limit on a reply, and choosing one does not make another model.
        return settings | kind_of(model.public().model_copy(update={"api": None})).parameters()
    del settings["model"]
    for role, member in model.members.items():
        settings |= {f"{role}.{key}": value for key, value in settings_of(member, uses).items()}
    return settings


def of_cells(cells: Iterable[Cell]) -> Conditions:
    """The description of a mistake may be reworded, and a unit renamed."""
    found: Conditions = {}
    for cell in cells:
        source = cell.own.model_dump(exclude={"mistakes", "unit", "listed_in"}) if has_source(cell) else {}
        found[Part.CELL, cell.name] = cell.model_dump(mode="json", exclude={"source"}) | source
    return found


def of_draws(name: str, by_seed: Mapping[int, Sequence[Stored]], sample: list[str] | None) -> Conditions:
    found: Conditions = {(Part.DRILL, name): None if sample is None else {"digests": sample}}
    for seed, drawn in by_seed.items():
        questions = [one.question() for one in drawn if isinstance(one, StoredProblem)]
        found[Part.DRILL, f"{name} seed {seed}"] = {"digests": [one.digest for one in drawn]}
        found[Part.QUESTIONS, f"{name} seed {seed}"] = {"questions": questions}
    return found


def of_served_by(served_by: Iterable[str]) -> Conditions:
    names = sorted(set(served_by))
    return {(Part.SERVED_BY, ""): {"answered by": names} if names else None}


def shown(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "unset" if value is None else str(value)
