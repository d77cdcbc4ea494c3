"""One run from the folders of several runs or shards. Those that were not held to one standard are refused."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from llm_economist.calls.call import Usage
from llm_economist.errors import SetupError
from llm_economist.players.kinds import kind_of
from llm_economist.problems.draws import give_draws
from pytest_econ.analysis.disagreement import disagreement
from pytest_econ.analysis.models.results import DEFAULT_MARGIN
from pytest_econ.analysis.thresholds import DEFAULT_LIFT
from pytest_econ.analysis.verdict import has_failed
from pytest_econ.store.conditions import Conditions, Part, Use, describe, differences, of_options
from pytest_econ.store.manifest import BaselineInForce, Manifest
from pytest_econ.store.records import Record, by_case, grouped, scored

Runs = Sequence[tuple[Manifest, Sequence[Record]]]
Replies = Callable[[int, Record], object]
"""It gives the replies of an episode in the run at that place, or None if they are not known."""


class Merged(NamedTuple):
    manifest: Manifest
    records: list[Record]
    origins: list[tuple[int, int]]
    """Each record has the place of its run among those given, and its repeat there."""


class _Episode(NamedTuple):
    record: Record
    run: int


def merge(runs: Runs, replies: Replies = lambda run, record: None) -> Merged:
    """An episode that several runs played gains repeats. A copy or a replay of an episode adds nothing."""
    manifests = [manifest for manifest, _ in runs]
    _require_same_conditions(manifests)
    merged, seen = manifests[0].model_copy(deep=True), {manifests[0].id: manifests[0]}
    for other in manifests[1:]:
        _add(merged, other)
        merged.reported = []
        if other.id not in seen:
            _add_checks(merged, other)
        seen[other.id] = other
    merged.id = ", ".join(seen)
    merged.merged_from = [part for manifest in seen.values() for part in manifest.merged_from or [manifest.id]]
    if twice := [part for part, times in Counter(merged.merged_from).items() if times > 1]:
        raise SetupError(f"run {twice[0]} would count twice, since one of the merged folders holds it already")
    episodes = list(_without_copies(runs, replies))
    _require_agreement(episodes, manifests)
    cases, result = grouped(episodes, lambda episode: episode.record.case), Merged(merged, [], [])
    for first in in_order([own[0].record for own in cases.values()], merged):
        own = _in_order_of_repeats(cases[first.case], manifests)
        if len(own) > 1 and _was_played_again(own, merged.repeats):
            merged.superseded += [record.usage for record, _ in own if _is_replaceable(record)]
            own = [episode for episode in own if not _is_replaceable(episode.record)]
        for repeat, (record, place) in enumerate(own):
            result.records.append(record.model_copy(update={"repeat": repeat}))
            result.origins.append((place, record.repeat))
    return result


def _is_replaceable(record: Record) -> bool:
    """A broken rule stands, though its episode then ended in an error."""
    return record.outcome == "error" and not record.breaches


def _refusal(ours: Manifest, theirs: Manifest, why: str) -> SetupError:
    return SetupError(f"run {theirs.id} cannot be merged with run {ours.id}: {why}")


def _require_same_conditions(manifests: Sequence[Manifest]) -> None:
    has_baselines = any(manifest.baselines or manifest.gates for manifest in manifests)
    defaults = {"min_lift": None if has_baselines else DEFAULT_LIFT, "margin": DEFAULT_MARGIN}
    reads_prompts = not all(kind_of(model).is_scripted for manifest in manifests for model in manifest.models)
    sides: list[tuple[Manifest, Conditions]] = []
    for manifest in manifests:
        conditions = manifest.conditions() | of_options(defaults | manifest.options)
        if not reads_prompts:
            del conditions[Part.ASKING, ""]
        sides.append((manifest, conditions))
    for (ours, now), (theirs, was) in itertools.combinations(sides, 2):
        if found := differences(was, now, Use.MERGE):
            can_be_judged_anew = not differences(was, now, Use.REPLAY) and found[0].part is not Part.DRILL
            advice = "; replay one of them under the other's settings" if can_be_judged_anew else ""
            raise _refusal(ours, theirs, describe(found, "between them") + advice)


def _without_copies(runs: Runs, replies: Replies) -> Iterator[_Episode]:
    """Copies of a folder share its id, and each may have been resumed. Of equal episodes, the worst verdict stays."""

    def is_copy(one: _Episode, of: _Episode) -> bool:
        if one.record.outcome == "error":  # it is an earlier state of the other
            return True
        ours, theirs = replies(one.run, one.record), replies(of.run, of.record)
        return ours == theirs if ours and theirs else one.record.sample() == of.record.sample()

    def precedence(episode: _Episode) -> tuple[object, ...]:
        record = episode.record
        return record.outcome != "error", has_failed([record]), len(record.tests), record.usage.calls

    everything = (_Episode(record, place) for place, (_, records) in enumerate(runs) for record in records)
    for namesakes in grouped(everything, lambda one: (runs[one.run][0].id, one.record.place)).values():
        kept: list[_Episode] = []
        for episode in sorted(namesakes, key=precedence, reverse=True):
            if not any(is_copy(episode, other) for other in kept):
                kept.append(episode)
        yield from kept


def _in_order_of_repeats(episodes: Sequence[_Episode], manifests: Sequence[Manifest]) -> list[_Episode]:
    """Each run's repeats stay together, and a run with an error comes last, in whatever order the runs are given."""

    def rank(own: Sequence[_Episode]) -> tuple[object, ...]:
        manifest, records = manifests[own[0].run], [episode.record for episode in own]
        scores = [record.score for record in scored(records)]
        return len(scores) < len(records), manifest.started, manifest.id, records[0].repeat, scores

    by_run = grouped(sorted(episodes, key=lambda one: one.record.repeat), lambda one: one.run)
    return [episode for own in sorted(by_run.values(), key=rank) for episode in own]


def _was_played_again(episodes: Sequence[_Episode], repeats: int) -> bool:
    """Whether several runs played the test, and between them scored all the repeats that were planned."""
    planned = scored(record for record, _ in episodes if not record.confirms)
    return len({episode.run for episode in episodes}) > 1 and len(planned) >= repeats


def _require_agreement(episodes: Sequence[_Episode], manifests: Sequence[Manifest]) -> None:
    """A model can change behind its name, and the mean of before and after describes neither."""
    for model, own in grouped(episodes, lambda episode: episode.record.model).items():
        by_run = grouped(own, lambda episode: episode.run)
        tests = {run: by_case(scored(record for record, _ in played)) for run, played in by_run.items()}
        for ours, theirs in itertools.combinations(tests, 2):
            if where := disagreement([(own, tests[theirs][c]) for c, own in tests[ours].items() if c in tests[theirs]]):
                why = f"they clearly disagree on {model}, which {where}; compare their folders with pytest-econ diff"
                raise _refusal(manifests[ours], manifests[theirs], why)


def _add_checks(merged: Manifest, other: Manifest) -> None:
    """Each run paid for its own."""
    merged.failed_checks += other.failed_checks
    merged.superseded += other.superseded
    for name, checked in other.checks.items():
        earlier = merged.checks[name].usage if name in merged.checks else Usage()
        merged.checks[name] = checked.model_copy(update={"usage": earlier + checked.usage})


def in_order(records: Sequence[Record], manifest: Manifest) -> list[Record]:
    """The order does not depend on the workers."""
    models, cells = [model.name for model in manifest.models], list(manifest.cells)
    return sorted(records, key=lambda record: (models.index(record.model), cells.index(record.cell), record.seed))


def _add(merged: Manifest, other: Manifest) -> None:
    for model in sorted({case.model for case in merged.cases} & {case.model for case in other.cases}):
        if _is_gated(merged, model) != _is_gated(other, model):
            raise _refusal(merged, other, f"only one of them held {model} to a baseline, so their thresholds differ")
    for name, baseline in other.baselines.items():
        if not _join(merged.baselines.setdefault(name, baseline.model_copy(deep=True)), baseline):
            raise _refusal(merged, other, f"they held {name} to different baselines")
    merged.models += [model for model in other.models if model.name not in {one.name for one in merged.models}]
    merged.cells |= other.cells
    merged.drill_samples |= other.drill_samples
    merged.sample_identities |= other.sample_identities
    for name, by_seed in other.drills.items():
        merged.drills[name] = merged.drills.get(name, {}) | by_seed
    for test, cases in other.shared.items():
        merged.shared[test] = sorted({*merged.shared.get(test, ()), *cases})
    for option in ("cells", "seeds"):  # so that a replay plays them all
        if option in merged.choices:
            merged.choices[option] = list(dict.fromkeys([*merged.choices[option], *other.choices.get(option, ())]))
    if other.repeats < merged.repeats:
        merged.choices["repeats"] = other.repeats
    if merged.choices.get("brought") != other.choices.get("brought"):
        merged.choices.pop("brought", None)
    if merged.git != other.git:
        merged.git = None
    give_draws(merged.cells.values(), merged.drills)
    merged.cases = sorted({*merged.cases, *other.cases})
    merged.skipped = sorted({*merged.skipped, *other.skipped} - {*merged.cases})
    merged.deselected = sorted({*merged.deselected, *other.deselected} - {*merged.cases, *merged.skipped})
    merged.gates += [gate for gate in other.gates if gate not in merged.gates]


def _is_gated(manifest: Manifest, model: str) -> bool:
    return model in manifest.baselines or any(gate.model == model for gate in manifest.gates)


def _join(ours: BaselineInForce, theirs: BaselineInForce) -> bool:
    """Returns False if they disagree."""
    entries = {entry.key: entry for entry in ours.content.entries}
    agree = all(entries.setdefault(entry.key, entry) == entry for entry in theirs.content.entries)
    ours.content.entries, ours.is_strict = list(entries.values()), ours.is_strict or theirs.is_strict
    ours.content.failed = list({test.key: test for test in [*ours.content.failed, *theirs.content.failed]}.values())
    return agree and ours.content.model == theirs.content.model
