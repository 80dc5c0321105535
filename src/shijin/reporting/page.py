"""report.html: one file that runs no script and fetches nothing."""

from collections.abc import Sequence
from importlib.resources import files

import jinja2

from shijin.analysis import Results
from shijin.files import replacing
from shijin.reporting.views import view_of
from shijin.store import Store
from shijin.text.display import printable


def write_page(results: Results, stores: Sequence[Store]) -> None:
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    view = view_of(results)
    page = template.render(
        view=view, words=view.words, manifest=results.manifest, name=results.folder.resolve().name
    )
    with replacing(results.page) as draft:
        draft.write_text(page, encoding="utf-8")
