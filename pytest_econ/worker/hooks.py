"""The worker's hooks: parametrize, send the plan, play, and put the records on the test's report."""

import importlib
import re
import shlex
from collections.abc import Collection, Generator, Sequence

import pytest

from llm_economist.core.cell import Cell
from llm_economist.errors import AgentError, EconError, GameError, SetupError
from llm_economist.files import relative
from llm_economist.library.catalog import is_built_in
from llm_economist.players.scripted import require_known_scripts
from llm_economist.problems.draws import draw_and_check, draw_samples
from llm_economist.text import for_terminal
from pytest_econ.analysis.thresholds import why_never_a_pass
from pytest_econ.exchange.client import Client
from pytest_econ.exchange.interrupts import shorten_traceback, treat_sigterm_as_interrupt
from pytest_econ.exchange.link import Link
from pytest_econ.exchange.messages import Case, Payload, Plan, WorkerSetup
from pytest_econ.imports import slow_imports
from pytest_econ.kinds import all_views
from pytest_econ.packaged import SUITE_FILE
from pytest_econ.reports import episodes
from pytest_econ.store.records import CaseKey, Record, name_before_sweep
from pytest_econ.worker.cases import case_id, cases_for, cases_without_lift, cells_missed_by, to_check_before_any_call
from pytest_econ.worker.fixture import Episode
from pytest_econ.worker.play_ahead import CASE_FIXTURE, case_of, later_cases, why_serial
from pytest_econ.worker.queue import CaseQueue, start_drawing
from pytest_econ.worker.runner import CaseRunner

_PAYLOAD = pytest.StashKey[Payload]()
_TRACEBACK = pytest.StashKey[str]()
_NO_CASE = "no episode"


class WorkerPlugin:
    def __init__(self, config: pytest.Config, link: Link) -> None:
        self._config = config
        self._client = Client(link)
        self._is_under_xdist = hasattr(config, "workerinput")
        self._plan = Plan()
        self._collected_cells: set[Cell] = set()
        self._deselected: dict[pytest.Item, Case] = {}
        self._queue: CaseQueue | None = None
        try:
            self._settings = self._client.settings()
        except EconError as error:
            self._plan.problem = str(error)

    def wants_packaged_suite(self, has_episode_tests: bool) -> bool:
        if self._plan.problem:
            return False
        if self._settings.mode == "new":
            return not has_episode_tests
        return self._settings.continues_packaged_suite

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
            self._plan.problem = f"the econ marker of {metafunc.definition.name}: {error}" if marker else str(error)
        self._collected_cells.update(case.cell for case in cases)
        ids = [case_id(case, self._settings) for case in cases]
        metafunc.parametrize(CASE_FIXTURE, cases or [_NO_CASE], ids=ids or [_NO_CASE])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        plan = self._plan
        if without_a_case := [item for item in session.items if case_of(item) == _NO_CASE]:
            session.items[:] = [item for item in session.items if case_of(item) != _NO_CASE]
            self._config.hook.pytest_deselected(items=without_a_case)
        cases = {item: case for item in session.items if (case := case_of(item))}
        if plan.problem and not (cases or without_a_case or self._config.option.keyword):
            plan.problem = None  # every test that it concerns was left out, as by -m "not econ"
        elif cases and not plan.problem:
            plan.problem = self._settings.refusal
            self._check_players_and_drills(list(cases.values()))
        if plan.problem and not self._is_under_xdist:
            raise pytest.UsageError(for_terminal(plan.problem))
        if self._config.option.setuponly:
            return
        for item, case in cases.items():
            plan.tests[item.nodeid] = case
            plan.names[item.nodeid] = self._lasting_name(item, case)
        plan.deselected = [case.key for case in self._deselected.values()]
        plan.left_to_other_shards = self._left_to_other_shards(cases)
        markers = (item.get_closest_marker("econ") for item in cases)
        plan.collected_cells = sorted({name_before_sweep(cell.name) for cell in self._collected_cells})
        plan.has_marked_seeds = any(marker and marker.kwargs.get("seeds") for marker in markers)
        plan.uses_packaged_suite = any(item.path == SUITE_FILE for item in cases)
        functions = {(item.parent, item.name.partition("[")[0]): item for item in cases}
        plan.why_serial = next(filter(None, map(why_serial, functions.values())), None)
        plan.notes = cells_missed_by(self._config.option.keyword, self._collected_cells)
        self._client.plan(plan)
        if self._is_under_xdist and plan.tests:
            treat_sigterm_as_interrupt(self._config)

    def _check_players_and_drills(self, selected: Sequence[Case]) -> None:
        try:
            if self._settings.mode != "replay":  # which may leave out the drill that a recorded player belongs to
                require_known_scripts(self._settings.models, self._collected_cells)
            self._plan.drills = draw_and_check(to_check_before_any_call(selected))
            self._plan.drill_samples, self._plan.sample_identities = draw_samples(
                c.cell for c in selected if not is_built_in(c.cell.name, c.cell.kind)
            )
            if self._settings.options.min_lift != "none":
                self._plan.without_lift = cases_without_lift(selected)
        except SetupError as error:
            self._plan.problem = str(error)

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._deselected |= {item: case for item in items if isinstance(case := case_of(item), Case)}

    def _left_to_other_shards(self, selected: Collection[pytest.Item]) -> list[CaseKey]:
        """`-m` sees only marks, so it did not leave out a test with the marks of one that it kept."""
        named = set(re.findall(r"\w+", self._config.option.markexpr))

        def marks_of(item: pytest.Item) -> frozenset[str]:
            return frozenset(mark.name for mark in item.iter_markers() if mark.name in named)

        kept = set(map(marks_of, selected))
        return [case.key for item, case in self._deselected.items() if marks_of(item) in kept]

    def _lasting_name(self, item: pytest.Item, case: Case) -> str:
        """The name lacks the model, which an id has only among several, and an installed suite's folder."""
        is_installed = item.path.parent.name == "pytest_econ" or not item.path.is_relative_to(self._config.rootpath)
        file = item.path.name if is_installed else relative(item.path, self._config.rootpath)
        within_file = item.nodeid.partition("::")[2]
        escaped_id = case_id(case, self._settings).encode("unicode_escape").decode()
        return f"{file}::{within_file.replace(escaped_id, '').removesuffix('[]')}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self._is_under_xdist:
            shorten_traceback(excinfo)

    def play(self, item: pytest.Item) -> Episode | None:
        if self._config.option.setuponly:
            pytest.skip("an episode is not played only to be set up")
        case = case_of(item)
        try:
            records = self._queue_with(item).records_of(item.nodeid)
        except EconError as error:
            raise pytest.fail.Exception(for_terminal(str(error)), pytrace=False) from None
        payload = item.stash[_PAYLOAD] = Payload(records=records)
        broken = next((record for record in records if record.outcome == "error"), None)
        if broken and _has_broken_a_rule(item):
            return None  # it has no score to give, and fails before its body runs
        if broken:
            message = str(broken.reason)
            if broken.fault in (AgentError.__name__, GameError.__name__):  # the controller prints each traceback once
                message, _, item.stash[_TRACEBACK] = message.partition("\n")
            pytest.fail(for_terminal(message), pytrace=False)

        gate = self._runner.gate_for(case)
        samples = [record.sample() for record in records]
        comparison = gate.compare_episode(case.cell.name, case.seed, samples) if gate else None
        edits = [*gate.changes, *gate.changed_files] if gate else []
        episode = Episode(records, comparison, edits, self._advice(records[0]), payload.note_asserted)
        figures = [*(episode.scores or ()), ("score", episode.score), ("lift", episode.lift), ("swf", episode.swf)]
        item.user_properties += [(f"econ_{name}", value) for name, value in figures if value is not None]
        return episode

    def _to_play_ahead(self, item: pytest.Item) -> list[pytest.Item]:
        """Scripts and replays wait for nothing, so they would gain nothing."""
        settings, items = self._settings, item.session.items
        if settings.options.serial or settings.mode == "replay" or not settings.callees():
            return []
        if self._is_under_xdist:
            items = [items[place] for place in self._client.dealt()]
        return later_cases(item, items[items.index(item) + 1 :]) if item in items else []

    def _queue_with(self, item: pytest.Item) -> CaseQueue:
        if self._queue and item.nodeid in self._queue:
            return self._queue
        cases = {test.nodeid: case_of(test) for test in (item, *self._to_play_ahead(item))}
        drawn = {}
        if self._queue is None:
            wait_for_setup = self._client.ask_for_setup()
            self._import_ahead()
            drawn = start_drawing(cases)
            self._queue = self._open_queue(item.session, wait_for_setup())
        self._queue.add(cases, drawn)
        return self._queue

    def _open_queue(self, session: pytest.Session, setup: WorkerSetup) -> CaseQueue:
        config, self._setup = self._config, setup
        self._runner = CaseRunner(self._settings, self._setup, self._client, config.rootpath)
        processes = getattr(config, "workerinput", {}).get("workercount", 1)
        queue = CaseQueue(self._settings, self._runner, self._client, config.rootpath, processes)
        config.add_cleanup(queue.close)

        def on_abort() -> None:
            if self._is_under_xdist:
                session.shouldstop = "interrupted"
            queue.abort()

        self._client.listen(on_abort)
        return queue

    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        """A test that was started early may not have reached `episode` after all."""
        if self._queue:
            self._queue.drop(item.nodeid)

    def _import_ahead(self) -> None:
        """While the controller checks the models, slow imports are free."""
        modules = [name for case in self._plan.tests.values() for name in case.cell.slow_imports]
        with slow_imports():
            for name in dict.fromkeys(modules):
                importlib.import_module(name)
            all_views()

    def _advice(self, record: Record) -> str:
        setup, models = self._setup, len(self._settings.models)
        narrowing = shlex.join([f"--econ-seeds={record.seed}", "-k", f"{record.cell}-seed{record.seed}]"])
        lines = [
            f"rerun: {setup.rerun_commands[record.model]} {narrowing}",
            f"why: {episodes.command('explain', setup.shown_folder, record, models)}",
        ]
        if not record.scripted:
            lines.append(f"transcript: {episodes.command('show', setup.shown_journals, record, models)}")
        return "\n".join(lines)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        """A broken rule fails a test whatever it asserts, and so does a score that rests on too few answers."""
        records = item.stash[_PAYLOAD].records if _PAYLOAD in item.stash else []
        reason = why_never_a_pass(records)
        if reason and _has_broken_a_rule(item):
            pytest.fail(for_terminal(reason), pytrace=False)
        yield
        if reason:
            pytest.fail(for_terminal(reason), pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call" and hasattr(report, "wasxfail") and _has_broken_a_rule(item):  # no mark excuses that
            report.outcome = "failed"
            del report.wasxfail
        if report.when == "setup" and (traceback := item.stash.get(_TRACEBACK, "")):
            report.econ_traceback = for_terminal(traceback)  # type: ignore[attr-defined]
        if report.when == "teardown" and _PAYLOAD in item.stash:
            report.econ_payload = item.stash[_PAYLOAD].model_dump_json()  # type: ignore[attr-defined]
            del item.stash[_PAYLOAD]
        return report


def _has_broken_a_rule(item: pytest.Item) -> bool:
    return _PAYLOAD in item.stash and any(record.breaches for record in item.stash[_PAYLOAD].records)
