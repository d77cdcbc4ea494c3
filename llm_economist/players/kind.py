"""What every kind of player gives the rest of the product."""

import glob
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from llm_economist.calls.call import EpisodeId, Responder
from llm_economist.calls.model import Checked, Model, Parameters
from llm_economist.calls.transport import Host, Transport
from llm_economist.core.prompter import LATEST_WORDING, Prompter
from llm_economist.core.questions import ROLES, Player, Role
from llm_economist.core.scenario import Scenario
from llm_economist.errors import SetupError
from llm_economist.files import fingerprint, read_text, relative
from llm_economist.players.language import DEFAULT_RETRIES, LanguagePlayer
from llm_economist.players.receipt import Receipt
from llm_economist.user_code.modules import project_files_imported

MAX_SYSTEM_PROMPT_BYTES = 1_000_000
MAX_FILES = 5_000

# The keys of a model that not every kind has a use for.
OPTIONAL_KEYS = (
    *("base_url", "api_key_env", "temperature", "max_tokens", "reasoning_effort", "response_format", "stream"),
    *("api", "system_prompt", "cwd", "reply_field"),
)


@dataclass
class EpisodeContext:
    """What a player is assembled from, for one playing of one episode."""

    scenario: Scenario
    repeat: int = 0
    wording: int = LATEST_WORDING
    retries: int = DEFAULT_RETRIES
    receipt: Receipt = field(default_factory=Receipt)

    def __post_init__(self) -> None:
        self.episode_id = EpisodeId(self.scenario.cell, self.scenario.seed, self.repeat)

    def prompter(self) -> Prompter:
        return self.scenario.prompter(self.wording)


Responders = Callable[[Model], Responder]
"""Where each model's replies come from: a call, a journal or a harness."""


class PlayerKind(ABC):
    prefix: ClassVar[str]
    """What `Model.model` starts with."""
    keys: ClassVar[tuple[str, ...]] = ()
    """These are the `OPTIONAL_KEYS` that it uses."""
    names_files_from_cwd: ClassVar[bool] = False
    """Where this is false, its paths start from the file in which it is named."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.target = model.model.removeprefix(self.prefix)

    @abstractmethod
    def player(self, context: EpisodeContext, responders: Responders) -> Player: ...

    @abstractmethod
    def remark(self, parameters: Parameters) -> str:
        """What a reader who compares it with other models should know."""

    def seated(self, role: Role) -> "PlayerKind":
        """Who sits in the seats of that role."""
        return self

    @property
    def callees(self) -> list["CalledKind"]:
        """Returns the models that are called when it plays, each once."""
        seated = {kind.model.name: kind for kind in map(self.seated, ROLES)}
        return [kind for kind in seated.values() if isinstance(kind, CalledKind)]

    @property
    def is_scripted(self) -> bool:
        return not self.callees

    @property
    def label(self) -> str:
        return f"{self.model.name} (not a language model)" if self.is_scripted else self.model.name

    def describe(self) -> str:
        """Returns its line in the header of a run."""
        return self.label

    def parameters(self) -> Parameters:
        """The sampling that is sent unless it is refused."""
        return {}

    def sampling(self, checks: dict[str, Checked]) -> Parameters:
        """The sampling that is sent."""
        return checks[self.model.name].parameters if self.model.name in checks else self.parameters()

    def own_files(self, root: Path) -> Iterable[Path]:
        """Returns the files that `Model.model` names. Raises `SetupError` if it cannot be a model of this kind."""
        return ()

    def completed(self) -> Model:
        """Returns the model with what the environment gives it, and without the keys that it has no use for."""
        unused: dict[str, Any] = {k: Model.model_fields[k].default for k in OPTIONAL_KEYS if k not in self.keys}
        return self.model.model_copy(update=unused)

    def with_files(self, root: Path) -> Model:
        """Returns the model with its system prompt and its files as they are now."""
        model, text, own = self.model, None, list(self.own_files(root))
        files = [*own, *(file for pattern in model.depends_on for file in self._matches(root, pattern))]
        if model.system_prompt:
            files.append(root / model.system_prompt)
            text = _system_prompt(files[-1])
        if len(files) > MAX_FILES:
            raise SetupError(f"{model.name}: depends_on matches over {MAX_FILES:,} files; narrow it")
        named = {relative(file, root): file for file in files}
        fingerprints = {name: fingerprint(file) for name, file in named.items() if name not in model.outputs}
        scripts = [file for file in own if file.suffix == ".py"]
        imported = project_files_imported(scripts, root / (model.cwd or model.home or "."), root)
        names = {relative(file, root.resolve()): file for file in imported}
        imports = {name: fingerprint(file) for name, file in names.items() if name not in named}
        marks = {"files": dict(sorted(fingerprints.items())), "imports": imports}
        return model.model_copy(update={"system_text": text, **marks})

    def without_outputs(self, written: Collection[str], root: Path) -> Model:
        """Returns the model with these files as its outputs, such as a log. One that the user named never is."""
        model = self.model
        if not (outputs := [name for name in written if not self.names_file(name, root)]):
            return model
        files = {name: mark for name, mark in (model.files or {}).items() if name not in outputs}
        return model.model_copy(update={"files": files, "outputs": [*model.outputs, *outputs]})

    def names_file(self, name: str, root: Path) -> bool:
        return name == self.model.system_prompt or bool({name, glob.escape(name)} & set(self.model.depends_on))

    def _matches(self, root: Path, pattern: str) -> list[Path]:
        found = (root / name for name in glob.iglob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
        files = (file for path in found for file in (path.rglob("[!.]*") if path.is_dir() else [path]))
        if matches := [file for file in dict.fromkeys(files) if file.is_file() and "__pycache__" not in file.parts]:
            return matches
        raise SetupError(f"{self.model.name}: depends_on pattern {pattern!r} matches no file")


class CalledKind(PlayerKind):
    """A kind that is sent prompts, and whose replies are read, paid for and journalled."""

    keys: ClassVar[tuple[str, ...]] = ("system_prompt",)
    checks_with_the_runs_questions: ClassVar[bool] = True
    """A user's agent may know only the questions of the cells that it is run on."""
    makes_its_own_requests: ClassVar[bool] = True
    """Then a prompt says nothing of its tokens, and no option of ours limits its replies."""
    slow_imports: ClassVar[tuple[str, ...]] = ()
    """What the controller may as well import while it waits for its workers."""

    @abstractmethod
    def transport(self, root: Path, checked: Checked, host: Host) -> Transport: ...

    @property
    def shares_slots_among_tests(self) -> bool:
        """Whether a process may fill `max_concurrent` with several tests. If not, it stays within its widest test."""
        return True

    def player(self, context: EpisodeContext, responders: Responders) -> Player:
        receipt = context.receipt.of_model(self.model.name)
        return LanguagePlayer(context.episode_id, context.prompter(), responders(self.model), context.retries, receipt)

    def unchecked(self) -> Checked:
        """What is assumed before its first call."""
        if self.model.system_text is None:
            return Checked(parameters={})
        return Checked(parameters={}, adapted=["the system prompt goes at the top of each prompt"])

    def load(self, root: Path) -> None:
        """Run the user's code that it needs. Each process does this on its main thread, outside any event loop."""

    def require_secrets(self) -> None:
        """Raises `SetupError` for a key that is not there."""


def _system_prompt(path: Path) -> str:
    if path.is_file() and path.stat().st_size > MAX_SYSTEM_PROMPT_BYTES:
        raise SetupError(f"the system prompt {path} has over {MAX_SYSTEM_PROMPT_BYTES:,} bytes")
    if not (text := read_text(path)).strip():
        raise SetupError(f"the system prompt {path} is empty")
    return text
