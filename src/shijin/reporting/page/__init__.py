"""report.html: one file, which fetches nothing. Only the list of records needs its script."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from importlib.resources import files
from typing import Any

from shijin.files import replacing
from shijin.reporting.content import content_of, methods
from shijin.reporting.content.parts import Content, Section
from shijin.reporting.content.view import View
from shijin.reporting.markup import Markup, joined, tag
from shijin.reporting.page.blocks import Blocks
from shijin.reporting.page.records import Packed, Records, pack
from shijin.reporting.page.transcripts import run_records
from shijin.store import Store
from shijin.version import __version__

MOST_BYTES = 28_000_000
OPEN_NOTES = 4
MOST_NOTES = 200


def _records(view: View, stores: Sequence[Store], options: Mapping[str, Any]) -> Records:
    if view.results.kind == "audit":  # It needs polars, which a run should not wait for.
        from shijin.reporting.page.texts import audit_records

        return audit_records(view, stores[0], options.get("middle"))
    if view.results.kind == "comparison":
        from shijin.reporting.page.pairs import comparison_records

        return comparison_records(view, stores)
    return run_records(view, stores[0])


def _opening(view: View, content: Content, blocks: Blocks) -> Markup:
    words, notes = view.words, [tag("li", note) for note in methods.notes(view)[:MOST_NOTES]]
    more = notes[OPEN_NOTES:]
    folded = more and tag("details", tag("summary", words("more_notes", count=len(more))), tag("ul", more))
    return tag(
        "section",
        tag("h2", words["section:findings"], class_="unseen"),
        blocks.tiles(content.tiles) if content.tiles else None,
        blocks.findings(content.findings),
        notes
        and tag(
            "div",
            tag("h3", words["topic:notes"]),
            tag("div", tag("ul", notes[:OPEN_NOTES]), folded),
            class_="finding notes",
        ),
        []
        if not content.tiles
        else tag(
            "p",
            words["reading"],
            words["space"],
            tag("span", words["clicking"], class_="screen"),
            class_="faint",
        ),
        id="findings",
    )


def _section(view: View, section: Section, blocks: Blocks) -> Markup:
    drawn = [blocks.figure(figure) for figure in section.figures]
    narrow, wide = ([figure for is_wide, figure in drawn if is_wide == wanted] for wanted in (False, True))
    return tag(
        "section",
        tag("h2", view.words[f"section:{section.name}"]),
        narrow and tag("div", narrow, class_="figures"),
        wide,
        map(blocks.table, section.tables),
        id=section.name,
    )


def _methods(view: View) -> Markup:
    rows = (
        tag("tr", tag("th", kind, scope="row"), tag("td", name), tag("td", details))
        for kind, name, details in dict.fromkeys(methods.record(view))
    )
    return tag(
        "section",
        tag("h2", view.words["section:methods"]),
        (tag("p", paragraph) for paragraph in methods.paragraphs(view)),
        tag(
            "details",
            tag("summary", view.words["record"]),
            tag("table", tag("tbody", rows), class_="record"),
            open=True,
        ),
        id="methods",
    )


def _about_records(view: View, packed: Packed, blocks: Blocks) -> Markup:
    words = view.words
    if view.no_text:
        told = view.say("without_text")
    elif packed.kept == packed.total:
        told = view.say("all_kept", total=packed.total)
    else:
        sizes = {name: getattr(packed, name) for name in ("kept", "total", "failures", "failures_kept")}
        told = view.say("some_kept", **sizes, folder=view.folder)
    if packed.listed < packed.total:
        told += view.say("some_listed", listed=packed.listed)
    links = ["browse", *["browse_left_out"] * (0 < packed.kept < packed.listed)]
    return tag(
        "section",
        tag("h2", words["section:records"]),
        tag("p", blocks.sentence(told)),
        tag(
            "p",
            (tag("a", words[link], href="#records", data_q=place) for place, link in enumerate(links)),
            class_="buttons screen",
        ),
        tag("noscript", tag("p", words["needs_script"])),
        id="records",
    )


def _asset(name: str) -> tuple[Markup, str]:
    """Its text, and the hash by which the page's policy allows it and nothing else."""
    text = files(__package__).joinpath(name).read_text(encoding="utf-8")
    return Markup(text), f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _pieces(view: View, stores: Sequence[Store], options: Mapping[str, Any]) -> Iterator[str | bytes]:
    words, content, blocks = view.words, content_of(view), Blocks(view)
    (style, style_hash), (script, script_hash) = _asset("page.css"), _asset("records.js")
    policy = (
        f"default-src 'none'; script-src {script_hash}; style-src {style_hash}; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    name = view.results.folder.resolve().name
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),
        tag("title", words("named_figure", name=words["title"], title=name)),
        tag("style", style),
    )
    records = _records(view, stores, options)
    names = [*(one.name for one in content.sections), *["records"] * bool(len(records.families)), "methods"]
    header = tag(
        "header",
        tag("h1", words["title"], " ", tag("span", name)),
        tag("p", " · ".join(filter(None, [content.scope, date.today().isoformat()]))),
        tag("nav", (tag("a", words[f"section:{one}"], href=f"#{one}") for one in names), class_="screen"),
    )
    body = joined(
        [_opening(view, content, blocks), *(_section(view, one, blocks) for one in content.sections)]
    )
    closing = _methods(view)
    start = f'<!doctype html>\n<html lang="{words["html_lang"]}">{head}<body>{header}<main>{body}'.encode()
    room = None if view.no_text else MOST_BYTES - len(start) - len(closing.encode()) - len(script)
    packed = pack(
        records, {"queries": blocks.queries, "words": words.explorer}, room, options.get("random_seed", 0)
    )
    yield start
    yield _about_records(view, packed, blocks) if packed.total else ""
    yield f"{closing}</main>{tag('footer', f'shijin {__version__}')}"
    for part, data in (("index", packed.listing), ("texts", packed.texts)):
        yield from (
            f'<script type="text/plain" id="packed-{part}" data-kept="{packed.kept}">',
            data,
            "</script>",
        )
    yield f"{tag('script', script, type='module')}</body></html>\n"


def write_page(view: View, stores: Sequence[Store], options: Mapping[str, Any]) -> None:
    """For a comparison, `stores` are the baseline's and the candidate's."""
    with replacing(view.results.page) as draft, draft.open("wb") as file:
        file.writelines(
            piece.encode() if isinstance(piece, str) else piece for piece in _pieces(view, stores, options)
        )
