"""Brings what an earlier release stored to today's format, as it is loaded.

Other code sees today's format alone, though it allows for figures that an earlier release did not record.

Baselines: version 2 added `files`, `situations` and the wording's number. Version 3 added `identity`, and in an entry
`parts`, `play`, `usage`, `recorded_with` and `digests`. Version 4 added `failed`, and each entry's `kind`.

run.json: version 2 added `baselines`, `shared` and models' files. Version 3 added `git`, `drills` and `merged_from`.
Version 4 gave each cell its `kind` and each comparison its `cell`, and took the tax game's fields out of a drill.

Records have kept version 1, since they only gained keys. One from before version 4 has a cell with no `kind`.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from llm_economist.calls.model import OPENAI_KEY_ENV, TOKEN_LIMITS
from llm_economist.calls.prices import NOMINAL_PRICE, Price
from llm_economist.errors import SetupError
from llm_economist.secrets import public_json
from llm_economist.tax.mistakes import descriptions
from llm_economist.tax.results import PARTS
from llm_economist.text import digest

Json = dict[str, Any]

_KINDS_OF_WORKER = ("rational", "fixed", "persona", "hidden_cost", "responsive")


def upgraded_baseline(baseline: Json) -> Json:
    entries = list(map(_without_nulls, baseline["entries"]))  # a copy in run.json had every kind's keys
    if (version := baseline.get("schema_version", 3)) >= 4:
        return baseline | {"entries": entries}
    entries = list(map(_upgraded_entry, entries))
    upgraded = baseline | {"entries": entries, "failed": _holes(entries), "schema_version": 4}
    if baseline.get("identity"):
        upgraded["identity"] = {key: public_json(value) for key, value in baseline["identity"].items()}
    if version == 1:
        upgraded["entries"] = [
            entry | {"prompts": entry["prompts"] and entry["prompts"] | {"wording": 1}} for entry in entries
        ]
    return upgraded


def _upgraded_entry(entry: Json) -> Json:
    economy, prompts = entry["economy"], dict(entry["prompts"])
    if isinstance(prompts.get("wording"), str) and len(prompts["wording"]) == 12:  # a digest of wording 1
        prompts["wording"] = 1
    if "own_drill" not in economy:
        cell = _upgraded_cell(economy)
        economy = {key: value for key, value in cell.items() if key != "kind"}
    if is_drill := "own_drill" in economy or "drill" in economy:
        prompts.pop("history_len", None)
    if entry.get("play"):
        entry["play"] = list(map(_without_nulls, entry["play"]))
    return entry | {"kind": "drill" if is_drill else "tax", "economy": economy, "prompts": prompts}


def _without_nulls(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def _holes(entries: list[Json]) -> list[Json]:
    """The tests that failed were not listed, so a seed that one cell lacks is taken for one of them."""
    seeds = sorted({entry["seed"] for entry in entries})
    by_cell: dict[str, list[Json]] = {}
    for entry in entries:
        by_cell.setdefault(json.dumps([entry["cell"], entry["economy"]]), []).append(entry)
    return [
        {key: own[0].get(key) for key in ("kind", "cell", "economy", "sweep")} | {"seed": seed}
        for own in by_cell.values()
        for seed in seeds
        if all(entry["seed"] != seed for entry in own)
    ]


def upgraded_manifest(manifest: Json, tests_in_records: Callable[[], set[str]]) -> Json:
    for baseline in manifest.get("baselines", {}).values():
        baseline["content"] = upgraded_baseline(baseline["content"])
    if manifest["schema_version"] >= 4:
        return manifest
    for comparison in (one for gate in manifest.get("gates", ()) for one in gate["comparisons"]):
        if comparison["level"] != "suite":
            comparison["cell"] = comparison["subject"].partition(" ")[0]
    for model in manifest.get("models", ()):
        _keep_users_limit(model, manifest.get("checks", {}))
    if manifest.get("uses_packaged_suite") is None:
        manifest = manifest | {"uses_packaged_suite": tests_in_records() <= {"", "test_cells.py::test_cell"}}
    return manifest | {
        "models": [_upgraded_model(model) for model in manifest.get("models", ())],
        "cells": {name: _upgraded_cell(cell) for name, cell in manifest.get("cells", {}).items()},
        "has_every_baseline": manifest["schema_version"] > 1,
    }


def _keep_users_limit(model: Json, checks: Json) -> None:
    """A check of 0.2 holds the default limit on tokens even where `extra_body` sets one."""
    sent = checks.get(model["name"], {}).get("parameters", {})
    for limit in filter(None, map(model.get("extra_body", {}).get, TOKEN_LIMITS)):
        sent |= {name: limit for name in TOKEN_LIMITS if name in sent}
    for member in model.get("members", {}).values():
        _keep_users_limit(member, checks)


def _upgraded_model(model: Json) -> Json:
    """Two defaults were stored as if the user had given them: OpenAI's key, and a base price."""
    model = model | {"members": {role: _upgraded_model(one) for role, one in model.get("members", {}).items()}}
    if model.get("api_key_env") == OPENAI_KEY_ENV:
        model |= {"api_key_env": None, "may_have_named_key": True}
    multiplier, price = model.get("multiplier"), model.get("price")
    if multiplier is not None and price and Price.model_validate(price) == NOMINAL_PRICE.times(multiplier):
        model["price"] = None
    return model


def uncopied_baselines(manifest: Json, folder: Path) -> Iterator[tuple[str, Path, Json]]:
    """Version 1 names its baselines from the project's root, but holds no copy of them.

    This yields each such model, its baseline's file, and the other fields of its `BaselineInForce`.
    """
    names, choices = {gate["model"]: gate["baseline"] for gate in manifest["gates"]}, manifest["choices"]
    if strict := choices.get("update_baseline") is None and choices.get("baseline"):
        names = {model: strict for model, _, _ in manifest["cases"]}
    for model in names.keys() - manifest["baselines"].keys():
        paths = (root / names[model] for root in [Path(), *folder.resolve().parents])
        if (path := next(filter(Path.is_file, paths), None)) is None:
            raise SetupError(f"--check needs the baseline {names[model]}; run it in the project's root")
        yield model, path, {"name": names[model], "is_strict": bool(strict)}


def are_same_digests(stored: Sequence[str], now: Sequence[str]) -> bool:
    """Version 3 stored only the start of today's digest, which leaves out how a problem is scored."""
    return len(stored) == len(now) and all(a.startswith(b) or b.startswith(a) for a, b in zip(stored, now, strict=True))


def upgraded_record(record: Json) -> Json:
    if "kind" in record["rules"]:
        return record
    record = record | {"rules": _upgraded_cell(record["rules"])}
    situations, seats = record.get("situations") or [], record.get("seats") or []
    for situation in situations:
        situation["identity"] = digest(json.dumps([situation["prompt"], situation["best"]]))
        if not situation.get("kind") and not isinstance(situation["best"], bool | str):
            situation["kind"] = "schedule" if isinstance(situation["best"], list) else "hours"
    if record.get("scores") and not record.get("parts"):
        record["parts"] = {name: record["scores"][name] for name in PARTS}
    if not record.get("mistakes"):
        named = {situation["mistake"] for situation in situations}
        record["mistakes"] = descriptions(named.union(*(seat.get("mistakes", ()) for seat in seats)))
    if record.get("swf") is None and record.get("raw"):
        record["swf"] = record["raw"].get("swf")
    if (
        record["outcome"] == "error"
        and not record.get("fault")
        and (record.get("reason") or "").startswith("stopped: ")
    ):
        record["fault"] = "Stopped"
    return record


def _upgraded_cell(cell: Json) -> Json:
    """0.2.0 took a kind of worker, or "", for a drill, and played an episode."""
    drill, source = cell.get("drill"), cell.get("own_drill")
    if source or drill not in (None, "", *_KINDS_OF_WORKER):
        kept = {key: cell[key] for key in ("name", "prompt_algo", "drill") if key in cell}
        return kept | {"kind": "drill"} | ({"source": source} if source else {})
    fields = {key: value for key, value in cell.items() if key not in ("drill", "own_drill")}
    if drill in _KINDS_OF_WORKER[2:]:
        fields["workers"] = drill
    return {"kind": "tax", **fields}
