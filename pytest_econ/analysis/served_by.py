"""Which models gave a model's replies, as its server named them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from llm_economist.calls.model import Model
from llm_economist.players.kinds import kind_of
from pytest_econ.store.records import Record

# What may follow a model's name without making it another model: a date, a revision, a variant of routing, a file type.
_ALIAS = re.compile(r"([-@_:](\d{4}-\d\d-\d\d|\d\d-\d\d|\d{3,8}|latest|free|nitro|floor|online|v\d+:\d)|\.gguf)+$")


def served_in_place_of(model: Model, records: Iterable[Record]) -> list[str]:
    """Returns the ids that answered in its records, and that are not what was asked for."""
    answered = {served for record in records for served in record.answered_by}
    return sorted(served for served in answered if not asks_for(model, served))


def answered_by_others(model: Model, models: Sequence[Model], served: Mapping[str, Collection[str]]) -> list[str]:
    """Returns the ids that answered for it, and that are another model's of the run. `served` has them by model.

    A gateway's names may tell nothing, so an id that also answered for another name at the same server counts too.
    The incumbent is taken to be the owner of that id.
    """
    neighbours = [
        one for one in models if model.base_url and one.base_url == model.base_url and one.model != model.model
    ]
    shared = (
        set() if model.control == "incumbent" else {one for other in neighbours for one in served.get(other.name, ())}
    )
    strangers = sorted(one for one in served.get(model.name, ()) if not asks_for(model, one))
    return [one for one in strangers if one in shared or any(asks_for(other, one) for other in models)]


def asks_for(model: Model, served: str) -> bool:
    """A name with no version stands for any version, and one with a version for that alone."""
    name, version = _name_and_version(served)
    asked = (_name_and_version(callee.model.model) for callee in kind_of(model).callees)
    return any(own == name and (version.startswith(its) or its.startswith(version)) for own, its in asked)


def _name_and_version(model: str) -> tuple[str, str]:
    whole = model.lower().rpartition("/")[2][:200]
    name = _ALIAS.sub("", whole)
    return name, re.sub(r"\D", "", whole.removeprefix(name))
