"""Time `shijin scan` with a `fast` detector, beside scikit-learn and beside a script that loads all rows.

Without --detector and --texts, both the training texts and the scanned ones are made up.
"""

import argparse
import sys
from pathlib import Path

import inputs
from commands import trained
from harness import OUT, baseline, both, measure, race, scratch

MOST_FOR_SKLEARN = 100_000
MOST_HELD_WHOLE = 1_000_000
# In a process of its own, to keep this one small. The texts come over and over, each with a number added.
GENERATE = """import sys, numpy as np, polars as pl
from pathlib import Path
from shijin.data.frame_writers import write_frames
from shijin.scanning.source import TEXT, Source
to, rows = Path(sys.argv[1]), int(sys.argv[2])
texts = pl.concat([frame[TEXT] for frame in Source(Path(sys.argv[3]), {}, [], as_records=False).frames()])
def frame(start):
    ids = np.arange(start, min(start + 100_000, rows))
    table = pl.DataFrame({"id": ids, "text": texts.gather(ids % len(texts)), "topic": ids % 9})
    return table.with_columns(text=pl.format("{}{}", "text", pl.col("id") % 997))
write_frames(to, map(frame, range(0, rows, 100_000)))"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detector", type=Path, help="a folder written by `shijin train`")
    parser.add_argument("--texts", type=Path, help="a table whose texts are used")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000, 10_000_000])
    parser.add_argument("--kinds", nargs="+", default=["parquet"], choices=["parquet", "csv", "jsonl"])
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    detector, texts = (path and str(path.resolve()) for path in (arguments.detector, arguments.texts))
    with scratch():
        (ours, theirs), texts = trained(), texts or inputs.labelled(100_000, "test")
        detector = detector or ours
        for rows in arguments.rows:
            for kind in arguments.kinds:
                source, to, others = f"in.{kind}", f"{OUT}/out.{kind}", {}
                measure([sys.executable, "-c", GENERATE, source, rows, texts])
                if rows <= MOST_FOR_SKLEARN and kind == "parquet":
                    others["pandas and scikit-learn"] = baseline("scan", source, theirs, to)
                if rows <= MOST_HELD_WHOLE:
                    others["whole table, our detector"] = baseline("scan_whole", source, detector, to)
                contestants = others | both("scan", source, detector=detector, to=to)
                costs = race(f"{rows:,} rows of {kind}", contestants, arguments.rounds)
                print(f"  shijin scan: {rows / costs['shijin scan'].wall:,.0f} rows a second")


if __name__ == "__main__":
    main()
