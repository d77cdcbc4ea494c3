"""`pytest-econ explain`: why, in one screen."""

import textwrap
from collections.abc import Iterable, Sequence

from llm_economist.errors import SetupError
from llm_economist.players.receipt import Receipt
from llm_economist.text import for_terminal, printable
from pytest_econ.analysis.causes.answers import telling_question
from pytest_econ.analysis.causes.exhibits import exhibits_of
from pytest_econ.analysis.causes.summary import causes_in_episode, most_changed, telling_answers
from pytest_econ.analysis.gate.paired import name_of_test
from pytest_econ.analysis.levels import by_level
from pytest_econ.analysis.verdict import unfinished
from pytest_econ.commands.replay import replay_episode
from pytest_econ.commands.stored_run import StoredRun, report_of
from pytest_econ.reports import episodes
from pytest_econ.reports.formats import payoff_text, sentence
from pytest_econ.reports.terminal import table_lines
from pytest_econ.reports.verdict import verdict_of
from pytest_econ.store.records import Record, grouped, scored

MOST_LINES, WIDTH = 60, 120
MOST_ROWS, MOST_LINES_FOR_NOTES = 20, 8
LINES_FOR_A_TEXT = 12


def explain(run: StoredRun, model: str | None, cell: str | None, seed: int | None, repeat: int | None) -> None:
    names = [run.model(model).name] if model else [one.name for one in run.manifest.models]
    records = [record for record in run.records if record.model in names]
    lines = (
        _of_run(run, records, model) if cell is None else _of_episode(run, _chosen(run, records, cell, seed, repeat))
    )
    print(for_terminal("\n".join(lines)))


def _chosen(run: StoredRun, records: Sequence[Record], cell: str, seed: int | None, repeat: int | None) -> Record:
    """Returns the worst of those that fit."""
    fitting = [r for r in records if r.cell == cell and seed in (None, r.seed) and repeat in (None, r.repeat)]
    if not fitting:
        tests = grouped(records, lambda record: record.cell)
        has = "; ".join(
            f"{name} {' '.join(map(str, sorted({r.seed for r in own})[:10]))}" for name, own in tests.items()
        )
        raise SetupError(f"the run has no such finished episode; its cells and seeds are: {has or 'none'}")
    worst = min(fitting, key=_badness)
    if not worst.breaches and any(gate.model == worst.model and gate.regressions for gate in run.manifest.gates):
        worst = most_changed([record for record in scored(fitting) if record.model == worst.model]) or worst
    return _with_details(run, worst)


def _badness(record: Record) -> tuple[bool, int, float]:
    return not record.breaches, ("failed", "passed", "error").index(record.outcome), record.lift or 0


def _with_details(run: StoredRun, record: Record) -> Record:
    """What a record was stored without, its journal gives back."""
    if not record.lacks_details:
        return record
    receipt = Receipt()
    played = replay_episode(run, record.case, record.repeat, receipt)
    record = record.model_copy(update={key: value for key, value in played or () if getattr(record, key) is None})
    return record.model_copy(update={"exhibits": exhibits_of(record, receipt)})


def _of_run(run: StoredRun, records: Sequence[Record], model: str | None) -> list[str]:
    manifest = run.manifest.model_copy()
    if model is not None:
        manifest.gates = [gate for gate in manifest.gates if gate.model == model]
        manifest.cases = [case for case in manifest.cases if case.model == model]
        is_gated = any(gate.has_regressed or gate.unchecked for gate in manifest.gates)
        manifest.reported = [t for t in manifest.reported if (t.case.model == model if t.case else is_gated)]
    worst = {min(own, key=_badness).place for own in grouped(records, lambda record: record.case[:2]).values()}
    records = [_with_details(run, r) if r.place in worst and r.outcome == "failed" else r for r in records]
    report = report_of(run.path, manifest, records, unfinished(manifest, records))
    verdict, git = verdict_of(report), f" (commit {manifest.git})" if manifest.git else ""
    lines = _wrapped([verdict.headline], most=4) + _wrapped(map(str, verdict.choice[:1]), most=3)
    table = verdict.table if len(verdict.table.rows) <= MOST_ROWS else None
    ending = [printable(str(remedy)) for remedy in verdict.remedies] + (["", *table_lines(table)] if table else [])
    if report.choice:
        levels = (f"{one.cell}: {one.model} {one.summary}" for one in report.levels)
        ending += _wrapped(levels, most=MOST_LINES_FOR_NOTES)
    ending += _wrapped(verdict.notes, most=MOST_LINES_FOR_NOTES) + _wrapped([f"run {manifest.id}{git}"], most=2)
    for shown, failure in enumerate(verdict.failures):
        item = _wrapped([str(failure)], indent="    ", most=6)
        if shown and len(lines + item + ending) >= MOST_LINES:
            lines.append(f"and {len(verdict.failures) - shown} more; report.html lists them, and --model narrows this")
            break
        lines += item
    return lines + ending


def _of_episode(run: StoredRun, record: Record) -> list[str]:
    who = f"{record.model} (not a language model)" if record.scripted else record.model
    result = episodes.result(record, run.manifest.gates)
    lines = _wrapped([f"{who}, {record.cell} seed {record.seed}, repeat {record.repeat}: {result}"], most=2)
    for breach in record.breaches[:1]:
        lines += _wrapped([sentence(str(breach))], most=4) + _quoted("it was asked:", breach.prompt, LINES_FOR_A_TEXT)
    if record.outcome == "error":
        return lines + _quoted("it has no score, because", record.reason or "", MOST_LINES - 4)
    causes = causes_in_episode(record) or ["nothing in its play was far from the best"]
    own_gates = [gate for gate in run.manifest.gates if gate.model == record.model]
    subjects = record.cell, name_of_test((record.cell, record.seed))
    regressions = [(gate, c) for gate in own_gates for c in gate.regressions if c.subject in subjects]
    is_told = record.breaches or (record.met_thresholds and any(c.level == "episode" for _, c in regressions))
    payoff = f"; mean payoff {text}" if (text := payoff_text([record])) else ""
    lines += _wrapped([sentence(f"{(not is_told and record.reason) or episodes.standing(record)}{payoff}")], most=3)
    lines += _wrapped(map(sentence, causes), most=6)
    of_cell = [other for other in run.records if other.case[:2] == record.case[:2]]
    for results in by_level(of_cell):
        scores = ", ".join(f"{level.level}: {level.score:.2f}" for level in results.levels)
        lines += _wrapped([f"Over all seeds it {results.summary}. Score by level: {scores}."], most=4)
    lines += _wrapped([*(f"Against {g.baseline}, {c}." for g, c in regressions), *episodes.remarks(record)], most=6)
    for table in episodes.tables(record, episodes.ON_A_SCREEN).values():
        lines += ["", *table_lines(table)]
    for answer in telling_answers(record)[:1]:
        asked = telling_question(*answer)
        lines += [] if record.breaches else ["", *_quoted(f"{asked.place}:", asked.prompt, LINES_FOR_A_TEXT + 2)]

    show = episodes.command("show", str(run.path), record, len(run.manifest.models))
    ending = ["", printable(f"every prompt and reply: {show}")]
    for exhibit in record.exhibits[:1]:
        room = min(LINES_FOR_A_TEXT, (MOST_LINES - len(lines) - len(ending) - 1) // (1 + bool(exhibit.reasoning)))
        title = f"{episodes.heading(record, exhibit)}; {exhibit.why}:"
        lines += ["", *_quoted(title, exhibit.reply or "(empty)", room)]
        lines += _quoted("its reasoning:", exhibit.reasoning, room) if exhibit.reasoning else []
    return lines[: MOST_LINES - len(ending)] + ending


def _wrapped(paragraphs: Iterable[str], indent: str = "", most: int | None = None) -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, subsequent_indent=indent, break_on_hyphens=False)
    lines = [line for text in paragraphs for line in wrapper.wrap(printable(text))]
    if most is None or len(lines) <= most:
        return lines
    return [*lines[: most - 1], f"{lines[most - 1][: WIDTH - 4].rpartition(' ')[0]} ..."]


def _quoted(title: str, text: str, most_lines: int) -> list[str]:
    """Its middle is left out if need be, since an answer comes last."""
    body, room = _wrapped(text.splitlines()), max(3, most_lines - 1)
    if len(body) > room:
        body = [*body[: (room - 1) // 2], "...", *body[-(room // 2) :]]
    return [printable(title), *(f"  | {line}" for line in body)]
