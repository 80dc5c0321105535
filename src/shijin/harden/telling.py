"""Find the words that people would disguise: those that most make a text look toxic."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.text.forms.batch import END, Batch, Integers, Mask

# As many sightings of no tendency are added, so that a rare word does not look telling by chance.
_PRIOR = 30
# Lets lesser words be taken too, and other ones in each draw.
_NOISE = 0.06


class Words(NamedTuple):
    rows: Integers
    starts: Integers
    stops: Integers


def _tendencies(keys: Integers, is_toxic: Mask) -> NDArray[np.float64]:
    """How much likelier than usual the other sightings of each key are to be in a toxic text."""
    numbers = np.unique(keys, return_inverse=True)[1]
    excess = is_toxic - is_toxic.mean()
    others: NDArray[np.float64] = np.bincount(numbers, excess)[numbers] - excess
    return others / (np.bincount(numbers)[numbers] + _PRIOR)


def telling_words(
    texts: Sequence[str], toxic: Mask, shares: NDArray[np.float64], random: np.random.Generator
) -> Words:
    """The most telling share of each text's Han characters. A harmless text gives as many as a toxic one."""
    batch = Batch(texts)
    codes, rows = batch.codes.astype(np.int64), batch.rows
    alone, paired = np.full((2, len(codes)), -np.inf)
    for scores, keys, usable in (
        (alone, codes, batch.han),
        (paired, codes * END + np.roll(codes, -1), batch.han & np.roll(batch.han, -1)),
    ):
        noise = random.normal(0, _NOISE, int(usable.sum()))
        scores[usable] = _tendencies(keys, toxic[rows])[usable] + noise
    # Both characters of a pair get its score, so they are taken together.
    scores = np.maximum(alone, np.maximum(paired, np.roll(paired, 1)))
    ranked = np.argsort(4.0 * rows - np.clip(scores, -1, 1))
    quotas = np.ceil(batch.count(batch.han) * shares).astype(np.int64)
    least = np.where(quotas > 0, scores[ranked[batch.starts + np.maximum(quotas, 1) - 1]], np.inf)
    edges = np.flatnonzero(np.diff(batch.han & (scores >= least[rows]), prepend=False))
    starts, stops = edges[::2], edges[1::2]
    return Words(rows[starts], starts - batch.starts[rows[starts]], stops - batch.starts[rows[starts]])
