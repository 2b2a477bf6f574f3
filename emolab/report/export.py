"""Figures become bytes: PNG for screens, PDF for print."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from emolab.report.figures.fonts import add_fallback_fonts


def png(figure: Figure, dpi: int = 110, compression: int = 1) -> bytes:
    stream = io.BytesIO()
    with _as_text(figure):
        figure.savefig(stream, format="png", dpi=dpi, pil_kwargs={"compress_level": compression})
    return stream.getvalue()


def pdf(*figures: Figure) -> bytes:
    """A page of its own size for each. Publishers refuse Matplotlib's usual Type 3 fonts."""
    from matplotlib.backends.backend_pdf import PdfPages  # slow to import, and no run needs it

    stream = io.BytesIO()
    with (
        matplotlib.rc_context({"pdf.fonttype": 42, "pdf.use14corefonts": False}),
        PdfPages(stream, metadata={"CreationDate": None}) as pages,
    ):
        for figure in figures:
            with _as_text(figure):
                pages.savefig(figure, bbox_inches="tight", pad_inches=0.03)
    return stream.getvalue()


@contextmanager
def _as_text(figure: Figure) -> Iterator[None]:
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # a label may hold dollar signs
    add_fallback_fonts(figure)
    with warnings.catch_warnings():  # that function has named any missing characters
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield
