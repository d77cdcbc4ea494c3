"""`pytest-econ report`: one run's reports again, or several runs' as one, with the verdict that one run would have."""

import contextlib
import tempfile
from collections.abc import Sequence
from pathlib import Path

from llm_economist.calls.journal import renumbered
from llm_economist.errors import SetupError
from llm_economist.text import for_terminal
from pytest_econ.analysis.merge import Merged, merge
from pytest_econ.analysis.summary import summarize
from pytest_econ.analysis.verdict import FAILED, PASSED, judge_all, status_of, unfinished
from pytest_econ.commands.stored_run import StoredRun, report_of
from pytest_econ.config.options import RUNS_FOLDER
from pytest_econ.reports.terminal import summary_lines
from pytest_econ.reports.writer import write_reports
from pytest_econ.store.baseline import read_baseline
from pytest_econ.store.claims import claimed_folder
from pytest_econ.store.files import writing
from pytest_econ.store.folder import RunFolder, journal_name
from pytest_econ.store.manifest import BaselineInForce, Manifest, new_id
from pytest_econ.store.upgrade import uncopied_baselines


def report(runs: Sequence[StoredRun], out: Path | None, check: bool, is_verbose: bool) -> int:
    merged = merge([(run.manifest, run.records) for run in runs], lambda place, record: runs[place].replies(record))
    manifest, records = merged.manifest, merged.records
    if check and (len(runs) > 1 or not manifest.gates):
        for model, path, about in uncopied_baselines(manifest.model_dump(), runs[0].path):
            manifest.baselines[model] = BaselineInForce(**about, content=read_baseline(path))
    if len(runs) > 1 or not manifest.gates:  # one run that has ended keeps its own verdict
        kept = [gate for gate in manifest.gates if gate.model not in manifest.baselines]
        manifest.gates = judge_all(manifest, records) + kept
    ended = {c for run in runs for c in {*run.manifest.cases} - {*unfinished(run.manifest, run.records)}}
    missing = [case for case in manifest.cases if case not in ended]
    unplayed = manifest.deselected if check else []
    status = (
        status_of(records, manifest.gates, bool(missing), pytests=FAILED if unplayed else PASSED) if check else None
    )
    folder = RunFolder(out or (runs[0].path if len(runs) == 1 else Path(RUNS_FOLDER, new_id("-merged"))))
    is_the_runs_own = len(runs) == 1 and folder.path.exists() and folder.path.samefile(runs[0].path)
    with claimed_folder(folder, lambda found: None if is_the_runs_own else _holds_another_run(found, manifest)):
        if is_the_runs_own:
            manifest.merged_from = runs[0].manifest.merged_from
        else:
            _write_as_run(merged, runs, folder)
        built = report_of(folder.path, manifest, records, missing)
        built.run.exit_status, built.run.played_by_nobody = status, list(map(str, unplayed))
        # A run's own JSON report knows more than its records do, such as the tests and the exit status.
        keeps_json = not manifest.merged_from and (folder.path / "report.json").exists()
        write_reports(built, folder.path, None if keeps_json else folder.path / "report.json")
    lines = summary_lines(built, is_verbose)
    if check:
        lines.append(f"check: {'failed' if status else 'passed'}")
    print("\n".join(map(for_terminal, lines)))
    return status or 0


def _holds_another_run(folder: RunFolder, merged: Manifest) -> str | None:
    """An earlier merge may be written again only if this one has all that it had."""
    if not folder.is_run:
        return "holds journals of another run; choose another --out" if folder.has_journals() else None
    parts = folder.read_manifest().merged_from
    return None if parts and set(parts) <= set(merged.merged_from) else "holds another run; choose another --out"


def _write_as_run(merged: Merged, runs: Sequence[StoredRun], folder: RunFolder) -> None:
    """It gets copies of the journals, so that it opens without the shards. The folder may be one of them."""
    with writing(folder.path), tempfile.TemporaryDirectory(dir=folder.path) as draft:
        Path(draft, "journal").mkdir()
        for record, (place, repeat) in zip(merged.records, merged.origins, strict=True):
            with contextlib.suppress(SetupError):  # a replay whose journals are gone still has its scores
                source = runs[place].journals.path / journal_name(*record.case, repeat)
                if source.exists():
                    lines = renumbered(source.read_bytes(), record.repeat)
                    RunFolder(Path(draft)).append(journal_name(*record.place), lines)
        for journal in Path(draft).glob("journal/*/*"):
            (target := folder.path / journal.relative_to(draft)).parent.mkdir(parents=True, exist_ok=True)
            journal.replace(target)
    merged.manifest.replay_of = None
    folder.write_records(merged.records, merged.manifest)
    folder.write_summary(merged.manifest, summarize(merged.manifest, merged.records))
