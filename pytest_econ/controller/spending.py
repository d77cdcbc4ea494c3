"""The calls that a run plans, what its caps leave, and how that is shared among its machines."""

import dataclasses
import decimal
import math
from collections.abc import Iterable, Sequence

from llm_economist.calls.call import Completion, Usage
from llm_economist.calls.ledger import ROOM_TO_SPARE, Budget, Limit
from llm_economist.calls.model import Model
from llm_economist.calls.prices import priced
from llm_economist.core.questions import ROLES
from llm_economist.errors import SetupError
from llm_economist.players.kinds import kind_of
from pytest_econ.analysis.gate.combined import CONFIRMATIONS
from pytest_econ.analysis.verdict import gates_of
from pytest_econ.config.settings import Settings
from pytest_econ.exchange.messages import Share
from pytest_econ.exchange.tally import Tally
from pytest_econ.store.folder import RunFolder
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import CaseKey, Record, scored


@dataclasses.dataclass
class Spending:
    settings: Settings
    manifest: Manifest
    tally: Tally
    shares: int
    """The limits are split so many ways."""

    def count_earlier(self, journals: RunFolder) -> None:
        """Counts the checks and the replies that were paid for already, at today's prices."""
        for name, callee in self.settings.callees().items():
            if checked := self.manifest.checks.get(name):
                checked.usage = _at_todays_price(checked.usage, callee.model)
                self.tally.add(checked.usage)
        for usage in (*self.manifest.failed_checks, *journals.recorded_usage(self.settings.models)):
            self.tally.add(usage)

    def planned_calls(self, cases: Iterable[CaseKey]) -> int:
        return self.manifest.repeats * sum(map(self._calls_of, cases))

    def most_further_calls(self, cases: Iterable[CaseKey]) -> int:
        """Returns what repeats can add: those that confirm a drop, and the one that breaks a tie."""
        gates = gates_of(self.manifest)
        can_tie = self.manifest.repeats % 2 == 0
        calls = 0
        for case in cases:
            can_confirm = case.model in gates and gates[case.model].may_confirm(case.cell, case.seed)
            calls += (CONFIRMATIONS * can_confirm + can_tie) * self._calls_of(case)
        return calls

    def _calls_of(self, case: CaseKey) -> int:
        if self.settings.mode == "replay":
            return 0
        kind, cell = kind_of(self.manifest.model(case.model)), self.manifest.cells[case.cell]
        return sum(cell.calls[role] for role in ROLES if not kind.seated(role).is_scripted)

    def budget(self) -> Budget:
        return dataclasses.replace(self.tally.charged, **self.settings.options.caps())

    def require_known_cost(self, model: Model, check: Usage) -> None:
        if self.budget().max_cost and _at_todays_price(check, model).cost_usd is None:
            raise SetupError(
                f"--econ-max-cost cannot hold, because what {model.name} costs at its server is unknown: give it a "
                "price in econ.toml (per call, if it reports no tokens), or use --econ-max-calls"
            )

    def share(self, models: Sequence[Model]) -> Share:
        """Returns one equal part of the limits and of the budget that is left."""
        budget, shares = self.budget(), self.shares
        if tight := [model for model in models if model.max_concurrent < shares]:
            raise SetupError(
                f"{tight[0].name}: {tight[0].max_concurrent} calls in flight cannot be shared {shares} ways; "
                "raise --econ-max-concurrent or use fewer remote workers"
            )
        others_last_calls = (shares - 1) * (budget.dearest_call or 0)  # each share may be passed by one call
        return Share(
            limits={
                m.name: Limit(m.max_concurrent // shares, m.requests_per_minute and m.requests_per_minute / shares)
                for m in models
            },
            budget=Budget(
                max_calls=budget.max_calls and (budget.max_calls - budget.calls) // shares,
                max_cost=budget.max_cost and (budget.max_cost - budget.cost - others_last_calls) / shares,
                dearest_call=budget.dearest_call or None,  # a gateway may have had the check in its cache, for free
            ),
        )

    def caps_to_finish(self, records: Sequence[Record]) -> dict[str, str]:
        """Returns a value for each cap that is set, under which the rest of the run should easily fit."""
        budget, played = self.budget(), scored(records)
        calls = self.planned_calls(set(self.manifest.cases) - {record.case for record in played})
        decisions = sum(record.decisions.total for record in played)
        calls_a_decision = max(1, sum(record.usage.calls for record in played) / decisions) if decisions else 1
        more_calls = ROOM_TO_SPARE * calls * calls_a_decision
        needed = {
            "max_calls": budget.calls + math.ceil(more_calls),
            "max_cost": budget.cost + more_calls * (budget.dearest_call or 0),
        }
        return {name: _rounded_up(max(cap, needed[name])) for name, cap in self.settings.options.caps().items() if cap}


def _at_todays_price(usage: Usage, model: Model) -> Usage:
    return priced(Completion("", usage=usage), model.price)


def _rounded_up(amount: float) -> str:
    """The amount is rounded up to two significant digits."""
    return f"{decimal.Context(prec=2, rounding=decimal.ROUND_CEILING).create_decimal(repr(amount)):f}"
