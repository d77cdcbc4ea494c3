"""econ.toml: the models and teams, their endpoints and their prices."""

import glob
import posixpath
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from llm_economist.calls.model import Model, ModelSettings
from llm_economist.calls.prices import Price
from llm_economist.errors import SetupError, first_mistake
from llm_economist.files import read_text, refuse_conflict, relative
from llm_economist.players.kinds import kind_of

MAX_DEPTH = 32

_ONLY_WHERE_USED = {
    "cwd": "a `cmd:` model",
    "reply_field": "a `cmd:` model",
    "stream": "an endpoint",
    "api": "an endpoint",
}


class _Team(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    planner: str = Field(min_length=1)
    worker: str = Field(min_length=1)
    control: Literal["incumbent", "ceiling"] | None = None


class _Document(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    failure_cost: float | None = Field(default=None, ge=0)
    base_price: Price | None = None
    """What a `multiplier` of 1 costs. Without it, a multiplier ranks models and gives no dollars."""
    models: dict[str, dict[str, Any]] = Field(default={}, repr=False)  # a URL or a header may hold a key
    teams: dict[str, _Team] = {}


class EconToml(_Document):
    """The file once it is checked. A model has the keys that were written, with paths from the project's root."""

    folder: str = "."

    @property
    def names(self) -> tuple[str, ...]:
        return *self.models, *self.teams


def read_econ_toml(path: Path, root: Path) -> EconToml:
    text, where = read_text(path), ""
    try:
        if _is_too_deep(tables := tomllib.loads(text)):
            raise RecursionError
        file = EconToml(**dict(_Document.model_validate(tables, strict=True)), folder=relative(path.parent, root))
        for name, table in file.models.items():
            where = f"models.{name}."
            file.models[name] = _keys_of(name, table, file)
        for name, team in file.teams.items():
            where = f"teams.{name}."
            if name in file.models:
                raise SetupError(f"{path}: teams.{name}: a model has that name too")
            for role in ("planner", "worker"):
                _check_member(role, getattr(team, role), file)
    except tomllib.TOMLDecodeError as error:
        refuse_conflict(path, text)  # only now, since a string of several lines may hold such a line
        raise SetupError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise SetupError(f"{path} is nested over {MAX_DEPTH} levels deep") from None
    except ValidationError as error:
        key, problem = first_mistake(error)
        raise SetupError(f"{path}: {(where + key).removesuffix('.')}: {problem}") from None
    except ValueError as error:
        raise SetupError(f"{path}: {where}{error}") from None
    return file


def _is_too_deep(value: object, depth: int = 0) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth > MAX_DEPTH or any(_is_too_deep(item, depth + 1) for item in items)


def _keys_of(name: str, table: dict[str, Any], file: EconToml) -> dict[str, Any]:
    _refuse_lookalikes(table)
    settings = ModelSettings.model_validate({"model": name, **table}, strict=True)
    kind = kind_of(Model(name=name, model=settings.model))
    if unused := [key for key in _ONLY_WHERE_USED if key in table and key not in kind.keys]:
        raise ValueError(f"{unused[0]}: only {_ONLY_WHERE_USED[unused[0]]} takes `{unused[0]}`")
    keys = {key: getattr(settings, key) for key in settings.model_fields_set}
    keys |= {key: _under(file.folder, table[key]) for key in ("system_prompt", "cwd") if key in table}
    if settings.depends_on:
        keys["depends_on"] = [_under(glob.escape(file.folder), pattern) for pattern in settings.depends_on]
    if settings.multiplier is not None:
        keys["price"] = file.base_price.times(settings.multiplier) if file.base_price else None
    return keys


def _check_member(role: str, name: str, file: EconToml) -> None:
    if name in file.teams:
        raise ValueError(f"{role}: a team cannot be a member of a team")
    alike = [known for known in file.models if known.lower() == name.lower().strip(".,;")]
    if alike and name not in file.models:  # it would be taken for an endpoint's id
        raise ValueError(f"{role}: no model is called {name!r}; did you mean {alike[0]!r}?")


def _under(folder: str, name: str) -> str:
    """A file that is shared with Windows may have its backslashes."""
    return posixpath.normpath((Path(folder) / Path(name.replace("\\", "/")).expanduser()).as_posix())


def _refuse_lookalikes(table: dict[str, Any]) -> None:
    if "price" in table and "multiplier" in table:
        raise ValueError("multiplier: give a price or a multiplier, not both")
    for key, value in table.items():
        if key == "api_key":
            raise ValueError("api_key: keep keys out of this file, and name the variable in api_key_env")
        if key == "name":
            raise ValueError("name: unknown key; the endpoint's id for the model goes in `model`")
        if key[:1].isdigit() and isinstance(value, dict):
            raise ValueError(f'{key}: a name with a dot needs quotes, as in [models."gpt-4.1"]')
        if key == "system_prompt" and isinstance(value, str) and ("\n" in value or len(value) > 250):
            raise ValueError("system_prompt: must name a file; put the text there")
