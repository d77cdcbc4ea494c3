"""One run, from the checks before it to the files after it. `session` ties it to pytest's hooks."""

import dataclasses
import os
import platform
import time
import uuid
from datetime import UTC, datetime
from importlib.metadata import version

import pytest
from filelock import FileLock, Timeout

from llm_economist.episode import planned_calls
from llm_economist.errors import EconError, Outage, SetupError
from llm_economist.players.connections import Checked
from llm_economist.players.journal import repriced
from llm_economist.players.ledger import Budget, Ledger
from llm_economist.text import first_few
from pytest_econ.controller import commands, preflight
from pytest_econ.controller.baselines import Baselines, judge
from pytest_econ.controller.desk import Desk, Opening
from pytest_econ.controller.outcomes import Outcomes
from pytest_econ.controller.request import Request
from pytest_econ.files import require_writable, writing
from pytest_econ.folder import Manifest, RunFolder
from pytest_econ.plan import Brief, Plan
from pytest_econ.reports.report import Report, RunFacts, build_report
from pytest_econ.reports.writer import write_reports


class Run:
    def __init__(self, config: pytest.Config, request: Request, plan: Plan, desk: Desk) -> None:
        self.request = request
        self.cases = plan.cases
        self.outcomes = Outcomes(plan, request.settings)
        self._config = config
        self._desk = desk
        self._started = time.monotonic()
        self._is_replay = request.settings.mode == "replay"
        played = {case.model for case in self.cases}
        self.models = [model for model in request.settings.models if model.name in played]
        self._paying = [model for model in self.models if not model.is_scripted and not self._is_replay]
        selected = {case.key for case in self.cases}
        self._unselected = [key for key in request.earlier.cases if key not in selected] if request.earlier else []
        self._still_unplayed = self._unplayed_before() if request.settings.mode == "resume" else []
        self.manifest = self._new_manifest()
        self.folder = self._choose_folder()
        self._json_path = request.choices.get("json", self.folder.path / "report.json")
        require_writable(self.folder.path, is_folder=True)
        require_writable(self._json_path)
        self._baselines = Baselines(request, self.cases)

    def planned_calls(self) -> int:
        paying = {model.name for model in self._paying}
        return self.request.settings.repeats * sum(planned_calls(c.cell) for c in self.cases if c.model in paying)

    def missing(self) -> list[str]:
        """What was planned, now or by the run that this one resumes, and has not ended."""
        return self.outcomes.missing() + self._still_unplayed

    def open(self, remote_workers: int, has_local_workers: bool) -> None:
        """Check the models, write the manifest, and let the desk serve episodes."""
        request, manifest, tally = self.request, self.manifest, self._desk.tally
        if request.settings.mode == "resume":
            self._lock_folder()
        self._count_earlier_usage()
        max_calls, max_cost = request.choices.get("max_calls"), request.choices.get("max_cost")
        budget = dataclasses.replace(tally.charged, max_calls=max_calls, max_cost=max_cost)
        shares = remote_workers + has_local_workers
        preflight.even_share(self._paying, budget, tally.charged, shares)
        troubles = self._check_models(budget)
        share = preflight.even_share(self._paying, budget, tally.charged, shares)

        parameters = {model.name: model.parameters() for model in self.models}
        parameters |= {name: checked.parameters for name, checked in manifest.checks.items()}
        self._gates = self._baselines.gates(parameters)
        if request.settings.mode != "resume":
            self._lock_folder()
            self.folder.write_records([])
        self.folder.prepare("runs.jsonl")
        self.folder.write_manifest(manifest)

        journals = request.source or self.folder
        brief = Brief(
            journals=str(journals.path),
            shown_folder=commands.shown(journals.path, self._config),
            parameters=parameters,
            gates=self._gates,
            rerun_commands={m.name: commands.rerun_command(self._config, request, m.name) for m in self.models},
        )
        own = share.model_copy(deep=True)
        self._desk.open(Opening(brief, journals, Ledger(own.limits, own.budget), share))
        for model, trouble in troubles.items():
            self._desk.halt(trouble, model)

    def judge(self) -> None:
        self.manifest.gates = judge(self._gates, self.outcomes.records())

    def finish(self, exit_status: int, notes: list[str]) -> Report:
        """The paid work is saved first, so that a report that cannot be written loses nothing."""
        records, tally = self.outcomes.records(), self._desk.tally
        self.judge()
        self.folder.write_manifest(self.manifest)
        earlier = self.folder.read_records() if self.request.settings.mode == "resume" else []
        self.folder.write_records(list({record.place: record for record in earlier + records}.values()))
        if self._unselected:
            notes = [
                *notes,
                f"left out, since no selected test plays them: {first_few(list(map(str, self._unselected)))}",
            ]
        facts = RunFacts(
            mode=self.request.settings.mode,
            duration_s=round(time.monotonic() - self._started, 3),
            exit_status=exit_status,
            usage=tally.usage,
            known_cost_usd=tally.known_cost,
            retries=tally.retries,
            tests=dict(sorted(self.outcomes.tests.items())),
            missing=self.missing(),
            notes=self._baselines.update(self.outcomes.passed()) + notes,
        )
        report = build_report(self.manifest, records, facts)
        write_reports(report, self.folder.path, self._json_path)
        return report

    def _unplayed_before(self) -> list[str]:
        records = self.request.source.read_records() if self.request.source and self._unselected else []
        scored = {record.place[:3] for record in records if record.outcome != "error"}
        return [str(key) for key in self._unselected if key not in scored]

    def _new_manifest(self) -> Manifest:
        now, request = datetime.now(UTC), self.request
        packages = ("pytest-econ", "pytest", "numpy", "scipy", "openai")
        manifest = request.earlier or Manifest(
            id=f"{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}",
            started=now.isoformat(timespec="seconds"),
            versions={"python": platform.python_version(), **{name: version(name) for name in packages}},
        )
        for case in self.cases:
            if manifest.cells.setdefault(case.cell.name, case.cell) != case.cell:
                other = "the recorded run's" if request.earlier else "another test's"
                raise SetupError(f"the cell {case.cell.name} differs from {other} cell of that name; rename it")
        manifest.choices = request.remembered_choices()
        manifest.failure_cost = request.settings.failure_cost
        manifest.models = [model.public() for model in request.settings.models]
        manifest.cases = sorted({*manifest.cases, *(case.key for case in self.cases)})
        manifest.gates = []
        if request.source and self._is_replay:
            manifest.replay_of = os.path.relpath(request.source.path, request.root)
        return manifest

    def _choose_folder(self) -> RunFolder:
        request = self.request
        if request.source and not self._is_replay:
            return request.source
        name = (
            f"{datetime.now(UTC):%Y%m%d-%H%M%S}-replay-{uuid.uuid4().hex[:6]}" if self._is_replay else self.manifest.id
        )
        folder = RunFolder(request.choices.get("dir", request.root / "econ-runs" / name))
        if any(folder.journals()):
            raise SetupError(f"{folder.path} holds a paid run; go on with --econ-resume, or choose another --econ-dir")
        return folder

    def _lock_folder(self) -> None:
        lock = FileLock(self.folder.path / ".lock", timeout=0, thread_local=False)
        with writing(self.folder.path):
            try:
                lock.acquire()
            except Timeout:
                raise SetupError(f"another run is using {self.folder.path}") from None
        self._config.add_cleanup(lock.release)

    def _count_earlier_usage(self) -> None:
        models = self.request.settings.models
        for model in models:
            if checked := self.manifest.checks.get(model.name):
                self._desk.tally.add(repriced(checked.usage, model))
        for usage in self.request.source.recorded_usage(models) if self.request.source else ():
            self._desk.tally.add(usage)

    def _check_models(self, budget: Budget) -> dict[str, EconError]:
        """What stops a model from the start. An outage does not: the episodes are more patient than the check."""
        for model in self._paying:
            model.api_key()
        unchecked = [model for model in self._paying if model.name not in self.manifest.checks]
        results = preflight.check_models(unchecked, budget, self._config.invocation_params.dir)
        for name, result in results.items():
            if isinstance(result, Checked):
                self.manifest.checks[name] = result
                self._desk.tally.add(result.usage)
        for model in self._paying if budget.max_cost else ():
            preflight.require_known_cost(model, self.manifest.checks.get(model.name) or results[model.name])
        return {name: error for name, error in results.items() if not isinstance(error, Checked | Outage)}
