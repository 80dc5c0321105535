"""The Chinese forms."""

from collections.abc import Callable

import numpy as np

from shijin.text.forms.choice import Scope
from shijin.text.forms.names import GROUPS


def swap(scope: Scope) -> list[str]:
    codes = scope.batch.codes
    pairs = scope.neighbours(scope.batch.han) & (codes != np.roll(codes, -1))
    left = scope.choose(pairs & ~np.roll(pairs, 1), 2)
    return scope.batch.with_characters(np.append(left, left + 1), np.append(codes[left + 1], codes[left]))


FORMS: dict[str, Callable[[Scope], list[str]]] = dict.fromkeys(GROUPS["zh"], swap)
