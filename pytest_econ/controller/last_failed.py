"""Makes `--lf` and `--sw` play what it takes to clear a gate that failed.

pytest remembers tests that failed, but a gate fails over tests that each passed. So pytest's cache also keeps, for
each failed gate, the cases that one run must play and find steady.
"""

from collections.abc import Iterable
from functools import cached_property

import pytest
from pydantic import BaseModel, TypeAdapter, ValidationError

from llm_economist.files import relative
from pytest_econ.analysis.verdict import cases_in_doubt
from pytest_econ.controller import advice
from pytest_econ.controller.lifecycle import Run
from pytest_econ.controller.recording import recordable
from pytest_econ.store.records import CaseKey, scored

_UNCLEARED = "econ/uncleared"
_LAST_FAILED = "cache/lastfailed"
_STEPWISE = "cache/stepwise"


class UnclearedGate(BaseModel):
    model: str
    baseline: str
    cases: set[CaseKey]
    tests: set[str]
    """The tests are named by node id."""
    has_failed: bool
    """Where this is false, an error or a stop left it undecided."""
    since: str
    """When the run that left it began."""
    command: str | None
    """This is None after a resume or a replay, whose command would only read the same replies again."""

    def after(self, earlier: "UnclearedGate") -> "UnclearedGate":
        joined = {
            "cases": self.cases | earlier.cases,
            "tests": self.tests | earlier.tests,
            "has_failed": self.has_failed or earlier.has_failed,
            "since": max(self.since, earlier.since),
            "command": earlier.command or self.command,
        }
        return self.model_copy(update=joined)


_GATES = TypeAdapter(list[UnclearedGate])


def how_to_clear(gates: Iterable[UnclearedGate]) -> list[str]:
    commands = (gate.command or "start a new run with --lf" for gate in gates)
    return [f"to clear the gate: {command}" for command in dict.fromkeys(commands)]


class LastFailed:
    """Make one after the run has been judged."""

    def __init__(self, config: pytest.Config, run: Run) -> None:
        self._config = config
        self._run = run
        self._cache: pytest.Cache | None = getattr(config, "cache", None)  # None under -p no:cacheprovider
        try:
            self._earlier = _GATES.validate_python(self._cache.get(_UNCLEARED, []) if self._cache else [])
        except ValidationError:  # a cache may be thrown away
            self._earlier = []

    @property
    def is_rerun(self) -> bool:
        return bool(self._config.getoption("lf", False) or self._config.getoption("stepwise", False))

    def of_this_run(self) -> list[UnclearedGate]:
        """Returns the gates that this run was held to and has not cleared."""
        held_to = {(result.model, result.baseline) for result in self._run.manifest.gates}
        return [gate for gate in self._uncleared if (gate.model, gate.baseline) in held_to]

    def save(self, passed_extra_tests: list[str]) -> None:
        """An extra test exists only when it fails, so pytest would keep it among the last failed for ever."""
        cache, uncleared = self._cache, self._uncleared
        if cache is None:
            return

        def write() -> None:
            failed = cache.get(_LAST_FAILED, {})
            wanted = {test: True for test in failed if test not in passed_extra_tests}
            wanted |= {test: True for gate in uncleared for test in sorted(gate.tests)}
            if wanted != failed:
                cache.set(_LAST_FAILED, wanted)
            if uncleared or self._earlier:
                cache.set(_UNCLEARED, _GATES.dump_python(uncleared, mode="json"))
            if self.of_this_run():
                cache.set(_STEPWISE, None)  # --sw can only leave out the first tests, so it starts over

        self._config.add_cleanup(write)  # after pytest has written its own lists

    @cached_property
    def _uncleared(self) -> list[UnclearedGate]:
        if self._cache is None:
            return []
        run, records = self._run, self._run.outcomes.records()
        manifest, played = run.without_skipped(), {record.case for record in scored(records)}
        command = advice.last_failed_command(self._config, run.settings) if run.settings.mode == "new" else None
        gates = {(gate.model, gate.baseline): gate for gate in self._earlier if not self._is_replaced(gate, played)}
        for result in run.manifest.gates:
            if cases := cases_in_doubt(manifest, result, records):
                key = result.model, result.baseline
                gate = UnclearedGate(
                    model=result.model,
                    baseline=result.baseline,
                    cases=cases,
                    tests=run.outcomes.tests_of(cases),
                    has_failed=result.has_regressed,
                    since=manifest.started,
                    command=command,
                )
                gates[key] = gate.after(gates[key]) if key in gates else gate
        return list(gates.values())

    def _is_replaced(self, gate: UnclearedGate, played: set[CaseKey]) -> bool:
        """Says whether this run recorded its cases in that baseline, or compared them with it on replies no older."""
        settings, manifest = self._run.settings, self._run.manifest
        if settings.options.update_baseline:
            path, recorded = settings.baseline_path(gate.model), recordable(self._run.outcomes.records())
            return relative(path, settings.root) == gate.baseline and gate.cases <= recorded.keys()
        in_force = manifest.baselines.get(gate.model)
        is_compared = in_force is not None and in_force.name == gate.baseline and gate.cases <= played
        return is_compared and manifest.started >= gate.since
