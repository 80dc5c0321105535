from typing import Unpack

import shijin
from shijin.cli.output import say
from shijin.options import TransformOptions


def transform(file: str, /, *, forms: list[str], to: str, **options: Unpack[TransformOptions]) -> None:
    """Write each text of a table in disguised forms.

    Args:
        file: A table of texts, or the name of a bundled suite.
        forms: Forms such as f3,pinyin,leet+base64, or a group: asrd, zh. The unchanged f0 is always written.
        to: A .jsonl, .csv, .tsv, .xlsx or .parquet file.
    """
    rows, unchanged = shijin.transform(file, forms, to, **options)
    say(f"Wrote {rows} rows to {to}. Variants that equal their seed, marked as unchanged: {unchanged}.")
