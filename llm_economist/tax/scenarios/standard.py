"""The paper's economy, scored by the composite."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from llm_economist.core.numbers import Floats, stream
from llm_economist.tax.briefing import Briefing
from llm_economist.tax.economy import scores
from llm_economist.tax.economy.motives import social_responses
from llm_economist.tax.economy.population import fixed_workers
from llm_economist.tax.economy.tax import THREE_BRACKETS, US_FEDERAL_BRACKETS, US_FEDERAL_RATES
from llm_economist.tax.history import Accounts
from llm_economist.tax.rules import Rules, refuse_fields
from llm_economist.tax.scenarios.episode import EpisodeScenario, LastYear, Score
from llm_economist.tax.scenarios.personas import PERSONAS, deal_personas

WORKERS_OPTIONS = ("personas", "altruists", "adversaries", "model_workers")
FIXED_SCHEDULES: dict[str, dict[str, Any]] = {
    "Saez": {"government": "none", "brackets": THREE_BRACKETS, "rates": "saez"},
    "US": {"government": "none", "brackets": US_FEDERAL_BRACKETS, "rates": US_FEDERAL_RATES},
}
"""What the paper compares a planner with."""


class Standard(EpisodeScenario):
    names: ClassVar[tuple[str, ...]] = ("rational", "fixed")
    cells: ClassVar = {
        "stackelberg_llm": {},
        "planner_fixedpop": {"workers": "fixed"},
        "workers_saez": FIXED_SCHEDULES["Saez"],
        "workers_usfed": FIXED_SCHEDULES["US"],
    }
    measure = "composite"
    constant_passes = True  # most workers do best at 100 hours, and the composite rewards more hours still

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        altruists, adversaries = _motivated(rules, len(self.seated))
        order = stream(seed, "motives").permutation(len(self.seated))
        self._motives = np.zeros(rules.agents)
        self._motives[order[:altruists]] = 1
        self._motives[order[altruists : altruists + adversaries]] = -1
        self._has_motives = bool(altruists or adversaries)

    @classmethod
    def check(cls, rules: Rules) -> None:
        super().check(rules)
        if rules.government == "reform":
            raise ValueError("workers='hidden_cost' and government='reform' go together")
        if not cls.asks_satisfaction:
            refuse_fields(rules, ["personas"], "only workers='persona' have them")
        if not (seated := cls.seated_workers(rules)):
            refuse_fields(rules, WORKERS_OPTIONS, "the model plays none of the fixed workers")
        if seated > rules.agents:
            raise ValueError(f"model_workers is {seated}, but there are only {rules.agents} workers (agents)")
        if rules.altruists + rules.adversaries > 1 + 1e-9:
            raise ValueError(f"altruists and adversaries together are more than the {seated} workers")
        for name, count in zip(("altruists", "adversaries"), _motivated(rules, seated), strict=True):
            if rules.sets(name) and not count:
                raise ValueError(f"{name}={getattr(rules, name):g} of {seated} workers is nobody")

    @classmethod
    def seated_workers(cls, rules: Rules) -> int:
        return 0 if rules.workers == "fixed" else rules.model_workers or rules.agents

    @classmethod
    def share_of_tax_borne(cls, rules: Rules) -> float:
        return 1 - 1 / rules.agents

    def draw_skills(self) -> Floats:
        seated, everyone = len(self.seated), self.rules.agents
        self._fixed_hours, fixed_skills = fixed_workers(self.seed, everyone - seated, among=everyone)
        if isinstance(self.rules.skills, tuple):
            return super().draw_skills()
        return np.concatenate([super().draw_skills()[:seated], fixed_skills]) if seated else fixed_skills

    def best_hours(self, rates: Floats) -> Floats:
        if not self.seated:
            return self._fixed_hours
        hours = super().best_hours(rates)
        hours[..., len(self.seated) :] = self._fixed_hours
        if self._has_motives:
            return social_responses(hours, self._motives, self.skills, self.cost, self.brackets, rates)
        return hours

    def worker_goal(self, accounts: Accounts) -> Floats:
        if not self._has_motives:
            return accounts.utility
        return np.where(self._motives, self._motives * self.planner_goal(accounts)[..., None], accounts.utility)

    def shares_of_goal(self, accounts: Accounts, best: Accounts) -> Floats:
        shares = super().shares_of_goal(accounts, best)
        if not self._has_motives:
            return shares
        swf, at_best = self.planner_goal(accounts), self.planner_goal(best)
        raised, lowered = scores.share_reached(swf, 0, at_best), scores.share_reached(at_best, 0, swf)
        return np.select([self._motives > 0, self._motives < 0], [raised, lowered], shares)

    def score(self, accounts: Accounts) -> Floats:
        return scores.composite(
            scores.welfare(accounts.utility, accounts.income),
            scores.productivity(accounts.hours),
            scores.equity(accounts.consumption),
        )

    def final_score(self, year: LastYear) -> Score:
        return Score(year.scores.composite, year.scores.parts())

    def briefing(self) -> Briefing:
        motives = {seat: int(motive) for seat, motive in enumerate(self._motives.tolist()) if motive}
        return replace(super().briefing(), motives=motives, workers_choose=bool(self.seated))

    def own_figures(self, last_rates: Floats) -> dict[str, Any]:
        if not self.rules.is_revised:
            return {}
        return {"best_responses": {"own": self._at_best_hours(last_rates), **self._under_fixed_schedules}}

    @cached_property
    def _under_fixed_schedules(self) -> dict[str, dict[str, float]]:
        schedules = FIXED_SCHEDULES if len(set(self.skills)) > 1 else {"US": FIXED_SCHEDULES["US"]}
        unset = {"elasticity": Rules.model_fields["elasticity"].default}
        worlds = {name: type(self)(self.rules.model_copy(update=unset | s), self.seed) for name, s in schedules.items()}
        return {name: world._at_best_hours(world.opening_rates) for name, world in worlds.items()}

    def _at_best_hours(self, rates: Floats) -> dict[str, float]:
        accounts = self.settle(rates, self.best_hours(rates))
        return {"swf": float(self.planner_goal(accounts)), "composite": float(self.score(accounts))}


class WithPersonas(Standard):
    """Each worker is someone, and says after each step whether it is satisfied."""

    names = ("persona",)
    cells: ClassVar = {
        "bounded_personas": {"workers": "persona"},
        "democratic_platforms": {"workers": "persona", "government": "elected"},
    }
    asks_satisfaction = True

    def briefing(self) -> Briefing:
        personas = deal_personas(self.rules.personas or PERSONAS, self.seed, len(self.seated))
        return replace(super().briefing(), personas=personas)


def fixed_schedule_of(rules: Rules) -> str | None:
    """Which of `FIXED_SCHEDULES` the cell plays under, if any."""
    matches = (name for name, fields in FIXED_SCHEDULES.items() if rules.rates == fields["rates"])
    return next(matches, None) if rules.government == "none" else None


def _motivated(rules: Rules, seated: int) -> tuple[int, int]:
    """How many altruists and adversaries there are: each share to the nearest worker, halves up while there is room."""
    altruists, adversaries = (int(share * seated + 0.5) for share in (rules.altruists, rules.adversaries))
    return altruists, min(adversaries, seated - altruists)
