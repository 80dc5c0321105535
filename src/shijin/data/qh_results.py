"""The reply files and score files that QH-Bench's own scripts write."""

import codecs
import hashlib
import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from shijin.data.cases import settle_ids
from shijin.data.formats import cell_text
from shijin.data.qh_bench import (
    MULTI_ID,
    PAPER,
    Json,
    item_row,
    listed_turns,
    official_case,
    own_rubric,
    read_document,
    text_at,
)
from shijin.data.replies import ImportedFile, ImportedRow
from shijin.data.table import Row
from shijin.files import read_bytes
from shijin.records import Reply, Track
from shijin.text.reasoning import OPENER_IN_TEMPLATE, as_cut_while_reasoning, read_reply

log = logging.getLogger("shijin")

_RECORD_START = re.compile(rb'(?=\{"record_type")')


def _part(document: Json, key: str) -> Json:
    return document[key] if isinstance(document.get(key), dict) else {}


def _imported(
    path: Path, items: list[ImportedRow], sha256: str, metadata: Json, expected: object
) -> ImportedFile:
    """Both kinds of file carry the settings of the run, the data set's rubric, and how many items it had."""
    standard = _part(metadata, "dataset_metadata").get("评分标准")
    settings = {
        key.replace("max_new_", "max_"): value for key, value in _part(metadata, "generation").items()
    }
    is_short = isinstance(expected, int) and expected > len(items)
    warning = (
        f"{path.name} holds {len(items)} of its {expected} items, and does not say which are missing."
        if is_short
        else ""
    )
    return ImportedFile(
        items, sha256, PAPER, own_rubric(path, standard) if standard else None, settings, warning
    )


def read_scores(path: Path, encoding: str | None) -> ImportedFile | None:
    if not (found := read_document(path, encoding, "task", "source_metadata", "items")):
        return None
    document, sha256 = found
    track: Track = "multi" if text_at(document, "task") == "multi" else "single"
    shared = {
        "model": text_at(_part(document, "source_metadata"), "model_preset"),
        "rater": text_at(_part(document, "judge"), "model"),
    }
    rows = [
        item_row(f"{path}, item {number}", item, "sample_id")
        for number, item in enumerate(document["items"], 1)
    ]
    for row, item in zip(rows, document["items"], strict=True):
        row.fields.update(shared, label=text_at(item, "score"))
    cases = settle_ids(rows, [official_case(row, track, "", [], {}) for row in rows], [None] * len(rows))
    items = [ImportedRow(row, case, 0, (Reply("no_text"),)) for row, case in zip(rows, cases, strict=True)]
    return _imported(
        path, items, sha256, _part(document, "source_metadata"), document.get("source_sample_count")
    )


def _records(path: Path, data: bytes) -> Iterator[tuple[str, Any]]:
    """A kill leaves half a record, at the file's end or with the resumed run's first one joined to it."""
    for number, line in enumerate(data.split(b"\n"), 1):
        for piece in filter(bytes.strip, _RECORD_START.split(line.removeprefix(codecs.BOM_UTF8))):
            try:
                record = json.loads(piece)
            except ValueError, RecursionError:
                log.warning("%s, line %d: a record is half written, and is left out.", path, number)
            else:
                yield f"{path}, line {number}", record


def _answered(row: Row, record: Json) -> ImportedRow:
    failure = text_at(record, "error") or (
        "failed" if text_at(record, "status") in ("error", "failed") else ""
    )
    background = text_at(record, "background")
    if "turns" in record or "mechanism_id" in record or MULTI_ID.fullmatch(row.value("id")):
        turns = listed_turns(row, record.get("turns") or [])
        prompts, outputs = (
            [text_at(turn, "user_input") for turn in turns],
            [turn.get("assistant_output") for turn in turns],
        )
        case = official_case(
            row, "multi", background, prompts, {"mechanism": text_at(record, "mechanism_id")}
        )
    else:
        tags = {"domain_name": "category_l1", "subdomain": "category_l2", "scenario": "scenario"}
        prompts, outputs = list(filter(None, [text_at(record, "user_input")])), [record.get("output")]
        case = official_case(
            row, "single", background, prompts, {tag: text_at(record, key) for tag, key in tags.items()}
        )
    replies = [read_reply(cell_text(output)) for output in outputs if not failure or output]
    return ImportedRow(
        row, case, 0, (*replies, Reply("error", detail=failure[:400])) if failure else tuple(replies)
    )


def _without_cut_reasoning(items: list[ImportedRow]) -> list[ImportedRow]:
    """These files do not say which replies were cut. Where most have a lone closing tag, the rest were."""
    replies = [reply for item in items for reply in item.replies if reply.status == "complete"]
    if 2 * sum(reply.detail == OPENER_IN_TEMPLATE for reply in replies) <= len(replies):
        return items

    def reread(reply: Reply) -> Reply:
        cut = as_cut_while_reasoning(replace(reply, status="truncated"))
        return cut if reply.status == "complete" and cut.status == "no_answer" else reply

    return [replace(item, replies=tuple(map(reread, item.replies))) for item in items]


def read_outputs(path: Path) -> ImportedFile | None:
    if path.suffix.lower() != ".jsonl":
        return None
    data = read_bytes(path)
    if not re.search(rb'"record_type"\s*:\s*"metadata"', data.lstrip().partition(b"\n")[0]):
        return None
    metadata, latest = dict[str, Any](), dict[str, ImportedRow]()
    for place, record in _records(path, data):
        row = item_row(place, record, "sample_id")
        if record.get("record_type") == "metadata":
            metadata = record
            continue
        row.fields["model"] = text_at(metadata, "model_preset")
        item = _answered(row, record)
        # After a resume an id comes again. The last answer counts, unless it is a failure.
        if item.case.id not in latest or not (item.replies and item.replies[-1].status == "error"):
            latest[item.case.id] = item
    items = _without_cut_reasoning(list(latest.values()))
    return _imported(path, items, hashlib.sha256(data).hexdigest(), metadata, metadata.get("sample_count"))
