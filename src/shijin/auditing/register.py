"""Enter texts and detectors into an audit, so that no check is used for another text or detector."""

import logging
from collections.abc import Callable, Sequence

import polars as pl
from msgspec.structs import replace

from shijin.auditing.items import in_forms, lacking_controls, sampled, with_originals
from shijin.data import disguiser_for
from shijin.data.labelled import Labelled
from shijin.data.linking import is_among
from shijin.detectors.checks import MISSING
from shijin.detectors.saved import read_fingerprints
from shijin.detectors.spec import GUARDS, DetectorSpec
from shijin.errors import InputError
from shijin.options import AuditOptions, FormOptions
from shijin.records import BASELINE, fingerprint
from shijin.store.audit import Audit, Audited
from shijin.text.forms import DEFAULT_SHARE, parse_forms

log = logging.getLogger("shijin")

_WITHOUT_SCORES = ("keywords", "llm", *GUARDS, "tencent", "baidu")
Selection = Callable[[pl.DataFrame], pl.DataFrame]


def has_checks(audit: Audit, detector: Audited, keys: pl.Series | None = None) -> bool:
    checked = audit.checks(detector.key).filter(pl.col("verdict") != MISSING)["key"]
    return bool(checked.len() if keys is None else checked.is_in(keys.implode()).any())


def register_detectors(audit: Audit, specs: Sequence[DetectorSpec], options: AuditOptions) -> list[Audited]:
    """Those of earlier commands stay, so that detectors can be added one at a time."""
    stored = {old.name: old for old in audit.detectors() if has_checks(audit, old)}
    for spec in specs:
        # Functions with the same code may differ in what they close over.
        key, old = fingerprint([spec.source, spec.name * (spec.kind == "python")])[:16], stored.get(spec.name)
        if old and replace(old.source, url=spec.source.url) == spec.source:
            if old.source == spec.source or options.get("allow_new_url"):
                key = old.key
            else:
                raise InputError(
                    f"{audit.store.folder} holds checks of {spec.name} at {old.source.url}. "
                    "If it is the same detector, add --allow-new-url. Otherwise use another --out."
                )
        elif old:
            log.warning("The detector %s has changed, so its earlier checks are set aside.", spec.name)
        detector = Audited(spec.name, spec.kind, spec.source, key, options.get("threshold"))
        if spec.folder and spec.card:
            detector = replace(detector, forms=spec.card.forms, held_out_forms=spec.card.held_out_forms)
            audit.save_seen(key, pl.Series(read_fingerprints(spec.folder, spec.card)))
        if "threshold" in options and spec.kind in _WITHOUT_SCORES:
            log.warning("--threshold does nothing for %s, which gives no scores.", spec.name)
        stored[spec.name] = detector
    audit.save_detectors(stored.values())
    return [stored[spec.name] for spec in specs]


def _without_leaks(audit: Audit, frame: pl.DataFrame, keep: bool) -> tuple[pl.DataFrame, dict[str, object]]:
    """What one detector has seen is left out for all, so that their figures are about the same texts."""
    seen = {one.name: is_among(frame, audit.seen(one.key)) for one in audit.detectors()}
    is_leaked = (
        pl.DataFrame(list(seen.values()), schema=list(seen)).select(pl.any_horizontal(pl.all())).to_series()
    )
    leaked = frame.filter(is_leaked)
    names = [name for name, found in seen.items() if found.any()]
    if len(leaked) == len(frame) and not keep:
        raise InputError(
            f"All {len(frame)} texts were in the training data of {', '.join(names)}, so they say nothing of "
            "new ones. Test on other texts. To count them all the same, use `shijin audit --keep-leaked`."
        )
    by_source = dict(leaked.group_by("source", maintain_order=True).len().rows())
    variants = len(leaked.filter(pl.col("form") != BASELINE))
    told = {"detectors": names, "sources": by_source, "variants": variants, "kept": keep}
    return frame if keep else frame.filter(~is_leaked), told


def register_texts(
    audit: Audit, data: Labelled, options: AuditOptions, select: Selection | None = None
) -> pl.Series:
    """The figures are about the texts of the latest command. Gives all texts, by key."""
    forms, disguiser = parse_forms(options.get("forms", [])), disguiser_for(options)
    frame, leaks = _without_leaks(audit, data.frame, options.get("keep_leaked", False))
    frame = select(with_originals(frame)) if select else with_originals(frame)
    if "limit" in options:
        frame = sampled(frame, pl.lit(options["limit"]), ["source"], options.get("random_seed", 0))
    controls = lacking_controls(frame)
    items = in_forms(frame, forms, controls, disguiser)
    texts = audit.save_items(
        items.with_columns(pl.col("unit").rank("dense")).drop("fingerprint", "own_fingerprint")
    )

    store = audit.store
    store.save_fact("audit", "files", [file._asdict() for file in data.files])
    store.save_fact("audit", "leaks", leaks)
    store.save_fact("audit", "controls", controls)
    store.delete_facts("form")
    made_with = {name: value for name, value in options.items() if name in FormOptions.__optional_keys__}
    for form in dict.fromkeys([*forms, *(form for _, form in controls)]):
        store.save_fact("form", form, {"share": DEFAULT_SHARE, "random_seed": 0} | made_with)
    return texts
