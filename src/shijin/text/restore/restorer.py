"""Learn a restorer from texts, save it, and rewrite texts with it."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.text.forms.batch import END, Batch, Integers, Pool
from shijin.text.restore.confusions import Confusions, learn_confusions
from shijin.text.restore.language import Language, learn_language
from shijin.text.restore.search import NOTHING, likeliest
from shijin.text.uncloak.alphabet import FIRST_SYLLABLE, bundled_alphabet
from shijin.text.uncloak.folding import plain_forms
from shijin.text.uncloak.latin import FIRST_WORD, read_run

# With less to go by, plain words that it has not seen look like disguises of those that it has.
LEAST_CHARACTERS = 500_000
_MOST_CHARACTERS = 10_000_000
_HAN = re.compile("[\u3400-\u9fff]")
_LATIN = re.compile(" ?[a-z]+ ?")
_NO_INITIALS = re.compile("(?=[a-z]{5}).{0,4}[aeo]")
_ANY_WORD = [(ord("A"), 0)]
_PIECE = 256
_PIECES_AT_ONCE = 256


def _plain(texts: Iterable[str]) -> list[str]:
    return [text.translate(plain_forms()) for text in texts]


def _read(texts: Sequence[str], syllables: NDArray[np.str_]) -> tuple[Integers, Integers]:
    """The symbols of plain texts, and where each starts. A syllable of pinyin is one, with its spaces."""
    numbers = {name: FIRST_SYLLABLE + place for place, name in enumerate(syllables.tolist())}

    def spell(found: re.Match[str]) -> str:
        spelled, read = ["\0"] * len(found[0]), read_run(found[0].strip(), numbers)
        is_word = read[0][0] >= FIRST_WORD or (read[0][0] < FIRST_SYLLABLE and _NO_INITIALS.search(found[0]))
        for symbol, at in _ANY_WORD if is_word else read:
            spelled[at and at + found[0].startswith(" ")] = chr(symbol)
        return "".join(spelled)

    codes = Batch([_LATIN.sub(spell, text) for text in texts]).codes
    return codes[codes > 0].astype(np.int64), np.flatnonzero(codes)


class Restorer(NamedTuple):
    language: Language
    confusions: Confusions

    def _restore(self, pieces: Sequence[str]) -> list[str]:
        plain = _plain(pieces)
        symbols, places = _read(plain, self.confusions.syllables)
        meant = likeliest(symbols, self.language, self.confusions)
        changed = np.flatnonzero(meant != symbols)
        is_there, widths = meant[changed] != NOTHING, places[changed + 1] - places[changed]
        pool = Pool(meant[changed][is_there], is_there.astype(np.int64))
        results = Batch(plain).with_strings(places[changed], pool, np.arange(len(changed)), widths)
        return [piece if new == old else new for piece, old, new in zip(pieces, plain, results, strict=True)]

    def restore(self, texts: Sequence[str]) -> list[str]:
        """Each text as it most likely was. One that does not seem disguised comes back as it is."""
        cut = [[text[at : at + _PIECE] for at in range(0, len(text), _PIECE)] for text in texts]
        chinese = iter(dict.fromkeys(piece for pieces in cut for piece in pieces if _HAN.search(piece)))
        restored: dict[str, str] = {}
        while some := list(islice(chinese, _PIECES_AT_ONCE)):
            restored.update(zip(some, self._restore(some), strict=True))
        return ["".join(restored.get(piece, piece) for piece in pieces) for pieces in cut]

    def save(self, path: Path) -> None:
        np.savez_compressed(path, allow_pickle=False, **self.language._asdict(), **self.confusions._asdict())


def load_restorer(path: Path) -> Restorer:
    with np.load(path, allow_pickle=False) as arrays:
        return Restorer(
            Language._make(map(arrays.get, Language._fields)),
            Confusions._make(map(arrays.get, Confusions._fields)),
        )


def learn_restorer(texts: Sequence[str]) -> Restorer | None:
    """None if the texts hold too little Chinese."""
    chinese = [text for text in dict.fromkeys(texts) if _HAN.search(text)]
    if (size := sum(map(len, chinese))) < LEAST_CHARACTERS:
        return None
    alphabet = bundled_alphabet()
    symbols = _read(_plain(chinese[:: size // _MOST_CHARACTERS + 1]), alphabet.syllables)[0]
    # Two ends stand before each text, so that its start has a context of its own.
    symbols = np.append([END, END], np.repeat(symbols, 1 + (symbols == END)))
    return Restorer(learn_language(symbols), learn_confusions(np.bincount(symbols).tolist(), alphabet))
