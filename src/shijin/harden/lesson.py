"""What a trainer is given: labelled texts, and the means to show them in disguise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.detectors.checks import Scorer
from shijin.harden.telling import telling_words
from shijin.text.forms import Disguiser, chinese

_SHARES = (0.1, 0.2, 0.35)
# People hide the words that would give them away, mostly whole, and now and then in several ways at once.
_AIMED = 0.6
_AIMED_SHARES = (0.05, 0.1, 0.2, 0.3)
_WORD_SHARES = (0.5, 1.0, 1.0, 1.0) * 2  # Each has its own seed, so a word has several spellings.
_MIXED = 0.15
_BROKEN_UP = 0.04
_BREAKS = " .*/-_~,"


def _in_styles(
    texts: Sequence[str], forms: NDArray[np.str_], shares: Sequence[float], random: np.random.Generator
) -> list[str]:
    """Each text in its form, at one of the shares."""
    results = np.array(texts, dtype=object)
    drawn = random.integers(len(shares), size=len(texts))
    for number, share in enumerate(shares):
        disguiser = Disguiser(int(random.integers(1 << 31)), share)
        for form in np.unique(forms).tolist():
            chosen = (drawn == number) & (forms == form)
            results[chosen] = disguiser.apply(form, results[chosen].tolist())
    return list(results)


class Lesson(NamedTuple):
    texts: list[str]
    toxic: NDArray[np.bool_]
    weights: NDArray[np.float64]
    """For the loss. They balance the classes or the sources, and average 1."""
    sources: NDArray[np.int64]
    forms: Sequence[str]
    """The disguises that training may use. Any other may be held out for a test."""
    random_seed: int
    teacher: Scorer | None = None

    def disguised(self, copy: int) -> list[str]:
        """Each text in one of the forms, drawn alike for both classes. Each `copy` is another draw."""
        if not self.forms or not self.texts:
            return list(self.texts)
        random = np.random.default_rng([self.random_seed, copy])
        texts, forms = np.array(self.texts, dtype=object), random.choice(self.forms, len(self.texts))
        of_words = [form for form in self.forms if form in chinese.FORMS]
        is_aimed = np.isin(forms, of_words) & (random.random(len(texts)) < _AIMED)
        texts[~is_aimed] = _in_styles(texts[~is_aimed].tolist(), forms[~is_aimed], _SHARES, random)
        if not is_aimed.any():
            return list(texts)

        shares = random.choice(_AIMED_SHARES, len(texts)) * is_aimed
        found = telling_words(self.texts, self.toxic, shares, random)
        places = np.column_stack(found).tolist()
        is_mixed = (random.random(len(texts)) < _MIXED)[found.rows]
        forms = np.where(is_mixed, random.choice(of_words, len(places)), forms[found.rows])
        words = [self.texts[row][start:stop] for row, start, stop in places]
        words = _in_styles(words, forms, _WORD_SHARES, random)
        # From the end, so that the places before stay where they are.
        for (row, start, stop), word, chance in zip(
            places[::-1], words[::-1], random.random(len(places)).tolist(), strict=True
        ):
            if chance < _BROKEN_UP and not word.isascii():
                word = _BREAKS[int(chance / _BROKEN_UP * len(_BREAKS))].join(word)
            elif chance > 0.5:
                word = word.replace(" ", "")  # Pinyin is as often typed without spaces.
            texts[row] = texts[row][:start] + word + texts[row][stop:]
        return list(texts)
