from typing import Unpack

import shijin
from shijin.cli.output import show
from shijin.options import ImportOptions


def import_(*files: str, out: str | None = None, **options: Unpack[ImportOptions]) -> None:
    """Add replies or labels made elsewhere to a new or an existing run.

    Args:
        files: Tables with a reply column, a label column or both.
        out: The run folder.
    """
    show(shijin.import_(files, out, **options))
