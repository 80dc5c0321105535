"""What people make of a transcript together: the arbiter's label, else the mean of theirs."""

from collections.abc import Iterator, Sequence

import numpy as np

from shijin.analysis.measures import label_measures, masked_sample
from shijin.analysis.ratings import Rating
from shijin.analysis.sample import Mask, Measure, Method, Sample
from shijin.records import Rubric
from shijin.store import Entry

PEOPLE = "people together"


def on_one_scale(ratings: Sequence[Rating], entry: Entry) -> Iterator[tuple[Rubric, list[Rating]]]:
    """Raters can be compared on a kind of case if they give the same labels, however these are worded."""
    scales: dict[tuple[str, frozenset[str]], list[tuple[Rubric, Rating]]] = {}
    for rating in ratings:
        if rubric := rating.rubric_for(entry):
            scales.setdefault((rating.dimension, frozenset(rubric.labels)), []).append((rubric, rating))
    return ((found[0][0], [rating for _, rating in found]) for found in scales.values())


def consensus(
    entries: Sequence[Entry], rubric: Rubric, people: Sequence[Rating]
) -> tuple[list[Measure], Mask]:
    """Leaving out the disputed cases would leave out the hard ones, so an open dispute counts as its mean."""
    labels = [[person.label(entry) for entry in entries] for person in people]
    weights = np.array([[label is not None for label in own] for own in labels], dtype=np.float64)
    is_arbiter = np.array([person.is_arbiter for person in people])
    weights[~is_arbiter] *= ~weights[is_arbiter].any(axis=0)
    are_controls, total = entries[0].case.kind == "control", weights.sum(axis=0)
    measures = [
        alike[0]._replace(values=(weights * [one.values for one in alike]).sum(axis=0) / np.maximum(total, 1))
        for alike in zip(*(label_measures(rubric, own, are_controls) for own in labels), strict=True)
    ]
    return measures, total > 0


def people_sample(
    kind: dict[str, str], entries: Sequence[Entry], ratings: Sequence[Rating]
) -> Iterator[Sample]:
    """Where several people have labelled. Each transcript counts once, as in CITA's human study."""
    for rubric, people in on_one_scale([one for one in ratings if one.rater.source.human], entries[0]):
        labelled = [entry for entry in entries if any(entry.key in one.verdicts for one in people)]
        if len(people) > 1 and labelled:
            measures, is_known = consensus(labelled, rubric, people)
            group = {"rater": PEOPLE} | {
                key: value for key, value in people[0].who.items() if key == "dimension"
            }
            yield masked_sample(group | kind, labelled, measures, is_known, Method())
