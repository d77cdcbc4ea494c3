"""Makes each `Model` from the command line, econ.toml, the project's settings and an earlier run, in that order."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from llm_economist.calls.model import OPENAI_KEY_ENV, Model
from llm_economist.core.questions import ROLES
from llm_economist.errors import SetupError, first_mistake
from llm_economist.files import relative
from llm_economist.players.kinds import kind_of
from llm_economist.secrets import HIDDEN, hide, is_secret, remember
from pytest_econ.config.econ_toml import EconToml
from pytest_econ.config.options import MODEL_OPTIONS, Options, flag
from pytest_econ.config.variants import parse_name, takes, variant_name

_ENDS_LIKE_A_KEY = re.compile(r"(key|token|secret|password)$", re.IGNORECASE)  # and not like --key-file
_ENDPOINT = ("base_url", "api_key_env")
_FILE_KEYS = ("system_prompt", "depends_on", "cwd")
_MAY_HOLD_SECRETS = ("base_url", "extra_headers", "extra_body")


@dataclass
class Roster:
    file: EconToml
    typed: Options
    merged: Options
    root: Path
    here: Path
    reapplied: Options = field(default_factory=Options)
    """What the ini file says again in a resume or a replay."""

    def new(self, name: str, named_in: str | None = None) -> Model:
        base, variant = parse_name(name, self.file.names)
        if team := self.file.teams.get(base):
            members = {role: self._member(getattr(team, role), variant) for role in ROLES}
            model = Model(name=name, model=name, members=members, control=None if variant else team.control)
        else:
            model = self._build(name, self._explicit(name, self.typed), named_in)
        _refuse_secret_in_name(model)
        if HIDDEN in (model.base_url or ""):
            raise _missing_secret(name, "base_url")
        return kind_of(model).with_files(self.root)

    def _member(self, name: str, variant: dict[str, Any]) -> Model:
        member = self.new(name, self.file.folder)
        if taken := {key: value for key, value in variant.items() if takes(member, key)}:
            return self.new(variant_name(name, taken, self.file.names), self.file.folder)
        return member

    def recorded(self, stored: Model, takes_typed: bool) -> Model:
        """Returns an earlier run's model, with the keys that are given now and its files as they are now."""
        if stored.members:
            model = self._recorded_team(stored, takes_typed)
        else:
            model = self._recorded_model(stored, self.typed if takes_typed else Options())
        if stored.files is None and model.system_prompt is None:
            return model
        return kind_of(model).with_files(self.root)

    def _recorded_team(self, stored: Model, takes_typed: bool) -> Model:
        team = self.file.teams.get(stored.name)
        for role, member in stored.members.items():
            if team and (now := getattr(team, role)) != member.name:
                raise SetupError(f"{stored.name} was recorded with {role} {member.name}, not {now}; start a new run")
        members = {role: self.recorded(member, takes_typed) for role, member in stored.members.items()}
        return stored.model_copy(update={"members": members, "control": team.control if team else stored.control})

    def _recorded_model(self, stored: Model, typed: Options) -> Model:
        explicit = self._explicit(stored.name, typed)
        fresh = self._build(stored.name, {"model": stored.model} | explicit, stored.home)
        changeable = set(explicit)
        if self._base(stored.name) in self.file.models:  # a key that was taken out of its table is a change too
            changeable |= set(_FILE_KEYS) - self.merged.given
        if stored.files is not None:
            changeable |= self.reapplied.given & set(_FILE_KEYS)
        values = dict(stored) | {key: getattr(fresh, key) for key in changeable} | {"home": stored.home or fresh.home}
        if values.pop("may_have_named_key") and fresh.api_key_env == OPENAI_KEY_ENV:
            values["api_key_env"] = OPENAI_KEY_ENV
        for key in _MAY_HOLD_SECRETS:
            if HIDDEN in str(values[key]) and not self.typed.replay:
                values[key] = self._secret(stored, key, fresh)
        return Model(**values)

    def _secret(self, stored: Model, key: str, fresh: Model) -> Any:
        ambient = fresh.model_copy(update={"base_url": os.environ.get("OPENAI_BASE_URL")})
        for source in (fresh, ambient):
            value = getattr(source, key)
            if HIDDEN not in str(value) and getattr(source.public(), key) == getattr(stored, key):
                return value
        raise _missing_secret(stored.name, key)

    def _explicit(self, name: str, typed: Options) -> dict[str, Any]:
        """The command line wins, but never sends a model's own key to another endpoint."""
        base, variant = parse_name(name, self.file.names)
        table = self.file.models.get(base, {})
        own = {key: table.get(key) for key in _ENDPOINT} if "base_url" in table else {}
        if variant:
            own |= {"model": table.get("model", base), "control": None, **variant}
        return table | self._keys_in(typed) | own

    def _base(self, name: str) -> str:
        return parse_name(name, self.file.names)[0]

    def _keys_in(self, options: Options) -> dict[str, Any]:
        keys = options.only(MODEL_OPTIONS).as_dict()
        return {key: relative(value, self.root) if isinstance(value, Path) else value for key, value in keys.items()}

    def _build(self, name: str, explicit: dict[str, Any], named_in: str | None) -> Model:
        given = self._keys_in(self.merged) | explicit
        if self._base(name) in self.file.models:
            named_in = self.file.folder
        try:
            kind = kind_of(Model(**{"name": name, "model": name} | given))
            is_from_here = kind.names_files_from_cwd or (named_in is None and "model" in self.typed.given)
            home = relative(self.here, self.root) if is_from_here else named_in or "."
            return kind.completed().model_copy(update={"home": home})
        except ValidationError as error:
            key, problem = first_mistake(error)
            source = "OPENAI_BASE_URL" if key == "base_url" and key not in given else flag(key)
            raise SetupError(f"{flag('model') if key == 'name' else source}: {problem}") from None


def _refuse_secret_in_name(model: Model) -> None:
    """A model's name and its command are written to baselines and reports, and are how a resume knows it."""
    settings = re.findall(r"""(?:^|\s)(--?[\w-]+|\w+(?==))[= ]+["']?([^\s"'$-][^\s"']*)""", model.model)
    secrets = [value for name, value in settings if is_secret(name, value) and _ENDS_LIKE_A_KEY.search(name)]
    remember(secrets)
    if any(hide(text) != text for text in (model.name, model.model)):
        raise SetupError(
            f"{hide(model.name)}: its name or command holds a key or a login, which would be written to every report; "
            "pass that in the environment, which the agent inherits"
        )


def _missing_secret(name: str, key: str) -> SetupError:
    where = "--econ-base-url" if key == "base_url" else "econ.toml"
    return SetupError(f"{name}: its {key} may hold a secret, so the run's folder lacks it; give it again in {where}")
