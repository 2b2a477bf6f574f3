"""Render sections as one self-contained HTML file. All text in it is escaped."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure
from rich.cells import cell_len

import emolab
from emolab.report.export import to_png
from emolab.report.tables import numeric_columns, to_cells

DOTS_PER_INCH, CSS_PIXELS_PER_INCH = 160, 96
#: The width of a phone's screen and of a cell's padding, in characters.
PHONE_WIDTH, CELL_PADDING = 42, 2


class Card(NamedTuple):
    title: str
    lines: Sequence[str]
    mp3: bytes | None


@dataclass(frozen=True)
class Section:
    """A section of a page. Its parts are shown in the order of these fields."""

    title: str
    findings: Sequence[str] = ()
    figures: Mapping[str, Figure] | None = None
    #: The tables by caption. A caption may be "".
    tables: Mapping[str, pd.DataFrame] | None = None
    cards: Sequence[Card] = ()
    method: str = ""


def render_page(
    title: str, lead: Sequence[str], caveats: Sequence[str], sections: Sequence[Section]
) -> str:
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    helpers = {"to_cells": to_cells, "numeric_columns": numeric_columns, "zip": zip}
    helpers |= {"embed_figure": _embed_figure, "to_base64": _to_base64, "is_wide": _is_wide}
    return jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        title=title,
        lead=lead,
        caveats=caveats,
        sections=sections,
        version=emolab.__version__,
        **helpers,
    )


def strip_folders(text: str) -> str:
    """Reduce paths to file names, so that a page can be shared without showing local folders."""
    return re.sub(r"""(?<![^\s'"(\[=])(~?|[A-Za-z]:)([/\\][^/\\\n,;]+)+[/\\]""", "", text)


def _is_wide(table: pd.DataFrame) -> bool:
    """Tell whether the table is wider than a phone's screen, even with wrapped headings."""
    columns = zip(table.columns, *to_cells(table), strict=True)
    texts = ([*str(name).split(), *map(str, cells)] for name, *cells in columns)
    return sum(max(map(cell_len, column)) + CELL_PADDING for column in texts) > PHONE_WIDTH


def _embed_figure(figure: Figure) -> tuple[str, int]:
    """Return the figure as a base64 PNG, and its width in CSS pixels."""
    width = round(CSS_PIXELS_PER_INCH * figure.get_figwidth())
    return _to_base64(to_png(figure, DOTS_PER_INCH, compression=6)), width


def _to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
