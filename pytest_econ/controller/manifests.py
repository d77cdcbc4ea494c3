"""Makes a run's manifest, new or continued, and refuses a run that could not be judged."""

import functools
import platform
import re
import subprocess
from collections import Counter
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from llm_economist.errors import SetupError
from llm_economist.files import relative
from llm_economist.problems.cells import has_source
from llm_economist.problems.draws import give_draws
from pytest_econ.analysis.verdict import gates_of
from pytest_econ.config.resolve import stored_choices
from pytest_econ.config.settings import Settings
from pytest_econ.controller.baselines import baselines_in_force
from pytest_econ.exchange.messages import Plan
from pytest_econ.store.conditions import Use, differences, of_cells, of_draws, require_unchanged
from pytest_econ.store.folder import RunFolder
from pytest_econ.store.manifest import Checkout, Manifest, new_id

GIT_SECONDS = 5
_PACKAGES = ("pytest-econ", "pytest", "numpy", "scipy", "aiohttp", "openai")


def manifest_for(settings: Settings, plan: Plan, earlier: Manifest | None, folder: RunFolder) -> Manifest:
    """A resume's holds the whole run, and a replay's only what it plays."""
    manifest = earlier.model_copy(deep=True) if earlier else _blank(settings, folder)
    if settings.mode == "replay":
        manifest.cases, manifest.shared = [], {}
    _add_draws(manifest, plan, is_replay=settings.mode == "replay")
    order = {cell: place for place, cell in enumerate(settings.options.cells)}
    for case in sorted(
        plan.cases, key=lambda case: order.get(case.sweep.cell if case.sweep else case.cell.name, len(order))
    ):
        if manifest.cells.setdefault(case.cell.name, case.cell) != case.cell:
            raise SetupError(f"the cell {case.cell.name} differs from another test's cell of that name; rename it")
    give_draws(manifest.cells.values(), manifest.drills)
    manifest.choices = stored_choices(settings)
    manifest.failure_cost = settings.failure_cost
    manifest.models = [model.public() for model in settings.models]
    manifest.cases = sorted({*manifest.cases, *(case.key for case in plan.cases)})
    tests_of = Counter(plan.tests.values())
    for test, case in plan.tests.items():
        if tests_of[case] > 1 and case.key not in manifest.shared.setdefault(plan.names[test], []):
            manifest.shared[plan.names[test]].append(case.key)
    manifest.uses_packaged_suite = plan.uses_packaged_suite or bool(manifest.uses_packaged_suite)
    manifest.collected_cells = plan.collected_cells
    manifest.has_marked_seeds = plan.has_marked_seeds
    manifest.deselected = sorted({*manifest.deselected, *plan.left_to_other_shards} - {*manifest.cases})
    manifest.gates, manifest.reported, manifest.summary = [], [], None
    manifest.baselines = baselines_in_force(settings, manifest, earlier)
    if settings.options.replay:
        manifest.replay_of = relative(settings.options.replay, settings.root)
    _refuse_unchecked_tests(settings, manifest, plan)
    return manifest


def _add_draws(manifest: Manifest, plan: Plan, is_replay: bool) -> None:
    """An edited game is no reason to stop. Each reply is used only up to the first move that differs."""
    games = {c.cell.code_name for c in plan.cases if has_source(c.cell) and c.cell.is_mended_in_a_resume}
    was, now = manifest.conditions(), of_cells(case.cell for case in plan.cases)
    for name, by_seed in plan.drills.items():
        drawn = of_draws(name, by_seed, plan.drill_samples.get(name))
        stored = manifest.drills.setdefault(name, {})
        if name not in games:
            now |= drawn
        elif differences(was, drawn, Use.RESUME):
            for seed in stored.keys() - by_seed.keys():
                stored[seed] = [match.model_copy(update={"digest": "outdated"}) for match in stored[seed]]
        stored |= by_seed
    require_unchanged(was, now, is_replay)
    manifest.drill_samples |= plan.drill_samples
    manifest.sample_identities |= plan.sample_identities


def _refuse_unchecked_tests(settings: Settings, manifest: Manifest, plan: Plan) -> None:
    """Refuse a run in which some test could not fail."""
    options, gates = settings.options, gates_of(manifest)
    for case in plan.without_lift:
        has_baseline = case.model in gates and gates[case.model].covers(case.cell, case.seed)
        has_another_check = has_baseline or options.update_baseline or options.min_score is not None
        if options.min_lift is not None or not has_another_check:
            raise SetupError(
                f"at this size, random play does as well as the oracle in {case.cell}, so it has no lift to check; "
                "play it at a larger size, or add --econ-min-score, a baseline or --econ-min-lift=none"
            )


def _blank(settings: Settings, folder: RunFolder) -> Manifest:
    versions = {"python": platform.python_version(), **{name: _version(name) for name in _PACKAGES}}
    started = datetime.now(UTC).isoformat(timespec="seconds")
    name = new_id() if settings.options.dir else folder.path.name
    return Manifest(id=name, started=started, versions=versions, git=_checkout(settings.root))


def _checkout(root: Path) -> Checkout | None:
    """Returns None outside a repository, before its first commit, and without git."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        status = subprocess.run(command, cwd=root, capture_output=True, check=True, timeout=GIT_SECONDS).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    commit = re.search(rb"^# branch.oid (\w+)$", status, re.MULTILINE)
    is_dirty = any(not line.startswith(b"#") for line in status.splitlines())
    return Checkout(commit=commit[1].decode(), dirty=is_dirty) if commit else None


@functools.cache
def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
