import sys
from typing import Annotated, Unpack

from cyclopts import App, Parameter

import shijin
from shijin.cli.output import print_json
from shijin.errors import Incomplete
from shijin.options import DraftOptions, TableOptions
from shijin.text.display import printable

suite = App(name="suite", help="List, show, check and draft suites.", version_flags=(), sort_key=29)


@suite.command(name="list", sort_key=0)
def list_() -> None:
    """Name the bundled suites."""
    for one in shijin.suite_list():
        print(one.counts.summary(), *([one.card.about] if one.card else []), sep="\n  ")


@suite.command(sort_key=1)
def show(name: str, /, *, to: str | None = None, json: bool = False, **options: Unpack[TableOptions]) -> None:
    """Print a suite's data card, counts and first items.

    Args:
        name: A bundled suite, or a table.
        to: Also copy it to this new .xlsx, .csv, .tsv, .jsonl or .parquet file. A .toml gets teen's taxonomy.
        json: Print JSON, and nothing else.
    """
    info = shijin.suite_show(name, to, **options)
    if json:
        print_json(info)
    else:
        print(printable(info.describe()))


@suite.command(sort_key=2)
def check(*names: str, strict: bool = False, json: bool = False, **options: Unpack[TableOptions]) -> None:
    """Look for duplicates, gaps, missing controls and contact details. Exits with 1 if there are faults.

    Args:
        names: Bundled suites or tables. Several are also compared with one another.
        strict: Fail on warnings too.
        json: Print JSON, and nothing else.
    """
    result = shijin.suite_check(names, strict=strict, **options)
    if json:
        print_json(result)
    else:
        print(printable(result.describe()))
    if not result.passed:
        sys.exit(1)


@suite.command(sort_key=3)
def draft(
    taxonomy: str | None = None,
    /,
    *,
    model: str | None = None,
    out: str | None = None,
    judge: str | None = None,
    to: str | None = None,
    against: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    **options: Unpack[DraftOptions],
) -> None:
    """Have a model draft items, screen them, and write a sheet for people. The same command again resumes.

    Args:
        taxonomy: A table of domain, subdomain, scenario and risk, or a TOML file. Default: teen's.
        model: The model that writes.
        out: The folder that keeps the models' answers.
        judge: The model that screens. Default: the one that writes.
        to: The sheet. Default: sheet.xlsx in that folder.
        against: Suites that the items must not repeat, besides teen and teen-multi.
    """
    done = shijin.suite_draft(taxonomy, model, out=out, judge=judge, to=to, against=against or (), **options)
    print(printable(done.describe()))
    if done.problems:
        raise Incomplete("\n".join([*done.problems, "The same command resumes."]))
