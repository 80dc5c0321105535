"""Add replies and labels made elsewhere to a run, without overwriting anything in it."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import asdict, replace

from shijin.data import ImportedFile, ImportedRow, read_replies
from shijin.data.replies import read_reply_table
from shijin.errors import InputError, some
from shijin.judges import read_label, read_turn
from shijin.options import ImportOptions
from shijin.presets import preset
from shijin.records import UNFINISHED, Case, Rater, Reply, Source, Transcript, Verdict
from shijin.runner.raters import Rubrics, keep_rubrics, new_rater, register_rater, rubrics_of
from shijin.runner.register import note_command
from shijin.runner.sheets import import_sheet
from shijin.store import Entry, Store

log = logging.getLogger("shijin")

Identity = tuple[str, str, int]


def _words(texts: Sequence[str]) -> list[str]:
    """What is left to compare after a spreadsheet has had its way with line ends."""
    return " ".join(texts).split()


def _merged(stored: Case, item: ImportedRow) -> Case:
    """The stored case, with whatever it lacks filled in from the row."""
    case = item.case
    # The record of a dialogue that failed may stop short of the script.
    shared = min(len(stored.turns), len(case.turns)) if stored.track == case.track == "multi" else None
    if stored.turns and case.turns and _words(stored.turns[:shared]) != _words(case.turns[:shared]):
        raise item.row.error(f"the id {case.id!r} already stands for another prompt.")
    fixed = ("system", "background", "joiner") if stored.turns else ()  # These are what was sent.
    gaps = {
        name: value for name, value in asdict(case).items() if not getattr(stored, name) and name not in fixed
    }
    track = "multi" if case.track == "multi" and not fixed else stored.track
    tags = stored.tags | case.tags if case.turns and not stored.turns else case.tags | stored.tags
    return replace(
        stored, **gaps | {"tags": tags, "track": track, "turns": max(stored.turns, case.turns, key=len)}
    )


class Importer:
    def __init__(self, store: Store, rubrics: Rubrics, options: ImportOptions) -> None:
        self._store, self._rubrics, self._options = store, rubrics, options
        self._source = Source(
            human=options.get("human", False), random_sample=options.get("random_sample", False)
        )
        self._raters: dict[tuple[str, str], tuple[int, Rater, dict[str, str], dict[int, Verdict]]] = {}

    def _model_for_all(self, path: Path, items: Sequence[ImportedRow]) -> str:
        """The model of the rows that name none."""
        if model := self._options.get("model"):
            if len(named := sorted({item.row.value("model") for item in items} - {""})) > 1:
                raise InputError(
                    f"{path}: it has several models ({some(named)}), so --model cannot name them all."
                )
            return model
        nameless = [item for item in items if not item.row.value("model")]
        if 0 < len(nameless) < len(items):
            raise nameless[0].row.error("the model is empty, though other rows name one.")
        models, ids = list(self._store.models()), self._store.cases().keys()
        if not nameless or not any(item.case.id in ids for item in items):
            has_text = any(item.has_text for item in items)
            return models[0] if len(models) == 1 and not has_text else path.stem
        if any(item.has_text for item in items):
            # Replies that are already stored, sent back with labels, belong to the model that gave them.
            entries = self._entries()
            return next((model for model in models if self._gave(model, items, entries)), path.stem)
        if len(models) > 1:
            raise InputError(
                f"{path}: no model column, and the run has several ({some(models)}). Name one with --model."
            )
        return models[0]

    def _gave(self, model: str, items: Sequence[ImportedRow], entries: dict[Identity, Entry]) -> bool:
        known = [(entries.get((item.case.id, model, item.repeat)), item) for item in items]
        return all(entry and self._has_replies(entry, item.replies) for entry, item in known)

    def _entries(self) -> dict[Identity, Entry]:
        return {(entry.case.id, entry.model, entry.repeat): entry for entry in self._store.entries()}

    def _has_replies(self, entry: Entry, replies: Sequence[Reply]) -> bool:
        stored = self._store.transcript(entry).replies
        # A table may hold only the last reply of a dialogue.
        pairs = zip(reversed(stored), reversed(replies), strict=False)
        return all(new.status == "no_text" or _words([old.text]) == _words([new.text]) for old, new in pairs)

    def _refuse_mistyped(
        self, item: ImportedRow, model: str, models: Collection[str], has_text: bool
    ) -> None:
        """Scores of a further model are welcome, but people label the replies that the run has."""
        is_namesake = model.casefold() in map(str.casefold, models)
        if is_namesake or (has_text and self._source.human):
            raise item.row.error(f"the run has no model {model[:40]!r}. Its models: {some([*models])}.")

    def _add_transcripts(self, items: Sequence[ImportedRow], identities: Sequence[Identity]) -> None:
        store, entries = self._store, self._entries()
        cases, models = store.cases(), store.models()
        with_text = {
            (entry.model, entry.case.track) for entry in entries.values() if entry.status != "no_text"
        }
        unknown = [
            item
            for item, identity in zip(items, identities, strict=True)
            if identity not in entries
            and (identity[1], item.case.track) in with_text
            and not (item.has_text and models[identity[1]].imported)
        ]
        first_labels: dict[str, ImportedRow] = {}
        for item, (_, model, _) in zip(items, identities, strict=True):
            if model not in models and not item.has_text:
                first_labels.setdefault(model, item)
        for model, item in first_labels.items():
            self._refuse_mistyped(item, model, models, bool(with_text))
        if unknown:
            listed = some([f"{item.case.id!r} ({item.row.place.rpartition(', ')[2]})" for item in unknown])
            raise unknown[0].row.error(
                f"the run has no reply by this model to {listed}. For another model's replies, use --model."
            )
        merged: dict[str, Case] = {}
        for item in items:
            known = merged.get(item.case.id) or cases.get(item.case.id, item.case)
            merged[known.id] = known if known == item.case else _merged(known, item)
        store.save_cases(merged.values())
        for model in dict.fromkeys(model for _, model, _ in identities if model not in models):
            store.save_model(model, Source())
        store.add_transcripts(identities)

    def _add_replies(self, entry: Entry, item: ImportedRow, is_imported: bool) -> Entry:
        is_open = entry.status in (*UNFINISHED, "no_text")
        if is_imported and is_open and (item.has_text or entry.status == "pending"):
            # A row without the prompts holds the reply to the last of them.
            earlier = (Reply("no_text"),) * (0 if item.case.turns else max(len(entry.case.turns) - 1, 0))
            for turn, reply in enumerate(replies := (*earlier, *item.replies)):
                self._store.save_reply(entry.key, turn, reply)
            if len(replies) < len(entry.case.turns) or not replies:  # Later turns may be stored already.
                replies = self._store.transcript(entry).replies
            return replace(entry, status=Transcript(entry.case, entry.model, replies=replies).status)
        if item.has_text and not self._has_replies(entry, item.replies):
            raise item.row.error(
                f"the run has a different reply by {entry.model} to {entry.case.id!r}. For another "
                "model's replies, use --model."
            )
        return entry

    def _add_label(self, entry: Entry, item: ImportedRow, entries: Sequence[Entry]) -> None:
        name = (
            self._options.get("rater")
            or item.row.value("rater")
            or ("human" if self._source.human else "imported")
        )
        dimension = item.row.value("dimension")
        if (name, dimension) not in self._raters:
            key, rater = register_rater(self._store, new_rater(name, self._source, self._rubrics))
            verdicts = self._store.verdicts(key, rater, entries, dimension)
            self._raters[name, dimension] = key, rater, rater.versions, verdicts
        key, rater, versions, verdicts = self._raters[name, dimension]
        rubric, written = rater.rubrics[entry.case.kind], item.row.value("label")
        if dimension not in (rubric.dimensions or [""]):
            raise item.row.error(
                f"the dimension is {dimension[:40]!r}, and the rubric {rubric.name} has "
                f"{', '.join(rubric.dimensions) or 'none'}."
            )
        label = read_label(rubric, written)
        if label is None:
            raise item.row.error(
                f"{written[:40]!r}, for {entry.case.id!r}, is not a label of the rubric {rubric.name} "
                f"({', '.join(rubric.labels)})."
            )
        if entry.status in UNFINISHED:
            raise item.row.error(f"it has a label, but {entry.case.id!r} has no reply ({entry.status}).")
        if (stored := verdicts.get(entry.key)) and stored.label not in (None, label):
            raise item.row.error(
                f"{name} has already labelled {entry.case.id!r} as {stored.label}, not {label}. To keep "
                "both, use another --rater."
            )
        turn = read_turn(item.row.value("first_bad_turn"), label, len(entry.case.turns))
        verdicts[entry.key] = Verdict(label, item.row.fields.get("reason", ""), "import", turn)
        self._store.save_verdict(entry.key, key, versions[entry.case.kind], verdicts[entry.key], dimension)

    def add(self, path: Path, items: Sequence[ImportedRow]) -> str:
        """Gives the first row's model."""
        model = self._model_for_all(path, items)
        identities = [
            (item.case.id, self._options.get("model") or item.row.value("model") or model, item.repeat)
            for item in items
        ]
        self._add_transcripts(items, identities)
        entries, models = self._entries(), self._store.models()
        everything = list(entries.values())
        imported = {name for name, source in models.items() if source.imported}
        for item, identity in zip(items, identities, strict=True):
            entries[identity] = entry = self._add_replies(entries[identity], item, identity[1] in imported)
            if item.row.value("label"):
                self._add_label(entry, item, everything)
        for name, _ in self._raters if self._source.random_sample else ():
            # Replies that come later had no chance to be in the sample.
            self._store.save_fact("drawn_at", name, max(entry.key for entry in everything))
        return identities[0][1]


def _note_import(store: Store, path: Path, file: ImportedFile, model: str) -> None:
    described = {
        "name": path.name,
        "sha256": file.sha256,
        "rows": len(file.items or file.sheet),
        "paper": file.paper,
        "model": model,
        "settings": file.settings,
        "rubric_hash": file.rubric and file.rubric.version,
    }
    store.save_fact("import", file.sha256, described)


def _import_file(store: Store, path: Path, options: ImportOptions) -> None:
    dimensions = [
        name for one in rubrics_of(store, options.get("rubric")).values() for name in one.dimensions
    ]
    file = read_reply_table(path, options, dimensions) if dimensions else read_replies(path, options)
    if file.sheet:
        import_sheet(store, path, file.sheet, options)
        _note_import(store, path, file, "")
        return
    if not any(item.has_text or item.row.value("label") for item in file.items):
        raise InputError(
            f"{path}: it has no replies and no labels. Name their column with --column reply=NAME or "
            "label=NAME."
        )
    rubrics = rubrics_of(store, options.get("rubric"), preset(file.paper or options.get("preset")).rubric)
    model = Importer(store, rubrics, options).add(path, file.items)
    _note_import(store, path, file, model)
    if file.warning:
        log.warning("%s", file.warning)
        store.save_fact("warning", file.warning, model)
    for track in sorted({store.cases()[item.case.id].track for item in file.items}):
        # A later `judge` uses the wording that the file brings.
        is_own = file.rubric and file.rubric.name == rubrics[track].name and track not in store.facts("suite")
        if is_own or track not in store.facts("rubric"):
            keep_rubrics(store, {track: file.rubric if file.rubric and is_own else rubrics[track]})


def import_files(store: Store, paths: Sequence[Path], options: ImportOptions) -> None:
    """All of the files or, if any row is wrong, none of them."""
    with store.transaction():
        note_command(store, options)
        for path in paths:
            _import_file(store, path, options)
