"""Loads the agents and checks the models when the first episode wants to play, so a skipped test needs no key."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

import pytest

from llm_economist.calls.call import Usage
from llm_economist.calls.ledger import Ledger, Limit
from llm_economist.calls.model import Checked
from llm_economist.core.cell import Cell
from llm_economist.core.questions import ROLES, Role
from llm_economist.errors import EconError, SetupError, Stopped
from llm_economist.players.check import check
from llm_economist.players.connections import Connections
from llm_economist.players.kind import CalledKind
from llm_economist.players.kinds import kind_of
from llm_economist.threads import LoopThread, cancel_and_wait, in_daemon_thread
from pytest_econ.analysis.verdict import gates_of
from pytest_econ.config.settings import Settings
from pytest_econ.controller import advice
from pytest_econ.controller.files import RunFiles
from pytest_econ.controller.outputs import FirstCallChanges
from pytest_econ.controller.spending import Spending
from pytest_econ.exchange.messages import Case, WorkerSetup
from pytest_econ.exchange.service import ControllerService, OpenRun, as_econ_error
from pytest_econ.imports import slow_imports
from pytest_econ.reports.formats import dollars
from pytest_econ.reports.writer import load_ahead

CANCEL_SECONDS = 2
FIRST_CALLS_SECONDS = 0.3  # to send them, after which the processor is free to load what the reports need


class _Callee(NamedTuple):
    """A model that a run will call, with the cheapest cell and role in which to try it."""

    kind: CalledKind
    cell: Cell
    role: Role


def _callees_of(cases: Sequence[Case], settings: Settings) -> dict[str, _Callee]:
    found: dict[str, _Callee] = {}
    for name, cell in sorted({(c.model, c.cell): 0 for c in cases}, key=lambda pair: sum(pair[1].calls.values())):
        for role in reversed(ROLES):
            if isinstance(kind := kind_of(settings.model(name)).seated(role), CalledKind) and cell.calls[role]:
                found.setdefault(kind.model.name, _Callee(kind, cell, role))
    return found


class Preflight:
    def __init__(
        self, config: pytest.Config, service: ControllerService, files: RunFiles, spending: Spending, cases: list[Case]
    ) -> None:
        self._config = config
        self._service = service
        self._files = files
        self._spending = spending
        self._settings = spending.settings
        self._manifest = spending.manifest
        self._callees = {} if self._settings.mode == "replay" else _callees_of(cases, self._settings)
        self._models = [callee.kind.model for callee in self._callees.values()]
        self._load_failure: SetupError | None = None
        self._thread: LoopThread | None = None
        self.first_call = FirstCallChanges(self._settings.root)
        self.failure: EconError | None = None
        """This says why the run could not be opened. Only that reason is written then."""
        spending.share(self._models)  # limits that cannot be shared are refused before any call

    def load_agents(self) -> None:
        """This must run on the main thread. A failure is kept until an episode wants to play."""
        try:
            for callee in self._callees.values():
                callee.kind.load(self._settings.root)
        except SetupError as error:
            self._load_failure = error

    def start(self) -> Future[OpenRun]:
        """The checks run on a thread of their own, since the workers' links must go on being served."""
        if not self._config.pluginmanager.has_plugin("dsession"):  # under xdist they are loaded already
            self.load_agents()
        opened: Future[OpenRun] = Future()
        self._thread = LoopThread("econ-check")
        self._thread.submit(self._open_or_fail(opened))
        return opened

    def cancel(self) -> None:
        if self._thread:
            self._thread.close(partial(asyncio.sleep, 0), CANCEL_SECONDS)

    async def _open_or_fail(self, opened: Future[OpenRun]) -> None:
        try:
            opened.set_result(await self._open())
        except asyncio.CancelledError:
            opened.set_exception(Stopped("interrupted"))
        except Exception as error:
            self.failure = as_econ_error(error)
            opened.set_exception(error)
        else:
            if self._callees or self._config.pluginmanager.has_plugin("dsession"):  # or it has no time to spare
                await asyncio.sleep(FIRST_CALLS_SECONDS)
                await in_daemon_thread(slow_imports()(load_ahead))

    async def _open(self) -> OpenRun:
        manifest = self._manifest
        if self._load_failure:
            raise self._load_failure
        for callee in self._callees.values():
            callee.kind.require_secrets()
        if unchecked := {name: callee for name, callee in self._callees.items() if name not in manifest.checks}:
            await self._check_all(unchecked)
            manifest.models = [model.public() for model in self.first_call.after_it(self._settings.models)]
        for model in self._models:
            if checked := manifest.checks.get(model.name):
                self._spending.require_known_cost(model, checked.usage)
        self._files.begin(manifest)
        self._files.folder.write_manifest(manifest)

        share = self._spending.share(self._models)
        own = share.model_copy(deep=True)
        ledger = Ledger(own.limits, own.budget)
        for name in unchecked:
            ledger.pace(name)
        return OpenRun(self._worker_setup(), self._files.journals, ledger, share)

    async def _check_all(self, callees: Mapping[str, _Callee]) -> None:
        """A wrong set-up ends the run and leaves no totals, so its message says what was spent."""
        limits = {name: Limit(1, callee.kind.model.requests_per_minute) for name, callee in callees.items()}
        assumed = {name: callee.kind.unchecked() for name, callee in callees.items()}
        connections = Connections(Ledger(limits, self._spending.budget()), self._settings.root, assumed)
        failed_tries: list[Usage] = []
        checks = [asyncio.create_task(self._check(callee, connections, failed_tries)) for callee in callees.values()]
        try:
            results = await asyncio.gather(*checks)
        except SetupError as error:
            if spent := sum(usage.cost_usd or 0 for usage in failed_tries):
                raise SetupError(f"{error} (the tries that failed cost {dollars(spent)})") from None
            raise
        finally:
            await cancel_and_wait(checks)
            await connections.close()
        for usage in failed_tries:
            self._manifest.failed_checks.append(usage)
            self._service.tally.add(usage)
        for name, result in zip(callees, results, strict=True):
            if isinstance(result, Checked):
                self._manifest.checks[name] = result
                self._service.tally.add(result.usage)
            else:  # it never starts unadapted
                self._service.halt(result, name)

    async def _check(self, callee: _Callee, connections: Connections, failed_tries: list[Usage]) -> Checked | EconError:
        """An outage or an empty account stops only that model."""
        kind, cell, role = callee
        wording = self._settings.options.wording
        try:
            return await check(kind, connections, cell, role, wording, self._service.say, failed_tries.append)
        except SetupError:
            raise
        except EconError as error:
            return error

    def _worker_setup(self) -> WorkerSetup:
        config, settings, checks = self._config, self._settings, self._manifest.checks
        return WorkerSetup(
            journals=str(self._files.journals.path),
            shown_journals=advice.shown(self._files.journals.path, config),
            shown_folder=advice.shown(self._files.folder.path, config),
            checks={name: checks.get(name) or callee.unchecked() for name, callee in settings.callees().items()},
            gates=gates_of(self._manifest),
            rerun_commands={one.name: advice.rerun_command(config, settings, one.name) for one in settings.models},
        )
