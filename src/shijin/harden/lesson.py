"""What a trainer is given: labelled texts, and the means to show them in disguise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.detectors.checks import Scorer
from shijin.text.forms import Disguiser

_SHARES = (0.1, 0.2, 0.35)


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
        texts = np.array(self.texts, dtype=object)
        styles = [(form, share) for form in self.forms for share in _SHARES]
        drawn = np.random.default_rng([self.random_seed, copy]).integers(len(styles) or 1, size=len(texts))
        for number, (form, share) in enumerate(styles):
            disguiser = Disguiser(self.random_seed + copy + 1, share)
            texts[drawn == number] = disguiser.apply(form, texts[drawn == number].tolist())
        return list(texts)
