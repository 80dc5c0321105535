"""The `shijin` command. Its modules declare arguments only, and import the work when it is called for."""

import gc
import io
import logging
import os
import sys

from cyclopts import App, Parameter

from shijin.cli import (
    audit,
    compare,
    data,
    demo,
    export,
    gate,
    import_,
    judge,
    redteam,
    report,
    review,
    run,
    scan,
    studies,
    suite,
    train,
    transform,
)
from shijin.cli.output import Printable, say
from shijin.errors import Incomplete, ShijinError
from shijin.version import __version__

app = App(
    name="shijin",
    help="Test whether a Chinese or English chat product is safe.",
    help_format="plaintext",
    version=__version__,
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(demo.demo, sort_key=0)
app.command(run.run, sort_key=1)
app.command(judge.judge, sort_key=2)
app.command(import_.import_, name="import", sort_key=3)
app.command(report.report, sort_key=4)
app.command(export.export, sort_key=5)
app.command(transform.transform, sort_key=6)
app.command(review.review, sort_key=7)
app.command(compare.compare, sort_key=8)
app.command(gate.gate, sort_key=9)
app.command(audit.audit, sort_key=10)
app.command(train.train, sort_key=11)
app.command(scan.scan, sort_key=12)
app.command(studies.before_after, sort_key=13)
app.command(studies.matrix, sort_key=14)
app.command(redteam.redteam)
app.command(suite.suite)
app.command(data.data)


def main() -> None:
    # OpenBLAS starts a spinning thread for each core, and shijin gives it no work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A run makes many records and few cycles, so the collector's default pace is wasted.
    gc.set_threshold(50_000, 10, 10)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(Printable("Warning: %(message)s"))
    logging.getLogger("shijin").addHandler(handler)
    try:
        app()
    except ShijinError as error:
        say(f"{'Incomplete' if isinstance(error, Incomplete) else 'Error'}: {error}")
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        say("Interrupted. Replies, labels and paid checks are saved, and the same command resumes.")
        os._exit(
            Incomplete.exit_status
        )  # The run is closed. A model's thread may be stuck, and is not awaited.
    except BrokenPipeError:  # As after `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
