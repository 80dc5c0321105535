"""From results to what a report says: findings, figures and tables."""

from shijin.reporting.content.parts import Content, Table
from shijin.reporting.content.view import View

_TOPICS = ("overall", "change", "models", "weak", "flips", "forms", "controls", "leaks", "missing", "judge")


def _filled(tables: list[Table]) -> list[Table]:
    return [
        table._replace(keys=[key[:1].upper() + key[1:] for key in table.keys])
        for table in tables
        if table.rows and table.columns
    ]


def content_of(view: View) -> Content:
    """Whatever the results do not support is left out."""
    if view.results.kind == "audit":
        from shijin.reporting.content.audit import audit_content as build
    elif view.results.kind == "comparison":
        from shijin.reporting.content.comparison import comparison_content as build
    else:
        from shijin.reporting.content.run import run_content as build
    content = build(view)
    sections = [one._replace(tables=_filled(one.tables)) for one in content.sections]
    return content._replace(
        findings=sorted(content.findings, key=lambda one: _TOPICS.index(one.topic)),
        sections=[one for one in sections if one.figures or one.tables],
        summary=_filled(content.summary),
    )
