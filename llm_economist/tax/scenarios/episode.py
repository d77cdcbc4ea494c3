"""What the scenarios that are played step by step have in common: the people, chance and the result."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import Any, ClassVar, NamedTuple

import numpy as np

from llm_economist.core.numbers import Floats, stream
from llm_economist.core.prompter import Prompter
from llm_economist.core.questions import Asking, Script
from llm_economist.core.results import Played
from llm_economist.core.scenario import Scenario
from llm_economist.tax.briefing import Briefing
from llm_economist.tax.economy import scores, search
from llm_economist.tax.economy.labor import HOURS_MENU, STANDARD_EXPONENT, STANDARD_SCALE, Disutility, best_response
from llm_economist.tax.economy.population import gb2_skills, uniform_skills
from llm_economist.tax.economy.saez import saez_schedule
from llm_economist.tax.economy.tax import DELTAS, odds_after_random_revisions, revise
from llm_economist.tax.history import Accounts, Step
from llm_economist.tax.learner import Learner
from llm_economist.tax.logbook import Logbook
from llm_economist.tax.loop import StepLoop
from llm_economist.tax.mistakes import OF_THE_TAX_GAME, descriptions
from llm_economist.tax.oracle import Knowledge, Oracle
from llm_economist.tax.results import PlayedEpisode, Scores, Seat
from llm_economist.tax.rules import Rules, refuse_fields
from llm_economist.tax.wording.first import FirstWording
from llm_economist.tax.wording.prompts import TaxPrompter
from llm_economist.tax.world import World

MAX_REVISED_BRACKETS = 7
FEWEST_DRAWS, MOST_DRAWS = 4_000, 40_000
WORKER_DRAWS = 100_000
DRAWS_AT_ONCE = 200_000  # of steps times workers. It sets the order of the draws, and so stored figures depend on it


class LastYear(NamedTuple):
    """What a scenario makes its score from."""

    scores: Scores
    """These are the paper's scores."""
    means: dict[str, float]
    """These are the means of `swf`, `hours`, and whichever of `unscaled_swf` and the world's own measures were kept."""
    rates: Floats
    seats: list[Seat]


class Score(NamedTuple):
    value: float
    parts: dict[str, float]
    """Each part lies from 0 to 1. A baseline keeps them, and a regression says which of them moved."""


class EpisodeScenario(Scenario, World):
    """A class is a kind of economy, and an instance is one as a seed draws it."""

    names: ClassVar[tuple[str, ...]]
    """The values of a cell's `workers` that choose it."""
    cells: ClassVar[Mapping[str, Mapping[str, Any]]]
    """The cells that it adds to `CELLS`, by the fields in which they differ from the default."""
    measure: ClassVar[str]
    constant_passes: ClassVar[bool] = False
    sizes: ClassVar[tuple[str, ...]] = ("agents", "timesteps", "two_timescale", "history_len", "prompt_algo")
    slow_imports: ClassVar[tuple[str, ...]] = ("scipy.special",)
    kept_income: ClassVar[str] = "consumption"
    welfare: ClassVar[str] = "the sum over workers of utility / max(income, 1)"

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        self.rules = rules
        self.seated = range(self.seated_workers(rules))
        self.brackets = np.array(rules.brackets)
        self.cost = Disutility(np.full(rules.agents, STANDARD_SCALE), STANDARD_EXPONENT)
        self.skills = self.draw_skills()
        self.opening_rates = (
            saez_schedule(self.skills, self.brackets, rules.elasticity)
            if rules.rates == "saez"
            else np.array(rules.rates, float)
        )
        self.knowledge = Knowledge(self)

    @classmethod
    def check(cls, rules: Rules) -> None:
        """Raise `ValueError`, with the reason, for rules that make no sense here."""
        if isinstance(rules.skills, tuple) and len(rules.skills) != rules.agents:
            raise ValueError(f"{rules.agents} workers (agents) need as many skills, not {len(rules.skills)}")
        if rules.rates != "saez":
            refuse_fields(rules, ["elasticity"], "only rates='saez' uses it")
        elif rules.agents < 2:
            raise ValueError("the Saez schedule needs at least 2 workers, to estimate the density of incomes")
        elif isinstance(rules.skills, tuple) and len(set(rules.skills)) == 1:
            raise ValueError("the Saez schedule needs skills that differ, to estimate the density of incomes")
        if isinstance(rules.elasticity, tuple) and len(rules.elasticity) != len(rules.brackets):
            raise ValueError(f"{len(rules.brackets)} brackets need one elasticity, or one each")
        if not rules.is_revised:
            refuse_fields(rules, ["warmup"], "nobody revises the rates")
        elif len(rules.brackets) > MAX_REVISED_BRACKETS:
            raise ValueError(f"at most {MAX_REVISED_BRACKETS} brackets can be revised")
        elif rules.warmup and not rules.governed_years:
            raise ValueError(f"a warmup of {rules.warmup} steps leaves no year in which to revise the rates")
        if rules.government != "elected":
            refuse_fields(rules, ["platforms"], "only government='elected' holds elections")
        if not cls.seated_workers(rules) and rules.government != "planner":
            raise ValueError(f"{rules.workers} workers need government='planner', or the model has no seat")

    @classmethod
    def seated_workers(cls, rules: Rules) -> int:
        return rules.agents

    @abstractmethod
    def final_score(self, year: LastYear) -> Score:
        """What `measure` names."""

    def draw_skills(self) -> Floats:
        skills = self.rules.skills
        if isinstance(skills, tuple):
            return np.array(skills)
        return {"us_income": gb2_skills, "uniform": uniform_skills}[skills](self.seed, self.rules.agents)

    def best_hours(self, rates: Floats) -> Floats:
        return best_response(self.skills, self.cost, self.brackets, rates * self.share_of_tax_borne(self.rules))

    def best_deltas(self, rates: Floats, flat: bool) -> Floats:
        """The one that scores highest in the year to come, and the smallest on a tie."""

        def scored(deltas: Floats) -> Floats:
            return self.under_best_hours(self.score, revise(rates, deltas))

        menu, no_change = np.array(DELTAS, float), np.zeros(len(rates))
        if flat:
            return search.best_row(scored, menu[:, None] + no_change, no_change)
        return search.best_of(scored, [menu] * len(rates), no_change)

    def worker_goal(self, accounts: Accounts) -> Floats:
        return accounts.utility

    def planner_goal(self, accounts: Accounts) -> Floats:
        return scores.social_welfare(accounts.utility, accounts.income)

    def shares_of_goal(self, accounts: Accounts, best: Accounts) -> Floats:
        borne = self.share_of_tax_borne(self.rules)
        own, own_at_best = (step.income - borne * step.tax - self.cost.of(step.hours) for step in (accounts, best))
        goal = self.worker_goal(accounts)
        return scores.share_reached(goal, 0, goal + accounts.unscaled_utility - accounts.utility + own_at_best - own)

    def briefing(self) -> Briefing:
        return Briefing(
            self.rules,
            self.skills[: len(self.seated)].tolist(),
            kept_income=self.kept_income,
            welfare=self.welfare,
            share_of_tax_borne=self.share_of_tax_borne(self.rules),
        )

    def prompter(self, wording: int) -> Prompter:
        return {1: FirstWording, 2: TaxPrompter}[wording](self.briefing())

    def oracle(self, mistake: str | None = None) -> Script:
        return Oracle(self.knowledge, next((known for known in OF_THE_TAX_GAME if known.name == mistake), None))

    def learner(self) -> Script:
        return Learner(self.briefing())

    def play(self, on_step: Callable[[Step], None] = lambda step: None) -> Asking[Played]:
        logbook = Logbook(self.knowledge)

        def note(step: Step) -> None:
            logbook.add(step)
            on_step(step)

        loop = StepLoop(self, note)
        yield from loop.play()
        series, last, last_year = loop.series, loop.history.last.accounts, slice(self.rules.last_year_start, None)
        welfare = np.array(fmean(series.welfare[last_year]))
        productivity = scores.productivity(np.array(series.hours[last_year]))
        equity = scores.equity(last.consumption)
        composite = float(scores.composite(welfare, productivity, equity))
        paper_scores = Scores(composite=composite, welfare=welfare, productivity=productivity, equity=equity)
        means = {
            name: fmean(values[last_year])
            for name in ("swf", "unscaled_swf", "efficiency", "hours")
            if (values := getattr(series, name))
        }
        seats = logbook.seats(loop.replies)
        score = self.final_score(LastYear(paper_scores, means, last.rates, seats))
        raw = {**means, "skills": self.skills.tolist(), "rates": last.rates.tolist(), **self.own_figures(last.rates)}
        raw["last_step"] = {
            name: getattr(last, name).tolist()
            for name in ("hours", "tax", "consumption", "utility", "unscaled_utility")
        }
        return PlayedEpisode(
            scores=paper_scores,
            score=score.value,
            measure=self.measure,
            parts=score.parts,
            mistakes=descriptions({name for seat in seats for name in seat.mistakes}),
            swf=means["swf"],
            decisions=loop.decisions,
            claimed_success=loop.claimed_success,
            raw=raw,
            series=series,
            seats=seats,
        )

    def own_figures(self, last_rates: Floats) -> dict[str, Any]:
        """What this scenario adds to an episode's `raw` figures."""
        return {}

    def chance(self) -> float:
        """Random steps of the last year are alike and scores are means over them, so steps stand for episodes."""
        rules, seated, random = self.rules, len(self.seated), stream(self.seed, "chance")
        unrevised = self.rates_by_law(rules.last_year_start, self.opening_rates)
        levels, odds = zip(
            *(odds_after_random_revisions(rate, len(rules.revisions)) for rate in unrevised), strict=True
        )
        listed = (
            (search.combinations(levels), search.combinations(odds).prod(axis=1)) if search.can_list(levels) else ()
        )
        if listed and not seated:
            return float(listed[1] @ self.under_best_hours(self.score, listed[0]))

        draws = min(MOST_DRAWS, max(FEWEST_DRAWS, WORKER_DRAWS // max(1, seated), MOST_DRAWS * (not seated)))
        batches = 1 + draws * rules.agents // DRAWS_AT_ONCE
        count, rates, means = -(-draws // batches), unrevised, []
        for _ in range(batches):
            if rules.is_revised and listed:
                rates = listed[0][random.choice(len(listed[1]), count, p=listed[1])]
            elif rules.is_revised:
                rates = np.column_stack([random.choice(a, count, p=p) for a, p in zip(levels, odds, strict=True)])
            # In Fortran's order, NumPy's inner loops run over the many steps and not the few workers.
            hours, satisfied = (np.ones((count, rules.agents), order="F") for _ in range(2))
            if seated < rules.agents:
                hours[:] = self.best_hours(rates)
            hours[:, :seated] = random.choice(HOURS_MENU, (count, seated))
            if self.asks_satisfaction:
                satisfied[:, :seated] = random.choice((0.0, 1.0), (count, seated))
            steps = (
                self.settle(rates[rows] if rules.is_revised else rates, hours[rows], satisfied[rows])
                for rows in self.batches_of(count)
            )
            means.append(np.concatenate([self.score(step) for step in steps]).mean())
        return float(np.mean(means))


class ScoredByEfficiency(EpisodeScenario):
    """Its score is the mean of `score` over the last year's steps."""

    measure = "efficiency"

    def final_score(self, year: LastYear) -> Score:
        return Score(year.means[self.measure], year.scores.parts())

    def own_measures(self, accounts: Accounts) -> dict[str, float]:
        return {self.measure: float(self.score(accounts))}
