"""Which baseline holds each model of a run, and what a run writes to one."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from llm_economist.errors import SetupError
from llm_economist.players.models import Parameters
from pytest_econ.analysis.baseline import Baseline, Entry, default_path, read_baseline, update_baseline
from pytest_econ.analysis.gate import Gate, GateResult
from pytest_econ.controller.request import Request
from pytest_econ.files import require_writable
from pytest_econ.plan import Case
from pytest_econ.records import Record, grouped


class Baselines:
    def __init__(self, request: Request, cases: Sequence[Case]) -> None:
        """Refuses a file that cannot do its job, before any call."""
        self._request = request
        self._cases = sorted(cases, key=lambda case: case.key)  # not as dealt, which depends on the workers
        self._updating = bool(request.choices.get("update_baseline"))
        self._files: dict[str, Baseline] = {}
        is_strict = "baseline" in request.choices and not self._updating
        for model in dict.fromkeys(case.model for case in cases):
            path = self._path(model)
            if is_strict and not path.exists():
                raise SetupError(f"the baseline {path} does not exist; record it with --econ-update-baseline")
            if path.exists():
                self._files[model] = read_baseline(path)
            if self._updating:
                require_writable(path)
                if model in self._files and (owner := self._files[model].model) != model:
                    raise SetupError(
                        f"the baseline {path} holds the scores of {owner}; delete it, or name another file"
                    )
            if is_strict and (gate := self._gate(model, {})).uncovered:
                raise SetupError(
                    f"the baseline {path} does not cover {gate.describe_uncovered()}; match its cells, seeds and "
                    "sizes, or record them with --econ-update-baseline"
                )

    def gates(self, parameters: Mapping[str, Parameters]) -> dict[str, Gate]:
        return {} if self._updating else {model: self._gate(model, parameters[model]) for model in self._files}

    def update(self, passed: Sequence[Sequence[Record]]) -> list[str]:
        """Record these tests' repeats, and say what was done."""
        notes = []
        for model, planned in Counter(case.model for case in self._cases).items() if self._updating else ():
            entries = [Entry.of(repeats) for repeats in passed if repeats[0].model == model]
            if entries:
                update_baseline(self._path(model), model, entries)
            left_out = "; the rest did not pass" if len(entries) < planned else ""
            notes.append(f"recorded {len(entries)} of {planned} tests in {self._name(model)}{left_out}")
        return notes

    def _gate(self, model: str, parameters: Parameters) -> Gate:
        cases = [(case.cell, case.seed) for case in self._cases if case.model == model]
        return Gate.of(model, self._name(model), self._files[model], cases, parameters)

    def _path(self, model: str) -> Path:
        return self._request.choices.get("baseline") or default_path(self._request.root, model)

    def _name(self, model: str) -> str:
        return os.path.relpath(self._path(model), self._request.root)


def judge(gates: Mapping[str, Gate], records: Sequence[Record]) -> list[GateResult]:
    results = []
    for model, gate in gates.items():
        scored = [r for r in records if r.model == model and r.outcome != "error" and gate.covers(r.cell, r.seed)]
        span = fmean([(record.oracle or 0) - (record.chance or 0) for record in scored] or [0])
        by_case = grouped(scored, lambda record: (record.cell, record.seed))
        results.append(gate.judge({key: [r.measures() for r in repeats] for key, repeats in by_case.items()}, span))
    return results
