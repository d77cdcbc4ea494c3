"""One report from the folders of one or more runs or shards."""

from collections.abc import Sequence

from llm_economist.errors import SetupError
from llm_economist.players.calls import Usage
from llm_economist.players.models import Model
from pytest_econ.folder import Manifest, RunFolder
from pytest_econ.records import Record, grouped
from pytest_econ.reports.report import Report, RunFacts, build_report


def merged_report(folders: Sequence[RunFolder]) -> Report:
    """An episode that several runs played gains repeats. A copy or a replay of a run adds nothing."""
    manifests = [folder.read_manifest() for folder in folders]
    found: dict[tuple[object, ...], Record] = {}
    for folder, manifest in zip(folders, manifests, strict=True):
        for record in folder.read_records():
            if record.outcome != "error" or (manifest.id, record.place) not in found:
                found[manifest.id, record.place] = record
    merged = _merge_manifests(manifests)
    records = _renumbered(list(found.values()), merged)
    played = {record.place[:3] for record in records}
    checks = {(manifest.id, name): c.usage for manifest in manifests for name, c in manifest.checks.items()}
    usages = [*checks.values(), *(record.usage for record in records)]
    facts = RunFacts(
        mode="report",
        usage=sum(usages, Usage()),
        known_cost_usd=sum(usage.cost_usd or 0 for usage in usages),
        missing=[str(case) for case in merged.cases if case not in played],
    )
    return build_report(merged, records, facts)


def _renumbered(records: list[Record], manifest: Manifest) -> list[Record]:
    models, cells = [model.name for model in manifest.models], list(manifest.cells)
    cases = grouped(records, lambda record: (models.index(record.model), cells.index(record.cell), record.seed))
    return [
        record.model_copy(update={"repeat": repeat})
        for case in sorted(cases)
        for repeat, record in enumerate(cases[case])
    ]


def _merge_manifests(manifests: Sequence[Manifest]) -> Manifest:
    merged = manifests[0].model_copy(deep=True)
    for other in manifests[1:]:
        for name, cell in other.cells.items():
            if merged.cells.setdefault(name, cell) != cell:
                raise SetupError(f"run {other.id} played {name} with other sizes or rules, so it cannot be merged")
        for model in other.models:
            twin = next((known for known in merged.models if known.name == model.name), None)
            if twin is None:
                merged.models.append(model)
            elif _identity(twin) != _identity(model):
                raise SetupError(f"run {other.id} has another model or sampling under the name {model.name}")
        merged.checks |= other.checks
        merged.cases = sorted({*merged.cases, *other.cases})
        merged.gates += [gate for gate in other.gates if gate not in merged.gates]
    merged.id = ", ".join(dict.fromkeys(manifest.id for manifest in manifests))
    return merged


def _identity(model: Model) -> object:
    return model.model, model.parameters(), model.extra_body
