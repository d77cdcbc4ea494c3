"""econ.toml: the models, their endpoints and their prices."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from llm_economist.errors import SetupError, explain
from llm_economist.players.models import Model
from llm_economist.players.prices import Price
from pytest_econ.files import read_text


class ConfigFile(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    failure_cost: float = Field(default=0, ge=0)
    base_price: Price = Price(input=1, output=1)
    """What a `multiplier` of 1 costs."""
    models: dict[str, dict[str, Any]] = {}
    """Each model's table, checked, with only the keys that were written."""


def read_config_file(path: Path) -> ConfigFile:
    where = ""
    try:
        file = ConfigFile.model_validate(tomllib.loads(read_text(path)), strict=True)
        for name, table in file.models.items():
            where = f"models.{name}"
            _refuse_lookalikes(table)
            model = Model.model_validate({"model": name, **table, "name": name}, strict=True)
            table.update({key: getattr(model, key) for key in table})
            if model.multiplier is not None:
                table["price"] = file.base_price.times(model.multiplier)
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        key, problem = explain(error)
        raise SetupError(f"{path}: {'.'.join(filter(None, [where, key]))}: {problem}") from None
    except ValueError as error:
        raise SetupError(f"{path}: {where}.{error}") from None
    return file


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
