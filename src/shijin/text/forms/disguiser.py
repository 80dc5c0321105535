"""Apply forms to batches of texts."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from shijin.errors import InputError
from shijin.text.forms.names import steps_of

if TYPE_CHECKING:
    from shijin.text.forms.choice import Chooser

DEFAULT_SHARE = 0.2

# Keeps the working arrays in the processor's cache, however many texts are passed at once.
_BATCH_CHARACTERS = 1 << 16


class Disguiser:
    """Disguises texts. A result depends on its text, the form and these settings, and on nothing else.

    The Chinese forms change `share` of a text's Han characters, or, given a lexicon, just its words.
    """

    def __init__(self, random_seed: int = 0, share: float = DEFAULT_SHARE, lexicon: Sequence[str] = ()):
        if not 0 < share <= 1:
            raise InputError(f"--share {share}: must be above 0 and at most 1.")
        if isinstance(lexicon, str):
            raise InputError("The lexicon must be a list of words, not one string.")
        self.random_seed = random_seed
        self.share = share
        self.lexicon = tuple(sorted({word.strip() for word in lexicon} - {""}))
        if len(lexicon) and not self.lexicon:
            raise InputError("--lexicon: it holds no words.")

    def apply(self, form: str, texts: Sequence[str]) -> list[str]:
        """Give each text in `form`, which is one form's name or several joined by "+"."""
        disguised = list(texts)
        for step in steps_of(form):
            results = (result for batch in _batches(disguised) for result in self._step(step, batch))
            disguised = [next(results) if text else "" for text in disguised]
        return disguised

    def _step(self, form: str, texts: list[str]) -> list[str]:
        # Imported late: naming forms, or running the baseline alone, should not load numpy.
        from shijin.text.forms import asrd, chinese
        from shijin.text.forms.batch import Batch

        if form in asrd.FORMS:
            return asrd.FORMS[form](texts, self.random_seed)
        return chinese.FORMS[form](self._chooser.scope(Batch(texts), form))

    @cached_property
    def _chooser(self) -> Chooser:
        from shijin.text.forms.choice import Chooser

        return Chooser(self.random_seed, self.share, self.lexicon)


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    """Group the texts that are not empty."""
    batch: list[str] = []
    size = 0
    for text in filter(None, texts):
        batch.append(text)
        size += len(text)
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
