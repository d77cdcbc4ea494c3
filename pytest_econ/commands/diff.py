"""`pytest-econ diff`: two runs, models or baselines, in pairs. The gate judges, with the old side as baseline."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import isfinite
from pathlib import Path

from llm_economist.calls.call import Usage
from llm_economist.text import amount_of, counted, first_few, for_terminal
from pytest_econ.analysis.causes.answers import given_text, noun_of, plural_of
from pytest_econ.analysis.causes.drills import answers_in, gone_wrong, mended
from pytest_econ.analysis.gate.combined import compare_suites_and_cells, paired_gates
from pytest_econ.analysis.gate.cost import usage_changes
from pytest_econ.commands.sides import Side, pairs_of_sides
from pytest_econ.reports.formats import NONE, Section, Table, dollars, so_many, with_interval
from pytest_econ.reports.terminal import section_lines
from pytest_econ.store.baseline import BaselineEntry
from pytest_econ.store.comparisons import Comparison
from pytest_econ.store.conditions import Part, Use, describe, differences, of_served_by, shown
from pytest_econ.store.problems import ProblemEntry, ProblemRecord, of_problems
from pytest_econ.store.records import Record, by_case, grouped

MOST_SITUATIONS, MOST_BARS = 12, 40
LEAST_DROP = 0.0005

Pairs = Sequence[tuple[BaselineEntry, BaselineEntry]]


def diff(old: Path, new: Path | None, models: str | None) -> None:
    pairs, alone = pairs_of_sides(old, new, models)
    sections = [section for pair in pairs for section in _compared(*pair)]
    if alone:
        sections.append(Section("Not compared, as only one side has them", notes=[side.label for side in alone]))
    print("\n\n".join("\n".join(map(for_terminal, section_lines(section))) for section in sections))


def _compared(old: Side, new: Side) -> Iterator[Section]:
    earlier = {entry.key: entry for entry in old.baseline.entries}
    matched = [(earlier[entry.key], entry) for entry in new.baseline.entries if entry.key in earlier]
    pairs = [(before, after) for before, after in matched if before.pairs_with(after)]
    tests = {(now.cell, now.seed) for _, now in pairs}
    was, now = ([record for record in side.records if record.case[1:] in tests] for side in (old, new))

    notes = ["Brackets are the gate's margins, so a difference whose bracket holds 0 would not fail it."]
    if not pairs:
        notes = ["They have no episode in common, so no score can be compared."]
    elif unpaired := len(earlier) + len(new.baseline.entries) - 2 * len(pairs):
        notes.append(f"Left out, as only one side has them or their drill was edited: {counted(unpaired, 'test')}.")
    if was and now:
        before, after = (sum((record.usage for record in side), Usage()) for side in (was, now))
        notes.append(
            f"cost: {dollars(before.cost_usd)} -> {dollars(after.cost_usd)}; calls: {before.calls:,} -> {after.calls:,}"
        )
    spent = [(before.usage, after.usage) for before, after in pairs if before.usage and after.usage]
    notes += [str(change) for change in usage_changes(spent) if change.is_clear]
    rows = list(map(_row, _comparisons(old, pairs, now)))
    table = Table(["cell", "was", "now", "difference", "verdict", "parts that moved"], rows)
    yield Section(f"{old.label} -> {new.label}", table, notes)
    if new.is_file:
        yield _lowered_bars(old, new, pairs)
    yield Section("Set-up", notes=list(dict.fromkeys(_set_up(old, new, matched))) or ["no difference"])
    if was and of_problems(now):
        yield _gone_wrong(was, of_problems(now), pairs)


def _comparisons(old: Side, pairs: Pairs, played: Sequence[Record]) -> list[Comparison]:
    gates = paired_gates([was for was, _ in pairs], old.baseline.entries, falls_back_on_spread=True)
    observed = {(now.cell, now.seed): now.samples() for _, now in pairs}
    spans = dict.fromkeys(observed, 1.0)
    for (_, cell, seed), repeats in by_case(played).items():  # a run knows more than an entry would
        observed[cell, seed] = [record.sample() for record in repeats]
        spans[cell, seed] = (repeats[0].oracle or 0) - (repeats[0].chance or 0)
    return compare_suites_and_cells(gates, observed, spans)


def _lowered_bars(old: Side, new: Side, pairs: Pairs) -> Section:
    """It lists all that makes the new file easier to pass, whether or not it is more than noise."""
    means = [(f"{now.cell} seed {now.seed}", was.bar(now.oracle), now.bar(was.oracle)) for was, now in pairs]
    lowered = sorted((one for one in means if one[1] - one[2] > LEAST_DROP), key=lambda one: one[2] - one[1])
    rows = [[test, f"{was:.3f}", f"{now:.3f}", f"{now - was:+.3f}"] for test, was, now in lowered[:MOST_BARS]]
    raised = sum(now - was > LEAST_DROP for _, was, now in means)
    notes = [f"{len(lowered)} of {counted(len(pairs), 'bar')} went down, and {raised} went up."]
    notes.append("A bar is the score that a baseline holds for one test.")
    kept, paired = {entry.key for entry in new.baseline.entries}, {was.key for was, _ in pairs}
    others = {
        "No longer in the baseline": [entry for entry in old.baseline.entries if entry.key not in kept],
        "Recorded for an edited drill": [e for e in old.baseline.entries if e.key in kept and e.key not in paired],
        "With fewer repeats": [now for was, now in pairs if len(now.score) < len(was.score)],
    }
    for remark, entries in others.items():
        if entries:
            notes.append(f"{remark}: {first_few([f'{entry.cell} seed {entry.seed}' for entry in entries], 10)}.")
    table = Table(["test", "was", "now", "difference"], rows, so_many(len(lowered) - len(rows), "smaller drops"))
    return Section("Bars that went down", table, notes)


def _row(c: Comparison) -> list[str]:
    is_bounded = isfinite(c.detectable)
    difference = with_interval(c.difference, c.interval if is_bounded else None, "+z.3f")
    return [
        c.subject,
        f"{c.was:.3f}",
        f"{c.now:.3f}",
        difference,
        c.verdict if is_bounded else "one pair",
        c.moved() or (str(c.payoff) if c.payoff and c.payoff.now != c.payoff.was else NONE),
    ]


def _set_up(old: Side, new: Side, pairs: Pairs) -> Iterator[str]:
    sides = [(old.baseline.latest.conditions(), new.baseline.latest.conditions())]
    if pairs:
        sides = [(old.baseline.conditions_of(was), new.baseline.conditions_of(now)) for was, now in pairs]
        served = [of_served_by(name for pair in pairs for name in pair[side].served_by or ()) for side in (0, 1)]
        sides.append((served[0], served[1]))
    if old.conditions and new.conditions:  # a run's cells say more than its entries' prompts
        sides = [(was | {(Part.PROMPTS, ""): None}, now) for was, now in sides]
    found = [one for was, now in [*sides, (old.conditions, new.conditions)] for one in differences(was, now, Use.DIFF)]
    if files := sorted({one.key for one in found if one.is_file}):
        yield f"files: {first_few(files, 10)}"
    yield from (describe([one], "between them") for one in found if one.part is Part.DRILL)
    settings = (one for one in found if not one.is_file and one.part is not Part.DRILL)
    for change, own in grouped(settings, lambda one: f"{one.key}: {shown(one.was)} -> {shown(one.now)}").items():
        cells = [one.owner for one in own if one.part is Part.CELL]
        yield f"{change}, in {first_few(cells)}" if cells else change
    for side in (side for side in (old, new) if side.baseline.identity is None):
        yield f"{side.label} is from an earlier version, and lacks the model's identity and its usage"


def _gone_wrong(was: Sequence[Record], now: Sequence[ProblemRecord], pairs: Pairs) -> Section:
    """These are the answers that the gate would name, each situation once."""
    entries = {(entry.cell, entry.seed): entry for entry, _ in pairs if isinstance(entry, ProblemEntry)}
    earlier = {case[1:]: repeats for case, repeats in by_case(was).items()}
    means = [entries[record.case[1:]].beside(record) for record in now]
    held = [record.model_copy(update={"baseline": own}) for record, own in zip(now, means, strict=True)]
    worse, better = (
        {(one.record.case, one.number): one for one in answers} for answers in (gone_wrong(held), mended(held))
    )
    rows = []
    for (case, number), wrong in worse.items():
        place = entries[case[1:]].places_of(wrong.record.sample().situations)[number]
        assert place is not None  # or it would have no earlier score
        right = answers_in(earlier[case[1:]][:1])[place]
        given = [given_text(one.record, one.situation) for one in (right, wrong)]
        best = wrong.situation.written(wrong.situation.best)
        if wrong.situation.moves is not None:
            payoffs = right.situation.payoff, wrong.situation.payoff, wrong.situation.reference_payoff
            *given, best = (f"payoff {amount_of(payoff or 0, wrong.record.unit)}" for payoff in payoffs)
        rows.append([case.cell, str(case.seed), wrong.situation.id or str(number), *given, best, wrong.mistake])
    counts = Counter(wrong.mistake for wrong in worse.values())
    by_mistake = ", ".join(f"{count} {name}" for name, count in counts.most_common())
    mistakes = f" ({by_mistake})" if rows else ""
    notes = [f"{len(rows)} went from right to wrong{mistakes}, and {len(better)} from wrong to right."]
    if len(rows) > MOST_SITUATIONS:
        notes.append(f"The first {MOST_SITUATIONS} are listed.")
    first = now[0].situations[0]
    table = Table(["cell", "seed", noun_of(first), "was", "now", "best", "mistake"], rows[:MOST_SITUATIONS])
    return Section(plural_of(first).capitalize(), table, notes)
