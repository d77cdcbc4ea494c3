"""One run, from its manifest to its verdict and its reports. `hooks` ties it to pytest."""

import time

import pytest

from llm_economist.errors import BudgetSpent
from llm_economist.text import first_few
from pytest_econ.analysis.merge import in_order
from pytest_econ.analysis.summary import summarize
from pytest_econ.analysis.verdict import judge_all, unfinished
from pytest_econ.config.settings import Settings
from pytest_econ.controller import advice
from pytest_econ.controller.baselines import differences_from_folder
from pytest_econ.controller.carried import carried_records, superseded_usage
from pytest_econ.controller.files import RunFiles
from pytest_econ.controller.manifests import manifest_for
from pytest_econ.controller.outcomes import Outcomes
from pytest_econ.controller.preflight import Preflight
from pytest_econ.controller.recording import record_baselines
from pytest_econ.controller.spending import Spending
from pytest_econ.exchange.messages import Plan
from pytest_econ.exchange.service import ControllerService
from pytest_econ.reports.report import Report, RunFacts, build_report
from pytest_econ.reports.writer import write_reports
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import CaseKey, scored


class Run:
    def __init__(
        self, config: pytest.Config, settings: Settings, plan: Plan, service: ControllerService, shares: int
    ) -> None:
        """Refuses all that can be refused without a key or a call. `shares` is how many ways the limits are split."""
        self.settings = settings
        self._config = config
        self._plan = plan
        self._service = service
        self._started = time.monotonic()
        self.files = files = RunFiles(config, settings)
        earlier = None if settings.mode == "new" else files.journals.read_manifest()
        self.manifest = manifest_for(settings, plan, earlier, files.folder)
        self.spending = Spending(settings, self.manifest, service.tally, shares)
        self.spending.count_earlier(files.journals)
        self.preflight = Preflight(config, service, files, self.spending, plan.cases)
        self._notes = [*settings.notes, *(differences_from_folder(settings, earlier) if earlier else ())]
        self._unselected = set(earlier.cases if earlier else ()) - {case.key for case in plan.cases}
        carried = []
        if settings.mode == "resume":
            carried = carried_records(settings, self.manifest, files.folder, self._unselected)
        self.outcomes = Outcomes(plan, settings, carried, files.journals)
        files.withdraw_reports()
        if config.pluginmanager.has_plugin("dsession"):  # the preflight will then not start on the main thread
            self.preflight.load_agents()

    def add(self, report: pytest.TestReport) -> None:
        if records := self.outcomes.add(report):
            self.files.begin(self.manifest)
            self.files.folder.add_records(records, self.manifest)

    def judge(self) -> None:
        self.manifest.gates = judge_all(self.without_skipped(), self.outcomes.records())

    def missing(self) -> list[str]:
        """Returns what was planned, now or by the run that this one resumes, and has not ended."""
        return self.outcomes.unfinished() + [str(case) for case in self._left_out()]

    def _left_out(self) -> list[CaseKey]:
        """Returns the unfinished cases that the tests of this resume do not finish."""
        if self.settings.mode != "resume":
            return []
        left = unfinished(self.without_skipped(), scored(self.outcomes.records()))
        return [case for case in left if not self.outcomes.will_be_reported(case)]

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
        folder, records = self.files.folder, self.outcomes.records()
        self.manifest.models = self.preflight.first_call.at_the_end(self.manifest.models, records)
        self.manifest.reported = self.outcomes.reported()
        self.manifest.marks = self._config.getoption("markexpr")
        if self.settings.mode == "resume":
            self.manifest.superseded = list(superseded_usage(self.settings, folder, records))
        self.judge()
        manifest = self.without_skipped()
        ordered = in_order(records, manifest)
        self.files.begin(self.manifest)
        folder.write_records(ordered, manifest)
        folder.write_summary(manifest, summarize(manifest, ordered))
        self.preflight.first_call.refuse_edits()
        if not self.settings.options.update_baseline:
            return
        for note in record_baselines(self.settings, manifest, records):
            self._notes.append(note)
        if not self.is_unfinished():  # until then, a resume goes on recording
            choices = {k: v for k, v in manifest.choices.items() if k not in ("update_baseline", "baseline")}
            self.manifest.choices = manifest.choices = choices
            folder.write_manifest(manifest)

    def resume_command(self) -> str:
        command = advice.resume_command(self._config, self.settings, self.files.journals.path, self._new_caps())
        if left_out := self._left_out():
            were_collected = set(left_out) <= set(self._plan.deselected)
            return advice.selecting_the_whole_run(command, self._config, self.manifest, keeps_paths=were_collected)
        return command

    def _new_caps(self) -> dict[str, str]:
        has_hit_a_cap = any(isinstance(halt, BudgetSpent) for halt in self._service.halts.values())
        return self.spending.caps_to_finish(self.outcomes.records()) if has_hit_a_cap else {}

    def report(self, exit_status: int, notes: list[str]) -> Report:
        manifest, tally = self.without_skipped(), self._service.tally
        notes = [*self._notes, *notes, *self.outcomes.about_skipped(), *self.preflight.first_call.notes]
        if self._unselected:
            done = "kept as they were" if self.settings.mode == "resume" else "left out"
            cases = [str(case) for case in sorted(self._unselected)]
            notes.append(f"{done}, since no selected test plays them: {first_few(cases)}")
        facts = RunFacts(
            mode=self.settings.mode,
            folder=advice.shown(self.files.folder.path, self._config),
            resume_command=self.resume_command(),
            resume_raises_caps=bool(self._new_caps()),
            duration_s=round(time.monotonic() - self._started, 3),
            exit_status=exit_status,
            usage=tally.usage,
            known_cost_usd=tally.known_cost,
            retries=tally.retries,
            tests=dict(sorted(self.outcomes.tests.items())),
            missing=self.missing(),
            notes=notes,
        )
        report = build_report(manifest, in_order(self.outcomes.records(), manifest), facts)
        write_reports(report, self.files.folder.path, self.files.json_path)
        return report
