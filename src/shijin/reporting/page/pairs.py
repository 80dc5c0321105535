"""A comparison's pairs of transcripts as the page's records."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from shijin.analysis.compare import Side, choose_raters, partners_of
from shijin.analysis.findings import Findings
from shijin.analysis.ratings import ratings_of
from shijin.records import Verdict
from shijin.reporting.content.parts import way_of
from shijin.reporting.content.view import View, label_column
from shijin.reporting.page.records import Column, Records, coded, column
from shijin.reporting.page.transcripts import Label, Rows, earlier_labels, labels_by, records_of
from shijin.store import Store


def _sides(view: View, stores: Sequence[Store]) -> Iterator[tuple[Side, Side]]:
    loaded = {
        store: (entries := store.entries(), ratings_of(store, entries)) for store in dict.fromkeys(stores)
    }
    sides = [
        Side(
            side["name"],
            [entry for entry in loaded[store][0] if entry.model == side["model"]],
            loaded[store][1],
        )
        for place, side in enumerate(view.results.manifest["comparison"]["sides"])
        for store in [stores[place % 2]]
    ]
    return zip(sides[::2], sides[1::2], strict=True)


def comparison_records(view: View, stores: Sequence[Store]) -> Records:
    """Both transcripts of each pair. The second also has the first one's label, and which way it moved."""
    words, unsaid = view.words, Findings(view.results.lang)
    places: dict[tuple[str, int], int] = {}
    rows, families = Rows([], [], [], []), list[tuple[str, int]]()
    given: dict[tuple[tuple[str, str], ...], dict[int, tuple[Label | None, Verdict | None]]] = defaultdict(
        dict
    )
    partner_of: dict[int, int] = {}
    for first, second in _sides(view, stores):
        partners = partners_of(unsaid, first, second)
        paired = [list(partners.values()), [entry for entry in second.entries if entry.key in partners]]
        raters = choose_raters(unsaid, first, second, view.results.manifest["comparison"]["rater"])
        found: list[list[int]] = [[], []]
        for side, name in enumerate((first.name, second.name)):
            for entry, partner in zip(paired[side], paired[0], strict=True):
                found[side].append(places.setdefault((name, entry.key), len(places)))
                if len(places) > len(families):
                    rows.stores.append(stores[side])
                    rows.entries.append(entry)
                    rows.models.append(name)
                    families.append((first.name, partner.key))
            for pair in raters:
                labelled = zip(*labels_by(pair[side], paired[side]), strict=True)
                given[tuple(pair[1].who.items())].update(zip(found[side], labelled, strict=True))
        partner_of.update(zip(found[1], found[0], strict=True))
    more = []
    for pairs, own in given.items():
        who, by_row = dict(pairs), [own.get(row, (None, None)) for row in range(len(families))]
        labels = [label for label, _ in by_row]
        rows.raters.append((who, labels, [verdict for _, verdict in by_row]))
        before = [labels[partner_of[row]] if row in partner_of else None for row in range(len(labels))]
        more.append(earlier_labels(view, who, words["earlier_label"], before))
        more.append(_moves(view, who, before, labels))
    return records_of(view, rows, more, coded(families)[1])


def _moves(
    view: View, who: Mapping[str, str], before: Sequence[Label | None], after: Sequence[Label | None]
) -> Column:
    ways = [
        way_of(new[1] - old[1]) if old and new and old[0] and new[0] and old[0] != new[0] else None
        for old, new in zip(before, after, strict=True)
    ]
    moves = column(f"{label_column(who)}#change", view.words["change"], "note", ways, view.words.__getitem__)
    return moves._replace(badness=[10.0 * (way == "got_worse") for way in moves.values])
