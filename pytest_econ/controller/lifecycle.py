"""One run, from the checks before it to the files after it. `hooks` ties it to pytest."""

import contextlib
import contextvars
import dataclasses
import decimal
import itertools
import math
import threading
import time
from concurrent.futures import Future

import pytest

from llm_economist.calls.ledger import Budget, Ledger
from llm_economist.calls.model import Checked
from llm_economist.core.cell import Cell
from llm_economist.core.questions import ROLES
from llm_economist.errors import EconError, SetupError, Stopped
from llm_economist.players.kinds import kind_of
from llm_economist.problems.cells import has_source
from llm_economist.text import first_few
from pytest_econ.analysis.gate.combined import CONFIRMATIONS
from pytest_econ.analysis.merge import in_order
from pytest_econ.analysis.summary import summarize
from pytest_econ.analysis.thresholds import Thresholds, with_outcome
from pytest_econ.analysis.verdict import gates_of, has_failed, judge_all, unfinished, verdicts_on
from pytest_econ.config.settings import Settings
from pytest_econ.controller import advice, preflight
from pytest_econ.controller.baselines import differences_from_folder
from pytest_econ.controller.manifests import folder_for, manifest_for
from pytest_econ.controller.outcomes import Outcomes
from pytest_econ.controller.outputs import FirstCallChanges
from pytest_econ.controller.recording import record_baselines
from pytest_econ.controller.skipped import about_skipped
from pytest_econ.exchange.messages import Plan, Share, WorkerSetup
from pytest_econ.exchange.service import ControllerService, OpenRun, as_econ_error
from pytest_econ.imports import slow_imports
from pytest_econ.reports.formats import dollars
from pytest_econ.reports.report import Report, RunFacts, build_report
from pytest_econ.reports.writer import load_ahead, write_reports
from pytest_econ.store.claims import (
    claim_file,
    claimed_folder,
    holds_paid_replies,
    ignore_in_git,
    is_json_report,
    refuse_file_of_a_run,
    withdraw,
)
from pytest_econ.store.files import require_writable
from pytest_econ.store.folder import RunFolder
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.problems import situations_in
from pytest_econ.store.records import CaseKey, Record, by_case, scored
from pytest_econ.store.upgrade import are_same_digests

CANCEL_SECONDS = 2
FIRST_CALLS_SECONDS = 0.3  # to send them, after which the processor is free to load what the reports need
ROOM_TO_SPARE = 1.5  # prompts grow, and some questions are asked again


class Run:
    def __init__(
        self, config: pytest.Config, settings: Settings, plan: Plan, service: ControllerService, shares: int
    ) -> None:
        """Refuses all that can be refused without a key or a call. `shares` is how many ways the limits are split."""
        self.settings = settings
        self.cases = plan.cases
        self.setup_failure: EconError | None = None
        """Why the run could not be opened. Only that reason is written then."""
        self._config, self._service, self._shares = config, service, shares
        self._started = time.monotonic()
        self._has_folder = False
        self._beginning = threading.Lock()
        self._opening: threading.Thread | None = None
        self._loading_ahead = threading.Timer(FIRST_CALLS_SECONDS, slow_imports()(load_ahead))
        self._loading_ahead.daemon = True
        self._preflight = preflight.Preflight(settings.root, settings.options.wording, lambda line: service.say(line))

        source = settings.options.resume or settings.options.replay
        self.folder = folder_for(settings)
        self.journals = RunFolder(source) if source else self.folder
        self._claims = contextlib.ExitStack()
        config.add_cleanup(self._claims.close)
        if settings.options.resume or settings.options.dir:  # a folder that is named for this run has no rival
            self._claim_folder()
        require_writable(self.folder.path, is_folder=True)
        self._json_path = settings.options.json or self.folder.path / "report.json"
        claim_file(self._json_path, is_json_report, "a JSON report", self.folder.path)
        for model in settings.models:
            refuse_file_of_a_run(settings.baseline_path(model.name), self.folder.path)
        earlier = RunFolder(source).read_manifest() if source else None
        self.manifest = manifest_for(settings, plan, earlier, self.folder)
        preflight.refuse_unchecked_tests(settings, self.manifest, plan)
        self._notes = [*settings.notes, *(differences_from_folder(settings, earlier) if earlier else ())]
        self._first_call = FirstCallChanges(settings.root)
        self._callees = {} if settings.mode == "replay" else preflight.callees_of(self.cases, settings)
        self._unloaded = list(self._callees.values())
        self._load_failure: SetupError | None = None
        self._count_earlier_usage()
        self._share()
        selected = {case.key for case in self.cases}
        self._unselected = dict.fromkeys(case for case in (earlier.cases if earlier else ()) if case not in selected)
        earlier_records = self._earlier_records() if settings.options.resume else []
        self.outcomes = Outcomes(plan, settings, earlier_records, self._with_usage)
        self._withdraw_reports()
        if config.pluginmanager.has_plugin("dsession"):  # `open` will then not be called on the main thread
            self._load_agents()

    def _load_agents(self) -> None:
        """A failure is kept until an episode wants to play, since tests that are skipped need no key."""
        try:
            while self._unloaded:
                self._unloaded.pop(0).kind.load(self.settings.root)
        except SetupError as error:
            self._unloaded, self._load_failure = [], error

    def planned_calls(self) -> int:
        calls = sum(self._calls_of(case.key) for case in self.cases)
        return self.settings.options.repeats * calls if self._callees else 0

    def most_further_calls(self) -> int:
        """Returns what repeats can add: those that confirm a drop, and the one that breaks a tie."""
        gates, can_tie = gates_of(self.manifest), self.settings.options.repeats % 2 == 0
        calls = 0
        for case in (case.key for case in self.cases):
            can_confirm = case.model in gates and gates[case.model].may_confirm(case.cell, case.seed)
            calls += (CONFIRMATIONS * can_confirm + can_tie) * self._calls_of(case)
        return calls if self._callees else 0

    def _calls_of(self, case: CaseKey) -> int:
        kind, cell = kind_of(self.manifest.model(case.model)), self.manifest.cells[case.cell]
        return sum(cell.calls[role] for role in ROLES if not kind.seated(role).is_scripted)

    def open(self) -> Future[OpenRun]:
        """Check the models and write the manifest, on a thread, since the workers' links must go on being served."""
        opened: Future[OpenRun] = Future()
        self._load_agents()
        self._service.import_ahead()

        def open_or_fail() -> None:
            try:
                opened.set_result(self._open())
            except Exception as error:
                self.setup_failure = None if isinstance(error, Stopped) else as_econ_error(error)
                opened.set_exception(error)
            else:
                if self._callees or self._config.pluginmanager.has_plugin("dsession"):  # or it has no time to spare
                    self._loading_ahead.start()

        context = contextvars.copy_context()  # a test module may have imported the agent, and set its variables
        self._opening = threading.Thread(target=context.run, args=[open_or_fail], daemon=True, name="econ-check")
        self._opening.start()
        return opened

    def cancel_opening(self) -> None:
        self._preflight.cancel()
        self._loading_ahead.cancel()
        if self._opening:
            self._opening.join(CANCEL_SECONDS)

    def add(self, report: pytest.TestReport) -> None:
        if records := self.outcomes.add(report):
            self._begin_folder()
            self.folder.add_records(records, self.manifest)

    def judge(self) -> None:
        records = self.outcomes.records()
        self.manifest.gates = judge_all(self.without_skipped(), records)

    def missing(self) -> list[str]:
        """What was planned, now or by the run that this one resumes, and has not ended."""
        if self.settings.mode != "resume":
            return self.outcomes.unfinished()
        left = unfinished(self.without_skipped(), scored(self.outcomes.records()))
        return self.outcomes.unfinished() + [str(case) for case in left if not self.outcomes.will_be_reported(case)]

    def without_skipped(self) -> Manifest:
        """A skipped test is no part of the run. But a resume that skips everything has finished nothing."""
        if self.settings.mode == "resume" and not self.outcomes.has_played:
            return self.manifest
        skipped, unwanted = set(self.outcomes.skipped()), self.outcomes.unwanted()
        shared = {test: [c for c in cases if (test, c) not in skipped] for test, cases in self.manifest.shared.items()}
        cases = [case for case in self.manifest.cases if case not in unwanted]
        return self.manifest.model_copy(update={"cases": cases, "shared": shared, "skipped": sorted(unwanted)})

    def is_unfinished(self) -> bool:
        return bool(self.missing()) or any(record.outcome == "error" for record in self.outcomes.records())

    def conclude(self) -> None:
        """Save the paid work, and then record the baselines, so that a file that cannot be written loses nothing."""
        self.manifest.models = self._first_call.at_the_end(self.manifest.models, self.outcomes.records())
        self.manifest.reported, self.manifest.marks = self.outcomes.reported(), self._config.getoption("markexpr")
        self.judge()
        manifest = self.without_skipped()
        self._begin_folder()
        self.folder.write_records(records := in_order(self.outcomes.records(), manifest), manifest)
        self.folder.write_summary(manifest, summarize(manifest, records))
        self._first_call.refuse_edits()
        if not self.settings.options.update_baseline:
            return
        for note in record_baselines(self.settings, manifest, self.outcomes.records()):
            self._notes.append(note)
        if not self.is_unfinished():  # until then, a resume goes on recording
            choices = {k: v for k, v in manifest.choices.items() if k not in ("update_baseline", "baseline")}
            self.manifest.choices = manifest.choices = choices
            self.folder.write_manifest(manifest)

    def report(self, exit_status: int, notes: list[str], new_caps: dict[str, str]) -> Report:
        manifest, tally = self.without_skipped(), self._service.tally
        records = in_order(self.outcomes.records(), manifest)
        notes = [*notes, *about_skipped(self.outcomes), *self._first_call.notes]
        if self._unselected:
            done = "kept as they were" if self.settings.mode == "resume" else "left out"
            notes = [
                *notes,
                f"{done}, since no selected test plays them: {first_few(list(map(str, self._unselected)))}",
            ]
        facts = RunFacts(
            mode=self.settings.mode,
            folder=advice.shown(self.folder.path, self._config),
            resume_command=advice.resume_command(self._config, self.settings, self.journals.path, new_caps),
            resume_raises_caps=bool(new_caps),
            duration_s=round(time.monotonic() - self._started, 3),
            exit_status=exit_status,
            usage=tally.usage,
            known_cost_usd=tally.known_cost,
            retries=tally.retries,
            tests=dict(sorted(self.outcomes.tests.items())),
            missing=self.missing(),
            notes=self._notes + notes,
        )
        report = build_report(manifest, records, facts)
        write_reports(report, self.folder.path, self._json_path)
        return report

    def _open(self) -> OpenRun:
        manifest, config, settings = self.manifest, self._config, self.settings
        if self._load_failure:
            raise self._load_failure
        for callee in self._callees.values():
            callee.kind.require_secrets()
        unchecked = {name: callee for name, callee in self._callees.items() if name not in manifest.checks}
        results = self._check(unchecked)
        for usage in self._preflight.failed_tries:
            manifest.failed_checks.append(usage)
            self._service.tally.add(usage)
        for name, result in results.items():
            if isinstance(result, Checked):
                manifest.checks[name] = result
                self._service.tally.add(result.usage)
            else:  # it never starts unadapted
                self._service.halt(result, name)
        for name, callee in self._callees.items():
            if settings.options.caps()["max_cost"] and name in manifest.checks:
                preflight.require_known_cost(callee.kind.model, manifest.checks[name])
        if unchecked:
            manifest.models = [model.public() for model in self._first_call.after_it(settings.models)]
        self._begin_folder()
        self.folder.write_manifest(manifest)

        share = self._share()
        own = share.model_copy(deep=True)
        ledger = Ledger(own.limits, own.budget)
        for name in unchecked:
            ledger.pace(name)
        everyone = settings.callees()
        setup = WorkerSetup(
            journals=str(self.journals.path),
            shown_journals=advice.shown(self.journals.path, config),
            shown_folder=advice.shown(self.folder.path, config),
            checks={name: manifest.checks.get(name) or callee.unchecked() for name, callee in everyone.items()},
            gates=gates_of(manifest),
            rerun_commands={
                model.name: advice.rerun_command(config, settings, model.name) for model in settings.models
            },
        )
        return OpenRun(setup, self.journals, ledger, share)

    def _check(self, callees: dict[str, preflight.Callee]) -> dict[str, Checked | EconError]:
        """A wrong set-up leaves no totals, so its message says what was spent."""
        try:
            return self._preflight.run(callees, self._budget())
        except SetupError as error:
            if spent := sum(usage.cost_usd or 0 for usage in self._preflight.failed_tries):
                raise SetupError(f"{error} (the tries that failed cost {dollars(spent)})") from None
            raise

    def _budget(self) -> Budget:
        return dataclasses.replace(self._service.tally.charged, **self.settings.options.caps())

    def caps_to_finish(self) -> dict[str, str]:
        """Returns a value for each cap that is set, under which the rest of the run should easily fit."""
        budget, played = self._budget(), scored(self.outcomes.records())
        finished, manifest = {record.case for record in played}, self.manifest
        calls = manifest.repeats * sum(self._calls_of(case) for case in manifest.cases if case not in finished)
        decisions = sum(record.decisions.total for record in played)
        calls_a_decision = max(1, sum(record.usage.calls for record in played) / decisions) if decisions else 1
        more_calls = ROOM_TO_SPARE * calls * calls_a_decision
        needed = {
            "max_calls": max(budget.max_calls or 0, budget.calls + math.ceil(more_calls)),
            "max_cost": max(budget.max_cost or 0, budget.cost + more_calls * (budget.dearest_call or 0)),
        }
        return {name: _rounded_up(needed[name]) for name, cap in self.settings.options.caps().items() if cap}

    def _share(self) -> Share:
        models = [callee.kind.model for callee in self._callees.values()]
        return preflight.even_share(models, self._budget(), self._service.tally.charged, self._shares)

    def _claim_folder(self) -> None:
        if self.settings.mode != "resume":
            self._claims.enter_context(claimed_folder(self.folder, holds_paid_replies))
            return
        self._claims.enter_context(claimed_folder(self.folder, lambda folder: None))
        self.folder.require_journals()

    def _withdraw_reports(self) -> None:
        """If this run is killed, no report may go on saying that it passed."""
        self.folder.withdraw_reports()
        withdraw(self._json_path)

    def _begin_folder(self) -> None:
        with self._beginning:
            if not self._has_folder and self.settings.mode != "resume":
                if not self.settings.options.dir:
                    self._claim_folder()
                    ignore_in_git(self.folder.path.parent)
                self.folder.write_records([], self.manifest)
                self.folder.write_manifest(self.manifest)
            self._has_folder = True

    def _count_earlier_usage(self) -> None:
        callees, checks = self.settings.callees(), self.manifest.checks
        for name in callees.keys() & checks.keys():
            checks[name].usage = preflight.usage_of_check(checks[name], callees[name].model)
        spent = [checked.usage for name, checked in checks.items() if name in callees]
        for usage in itertools.chain(
            spent, self.manifest.failed_checks, self.journals.recorded_usage(self.settings.models)
        ):
            self._service.tally.add(usage)

    def _with_usage(self, record: Record) -> Record:
        return self.journals.with_recorded_usage(record, self.settings.model(record.model))

    def _earlier_records(self) -> list[Record]:
        """They get today's prices. Stricter thresholds apply at once, but only its own test clears a failure."""
        options, gates, records = self.settings.options, gates_of(self.manifest), []
        for case, repeats in by_case(self.folder.read_records()).items():
            if _is_of_an_earlier_version(repeats[0], self.manifest.cells[case.cell]):
                continue
            if case in self._unselected:
                repeats = list(map(self._with_usage, repeats))
            if "thresholds" in verdicts_on(repeats).values() and not has_failed(repeats) and scored(repeats) == repeats:
                has_baseline = case.model in gates and gates[case.model].covers(case.cell, case.seed)
                thresholds = Thresholds.of(options.min_lift, options.min_score, has_baseline)
                repeats = [
                    with_outcome(r.model_copy(update={"has_baseline": has_baseline}), thresholds) for r in repeats
                ]
            records += repeats
        return records


def _is_of_an_earlier_version(record: Record, cell: Cell) -> bool:
    """Once a game is mended, what was scored before counts as unfinished."""
    situations = situations_in([record])
    if not (has_source(cell) and situations and (now := cell.digests(record.seed))):
        return False
    return not are_same_digests([one.digest or "" for one in situations], now)


def _rounded_up(amount: float) -> str:
    """The amount is rounded up to two significant digits."""
    return f"{decimal.Context(prec=2, rounding=decimal.ROUND_CEILING).create_decimal(repr(amount)):f}"
