"""What a run was made with, for people and for the report. The database is the record; this is its copy."""

from typing import Any

import msgspec

from shijin.files import replacing
from shijin.records import Rater
from shijin.store.folder import FORMAT
from shijin.store.tables import Store


def _describe_rater(rater: Rater, served_by: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": rater.name,
        **msgspec.structs.asdict(rater.source),
        "rubric": rater.rubric_name,
        "rubric_hashes": rater.versions,
        "served_by": served_by.get(rater.name, []),
    }


def manifest(store: Store) -> dict[str, Any]:
    models = {
        name: {"name": name, "spec": source.spec, "url": source.url, "settings": source.settings}
        | {"served_by": {}, "input_tokens": 0, "output_tokens": 0}
        for name, source in store.models().items()
    }
    for name, served_by, replies, input_tokens, output_tokens in store.usage():
        model: dict[str, Any] = models[name]
        if served_by:
            model["served_by"][served_by] = replies
        model["input_tokens"] += input_tokens
        model["output_tokens"] += output_tokens
    judges = store.facts("judge_served_by")
    raters = store.raters().values()
    detectors = store.facts("detector")
    present = {*models, *detectors, *(rater.name for rater in raters)}
    return {
        "format": FORMAT,
        "versions": list(store.facts("versions").values()),
        "analysis": store.facts("analysis"),
        "suites": list({suite["sha256"]: suite for suite in store.facts("suite").values()}.values()),
        "forms": store.facts("form"),
        "imports": list(store.facts("import").values()),
        "models": list(models.values()),
        "raters": [_describe_rater(rater, judges) for rater in raters],
        "superseded_raters": [_describe_rater(rater, {}) for rater in store.raters(current=False).values()],
        "warnings": [warning for warning, name in store.facts("warning").items() if name in present],
    } | ({"audit": store.facts("audit"), "detectors": list(detectors.values())} if store.is_audit else {})


def write_manifest(store: Store) -> None:
    with replacing(store.folder / "manifest.json") as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(manifest(store))) + b"\n")
