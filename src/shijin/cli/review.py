import shlex
from contextlib import suppress
from typing import Unpack

import shijin
from shijin.cli.output import say
from shijin.options import ReviewOptions


def review(folder: str, /, *, to: str | None = None, **options: Unpack[ReviewOptions]) -> None:
    """Have people label a random sample, blind to the model and the judge.

    Args:
        folder: The folder of a run or an audit.
        to: Write the sample as an .xlsx or .csv sheet, and serve no page.
    """
    from shijin.api.reviews import labelled_run

    run = shlex.quote(str(labelled_run(folder)))
    if to is not None:
        sheet = shlex.quote(str(shijin.review(folder, to, **options)))
        say(f"Wrote {sheet}. When it is filled in: shijin import {sheet} --out {run} --rater NAME")
        return
    with shijin.review(folder, **options) as page, suppress(KeyboardInterrupt):
        say(f"Open this address to label {page.items} items. Each label is saved at once. Ctrl-C stops.")
        print(page.url, flush=True)
        page.wait()
    say(f"Stopped. The same command resumes. For the results: shijin report {run}")
