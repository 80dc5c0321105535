"""Results that a notebook displays."""

from shijin.analysis import Results
from shijin.reporting.content import content_of
from shijin.reporting.content.view import View
from shijin.reporting.markup import Markup, tag
from shijin.reporting.page.blocks import Blocks

_STYLE = Markup(
    ".shijin :is(th, td) { text-align: left } .shijin td small { display: block } .shijin small "
    "{ opacity: .7 }"
)


class DisplayedResults(Results, frozen=True):
    def _repr_html_(self) -> str:
        """The findings and the headline tables. No prompt or reply is in them."""
        view = View(self, folder=str(self.folder))
        content, blocks = content_of(view), Blocks(view, has_links=False)
        return str(
            tag(
                "div",
                tag("style", _STYLE),
                ([tag("h4", table.title), blocks.grid(table)] for table in content.summary),
                blocks.findings(content.findings),
                (tag("p", problem) for problem in self.problems),
                tag("p", view.words["reading"], " ", view.words("report_at", path=self.page)),
                # Jupyter would otherwise typeset whatever stands between dollar signs.
                class_="shijin tex2jax_ignore mathjax_ignore",
            )
        )
