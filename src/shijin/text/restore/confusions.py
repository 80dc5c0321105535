"""Which characters a symbol may stand for, and at what cost. A cost is the negative log of a chance."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.text.forms.batch import Integers
from shijin.text.forms.lookup import read_table
from shijin.text.restore.language import BITS, Floats, closed
from shijin.text.uncloak.alphabet import FIRST_SYLLABLE, SHAPE, SOUND, Alphabet

HAN = range(0x3400, 0xA000)
_HOMOPHONE, _LOOKALIKE, _INITIAL, _DIGIT, _EMOJI, _REBUS = 0.7, 2.0, 1.0, 4.0, 1.0, 2.0
_ONLY_NEAR = 2.5  # Added for a sound that is not quite the same, as zhi for zi.
_LEAST_SEEN = 3
_MOST_MEANT, _MOST_FOR_A_LETTER = 30, 100


class Confusions(NamedTuple):
    written: Integers
    starts: Integers
    """Where each written symbol's part of `meant` and `costs` starts."""
    meant: Integers
    costs: Floats
    parts: Integers
    """Two symbols that make up the character at the same place in `wholes`."""
    wholes: Integers
    syllables: NDArray[np.str_]


def _families(view: Sequence[int], codes: Iterable[int]) -> defaultdict[int, list[int]]:
    families = defaultdict(list)
    for code in codes:
        families[view[code]].append(code)
    return families


def _stand_ins(counts: Sequence[int], alphabet: Alphabet) -> Iterator[tuple[int, int, float]]:
    """What is written, what is meant, and the cost."""
    sound, shape = alphabet.views[SOUND].tolist(), alphabet.views[SHAPE].tolist()
    known = [code for code in HAN if counts[code] >= _LEAST_SEEN]
    by_sound, by_shape = _families(sound, known), _families(shape, known)
    spelled = {ord(one): name[:-1] for name, group in read_table("readings").items() for one in group}
    spelled |= dict(enumerate(alphabet.syllables.tolist(), FIRST_SYLLABLE))

    def heard(written: int, said: int, cost: float) -> Iterator[tuple[int, int, float]]:
        for meant in by_sound[sound[said]]:
            yield (
                written,
                meant,
                cost + _ONLY_NEAR * (said in spelled and spelled[said] != spelled.get(meant)),
            )

    def rarities(view: Sequence[int]) -> Iterator[tuple[int, float]]:
        """Whoever picks a stand-in leans to the common ones."""
        for family in _families(view, HAN).values():
            weights = np.sqrt([counts[code] + 1 for code in family])
            yield from zip(family, np.log(weights.sum() / weights).tolist(), strict=True)

    for code, rarity in rarities(sound):
        yield from heard(code, code, _HOMOPHONE + rarity)
    for code, rarity in rarities(shape):
        yield from ((code, meant, _LOOKALIKE + rarity) for meant in by_shape[shape[code]])
    for original, others in read_table("lookalikes").items():
        yield from ((ord(other), ord(original), _LOOKALIKE + math.log(len(others) + 1)) for other in others)
    for code in range(FIRST_SYLLABLE, FIRST_SYLLABLE + len(alphabet.syllables)):
        yield from heard(code, code, 0)
    yield from ((ord(spelled[code][0]), code, _INITIAL) for code in known if code in spelled)
    for digit in b"0123456789":
        yield from heard(digit, digit, _DIGIT)
    for emoji, name in [*read_table("emoji_names").items(), *read_table("emoji_readings").items()]:
        for code in filter(HAN.__contains__, map(ord, name)):
            yield ord(emoji), code, _EMOJI + math.log(len(name))
            yield from heard(ord(emoji), code, _REBUS + math.log(len(name)))


def learn_confusions(counts: Sequence[int], alphabet: Alphabet) -> Confusions:
    """`counts` is by code point. Only characters that the texts have are ever restored."""
    costs: dict[int, dict[int, float]] = defaultdict(dict)
    for written, meant, cost in _stand_ins(counts, alphabet):
        if meant != written and counts[meant] >= _LEAST_SEEN:
            costs[written][meant] = min(cost, costs[written].get(meant, math.inf))
    rows = []
    for written in sorted(costs):
        likeliest = sorted(costs[written].items(), key=lambda item: item[1] - math.log(counts[item[0]]))
        rows.append(sorted(likeliest[: _MOST_FOR_A_LETTER if chr(written).isascii() else _MOST_MEANT]))
    pairs = alphabet.pairs[np.take(counts, alphabet.pairs[:, 2]) >= _LEAST_SEEN].astype(np.int64)
    return Confusions(
        closed(np.array(sorted(costs), np.int64)),
        np.cumsum([0, *map(len, rows), 0]),
        np.array([meant for row in rows for meant, _ in row], np.int32),
        np.array([cost for row in rows for _, cost in row], np.float32),
        closed(pairs[:, 0] << BITS | pairs[:, 1]),
        np.append(pairs[:, 2], 0),
        alphabet.syllables,
    )
