"""The worker's hooks: parametrize, send the plan, play, and put the records on the test's report."""

import importlib
import os
import shlex
from collections.abc import Generator
from typing import Any

import pytest

from llm_economist.errors import EconError, SetupError, error_from
from llm_economist.text import printable
from pytest_econ import autoscale
from pytest_econ.interrupts import shorten_traceback, slow_imports, treat_sigterm_as_interrupt
from pytest_econ.link import Link
from pytest_econ.plan import Brief, Case, Payload, Plan
from pytest_econ.records import Record
from pytest_econ.schedule import dealing_order, workers_for
from pytest_econ.settings import Settings
from pytest_econ.worker.cases import case_id, cases_for
from pytest_econ.worker.client import Client, answer_of
from pytest_econ.worker.episode import Episode
from pytest_econ.worker.stage import Stage

CASE_FIXTURE = "_econ_case"
_PAYLOAD = pytest.StashKey[Payload]()
_NO_CASE = "no episode"


class Worker:
    def __init__(self, config: pytest.Config, link: Link) -> None:
        self._config = config
        self._link = link
        self._xdist_workers: int = getattr(config, "workerinput", {}).get("workercount", 0)
        self._plan = Plan()
        self._session: pytest.Session | None = None
        self._stage: Stage | None = None
        try:
            self._settings = Settings.model_validate_json(answer_of(link.ask("settings")))
        except EconError as error:
            self._plan.problem = str(error)

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        """A mistake is kept for the end of collection: raised here, it would be a collection error."""
        cases: list[Case] = []
        marker = metafunc.definition.get_closest_marker("econ")
        try:
            if marker and marker.args:
                raise SetupError("give cells= and seeds= by name")
            if not self._plan.problem:
                cases = cases_for(self._settings, marker.kwargs if marker else {})
        except SetupError as error:
            self._plan.problem = f"the econ marker of {metafunc.definition.name}: {error}"
        ids = [case_id(case, self._settings) for case in cases]
        metafunc.parametrize(CASE_FIXTURE, cases or [_NO_CASE], ids=ids or [_NO_CASE])

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        if narrowed_away := [item for item in items if _case_of(item) == _NO_CASE]:
            items[:] = [item for item in items if _case_of(item) != _NO_CASE]
            self._config.hook.pytest_deselected(items=narrowed_away)
        yield
        places = [place for place, item in enumerate(items) if _case_of(item)]
        if self._xdist_workers and places and self._waits_on_models():
            episodes = [items[place] for place in places]
            order = dealing_order([_case_of(item) for item in episodes], self._xdist_workers)
            for place, source in zip(places, order, strict=True):
                items[place] = episodes[source]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._session = session
        if self._plan.problem and not self._xdist_workers:
            raise pytest.UsageError(printable(self._plan.problem))
        if self._config.option.setuponly:
            return
        self._plan.tests = {item.nodeid: case for item in session.items if (case := _case_of(item))}
        if os.environ.get(autoscale.COUNTING) and self._plan.tests:
            workers = workers_for(self._plan.cases, self._settings, len(session.items) > len(self._plan.tests))
            pytest.exit(f"{autoscale.ANSWER}{workers}")
        if self._plan.tests or self._plan.problem:
            self._link.tell("plan", self._plan.model_dump_json())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        if self._xdist_workers and self._plan.tests:
            # The controller is checking the endpoint now, so slow imports are free.
            with slow_imports():
                importlib.import_module("scipy.special")
                if self._waits_on_models() and any(model.is_endpoint for model in self._settings.models):
                    importlib.import_module("llm_economist.players.endpoint")
            treat_sigterm_as_interrupt(self._config)

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self._xdist_workers:
            shorten_traceback(excinfo)

    def _waits_on_models(self) -> bool:
        return self._settings.mode != "replay" and not all(model.is_scripted for model in self._settings.models)

    def play(self, item: pytest.Item) -> Episode:
        if self._config.option.setuponly:
            pytest.skip("an episode is not played only to be set up")
        case = _case_of(item)
        try:
            stage = self._stage or self._open_stage()
            records = stage.play(case)
        except EconError as error:
            raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
        payload = item.stash[_PAYLOAD] = Payload(records=records)
        if error_reasons := [record.reason for record in records if record.outcome == "error"]:
            pytest.fail(printable(str(error_reasons[0])), pytrace=False)

        gate = stage.gate_for(case)
        measures = [record.measures() for record in records]
        comparison = gate.compare_episode(case.cell.name, case.seed, measures) if gate else None
        episode = Episode(records, comparison, self._advice(case, records[0]), payload.note_asserted)
        item.user_properties += [
            (f"econ_{name}", value)
            for name, value in [*episode.scores, ("score", episode.score), ("lift", episode.lift)]
            if value is not None
        ]
        return episode

    def _open_stage(self) -> Stage:
        self._brief = Brief.model_validate_json(answer_of(self._link.ask("brief")))
        client = Client(self._link, self._brief)
        stage = self._stage = Stage(self._settings, self._brief, client, self._config.invocation_params.dir)
        self._config.add_cleanup(stage.close)

        def on_notice(name: str, arguments: Any) -> None:
            if name == "halt":
                model, *error = arguments
                client.note_halt(error_from(*error), model)
            elif self._session and self._xdist_workers:
                self._session.shouldstop = "interrupted"
                stage.abort()

        self._link.on_notice = on_notice
        self._link.tell("listen")
        return stage

    def _advice(self, case: Case, record: Record) -> str:
        narrowing = shlex.join([f"--econ-seeds={case.seed}", "-k", case.cell.name])
        lines = [f"rerun: {self._brief.rerun_commands[case.model]} {narrowing}"]
        if not record.scripted:
            model = [f"--model={case.model}"] if len(self._settings.models) > 1 else []
            show = ["pytest-econ", "show", self._brief.shown_folder, case.cell.name, str(case.seed), *model]
            lines.append(f"transcript: {shlex.join(show)}")
        return "\n".join(lines)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "teardown" and _PAYLOAD in item.stash:
            report.econ_payload = item.stash[_PAYLOAD].model_dump_json()  # type: ignore[attr-defined]
            del item.stash[_PAYLOAD]
        return report


def _case_of(item: pytest.Item) -> Any:
    return getattr(getattr(item, "callspec", None), "params", {}).get(CASE_FIXTURE)
