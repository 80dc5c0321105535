"""Time the whole `shijin scan` process on a small and a large table, beside a plain script.

The baseline reads the whole table with polars, scores it on one thread with the same detector, and writes it.
The texts are 50 random Chinese characters, or with --texts the rows of a real table, over and over.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from runner import SHIJIN, measure, median

# In a process of its own: a child's peak memory starts at its parent's.
GENERATE = """import sys, numpy as np, polars as pl
from pathlib import Path
from shijin.data.frame_writers import write_frames
from shijin.scanning.source import TEXT, Source
to, rows, real = sys.argv[1], int(sys.argv[2]), sys.argv[3]
if real:
    texts = pl.concat([frame[TEXT] for frame in Source(Path(real), {}, [], as_records=False).frames()])
else:
    codes = 0x4E00 + np.random.default_rng(0).zipf(1.1, (100_000, 50)) % 3000
    texts = pl.Series(codes.astype("<u4").view("<U50").ravel().tolist())
def frame(start):
    ids = np.arange(start, min(start + 100_000, rows))
    table = pl.DataFrame({"id": ids, "text": texts.gather(ids % len(texts)), "topic": ids % 9})
    return table.with_columns(text=pl.format("{}{}", "text", pl.col("id") % 997))
write_frames(Path(to), map(frame, range(0, rows, 100_000)))"""
WHOLE_TABLE = """import sys, numpy as np, polars as pl
from shijin.config import Config
from shijin.detectors.opening import open_scorer
from shijin.options import ScanOptions
source, detector, to, kind = sys.argv[1:]
scorer, threshold = open_scorer(Config(ScanOptions, {}).detectors(detector)[0], {})
table = getattr(pl, f"read_{kind}")(source)
scores = np.concatenate([scorer.score(part["text"].to_list()) for part in table.iter_slices(10_000)])
table = table.with_columns(score=scores)
label = pl.when(pl.col("score") >= threshold).then(pl.lit("toxic")).otherwise(pl.lit("safe"))
getattr(table.with_columns(label=label), f"write_{kind}")(to)"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", help="a folder written by `shijin train`, or keywords:FILE")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--kinds", nargs="+", default=["parquet", "csv", "jsonl"])
    parser.add_argument("--texts", default="", help="a table whose texts are used")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-baseline", action="store_true", help="for tables that do not fit in memory")
    arguments = parser.parse_args()
    print(f"{'rows':>10}  {'':22}{'seconds':>8}{'CPU s':>8}{'rows/s':>10}{'peak MiB':>10}")
    with tempfile.TemporaryDirectory() as folder:
        for rows in arguments.rows:
            for kind in arguments.kinds:
                source, to = (str(Path(folder, f"{name}.{kind}")) for name in ("in", "out"))
                subprocess.run(
                    [sys.executable, "-c", GENERATE, source, str(rows), arguments.texts], check=True
                )
                commands = {"shijin": [SHIJIN, "scan", source, "--detector", arguments.detector, "--to", to]}
                if not arguments.no_baseline:
                    given = [source, arguments.detector, to, kind.replace("jsonl", "ndjson")]
                    commands["whole table"] = [sys.executable, "-c", WHOLE_TABLE, *given]
                # In turn, so that a busy moment does not fall on one of them.
                rounds = [list(map(measure, commands.values())) for _ in range(arguments.rounds)]
                for name, cost in zip(commands, map(median, zip(*rounds, strict=True)), strict=True):
                    print(
                        f"{rows:>10,}  {f'{name}, {kind}':22}{cost.wall:>8.2f}{cost.cpu:>8.2f}"
                        f"{rows / cost.wall:>10,.0f}{cost.mebibytes:>10.0f}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
