"""A page of sections as one HTML file that loads nothing. All text in it is escaped."""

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
from emolab.report.tables import cells_of, numeric_columns

DOTS_PER_INCH, CSS_PIXELS_PER_INCH = 160, 96
#: How many characters fit across a phone, and how many the padding of a cell takes.
PHONE_WIDTH, CELL_PADDING = 42, 2


class Card(NamedTuple):
    title: str
    lines: Sequence[str]
    mp3: bytes | None


@dataclass(frozen=True)
class Section:
    """Shown in this order."""

    title: str
    findings: Sequence[str] = ()
    figures: Mapping[str, Figure] | None = None
    #: By caption, which may be "".
    tables: Mapping[str, pd.DataFrame] | None = None
    cards: Sequence[Card] = ()
    method: str = ""


def html(
    title: str, lead: Sequence[str], caveats: Sequence[str], sections: Sequence[Section]
) -> str:
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    helpers = {"cells_of": cells_of, "numeric_columns": numeric_columns, "zip": zip}
    helpers |= {"picture": _picture, "encoded": _encoded, "is_wide": _is_wide}
    return jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        title=title,
        lead=lead,
        caveats=caveats,
        sections=sections,
        version=emolab.__version__,
        **helpers,
    )


def without_folders(text: str) -> str:
    """A page travels, and the folders of this machine need not."""
    return re.sub(r"""(?<![^\s'"(\[=])(~?|[A-Za-z]:)([/\\][^/\\\n,;]+)+[/\\]""", "", text)


def _is_wide(table: pd.DataFrame) -> bool:
    """Whether a phone cannot show it without scrolling. Headings may wrap at their spaces."""
    columns = zip(table.columns, *cells_of(table), strict=True)
    texts = ([*str(name).split(), *map(str, cells)] for name, *cells in columns)
    return sum(max(map(cell_len, column)) + CELL_PADDING for column in texts) > PHONE_WIDTH


def _picture(figure: Figure) -> tuple[str, int]:
    width = round(CSS_PIXELS_PER_INCH * figure.get_figwidth())
    return _encoded(to_png(figure, DOTS_PER_INCH, compression=6)), width


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
