"""The view that suits each kind of results."""

from shijin.analysis import Results
from shijin.reporting.audit_view import AuditView
from shijin.reporting.comparison_view import ComparisonView
from shijin.reporting.run_view import RunView
from shijin.reporting.view import View

_VIEWS: dict[str, type[View]] = {"run": RunView, "audit": AuditView, "comparison": ComparisonView}


def view_of(results: Results) -> View:
    return _VIEWS[results.kind](results)
