"""Results as tables of text, and those tables in each format."""

from emolab.report.tables.cells import (
    Marked,
    counted,
    p_value,
    percent,
    row_percentages,
    span,
    ua_with_interval,
    with_unit,
)
from emolab.report.tables.formats import latex_text, markdown_text, to_latex, to_markdown, to_rich

__all__ = [
    "Marked",
    "counted",
    "latex_text",
    "markdown_text",
    "p_value",
    "percent",
    "row_percentages",
    "span",
    "to_latex",
    "to_markdown",
    "to_rich",
    "ua_with_interval",
    "with_unit",
]
