from typing import Annotated, Unpack

from cyclopts import Parameter

import shijin
from shijin.cli.output import show
from shijin.options import BeforeAfterOptions, StudyOptions

Tests = Annotated[list[str] | None, Parameter(consume_multiple=True)]


def before_after(
    *data: str, test: Tests = None, out: str | None = None, **options: Unpack[BeforeAfterOptions]
) -> None:
    """Train a detector on disguises, and show it before and after. By default swap and split are held out.

    Args:
        data: Tables of labelled texts to train on, or folders of them.
        test: Tables of labelled texts to audit on, or folders of them.
        out: The folder for the audit, and for the detectors `before` and `after`.
    """
    show(shijin.before_after(data, test, out=out, **options))


def matrix(*data: str, test: Tests = None, out: str | None = None, **options: Unpack[StudyOptions]) -> None:
    """Train on each source at equal size and class balance, and test each detector on every source.

    Args:
        data: Tables of labelled texts to train on, or folders of them.
        test: Tables to test on. Default: the sources' own test files, else their texts left over.
        out: The folder for the audit and the detectors.
    """
    show(shijin.matrix(data, test, out=out, **options))
