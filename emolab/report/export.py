"""Export reports: check the output path, and render figures as PNG for screens or PDF for print."""

import functools
import io
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from emolab.errors import UserError, unknown
from emolab.report import terminal


def file_format(path: str | Path, formats: Collection[str]) -> str:
    """Return the path's suffix in lower case. It must be one of `formats`."""
    if (suffix := Path(path).suffix.lower()) not in formats:
        raise unknown("format", suffix, formats)
    return suffix


def checked_path(path: str | Path, overwrite: bool) -> Path:
    file = Path(path).expanduser()
    if file.exists() and not overwrite:
        raise UserError(f"{file} exists. Choose another name, or pass overwrite=True.")
    return file


def to_png(figure: Figure, dpi: int = 110, compression: int = 1) -> bytes:
    stream = io.BytesIO()
    with _literal_text(figure):
        figure.savefig(stream, format="png", dpi=dpi, pil_kwargs={"compress_level": compression})
    return stream.getvalue()


def to_pdf(*figures: Figure) -> bytes:
    """Render each figure on a page of its own size.

    Fonts are embedded as TrueType, because publishers refuse Matplotlib's default of Type 3.
    """
    from matplotlib.backends.backend_pdf import PdfPages  # slow to import, and no run needs it

    stream = io.BytesIO()
    with (
        matplotlib.rc_context({"pdf.fonttype": 42, "pdf.use14corefonts": False}),
        PdfPages(stream, metadata={"CreationDate": None}) as pages,
    ):
        for figure in figures:
            with _literal_text(figure):
                pages.savefig(figure, bbox_inches="tight", pad_inches=0.03)
    return stream.getvalue()


@contextmanager
def _literal_text(figure: Figure) -> Iterator[None]:
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # a label may hold dollar signs
    _add_fallback_fonts(figure)
    with warnings.catch_warnings():  # the user has already been told of missing characters
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _add_fallback_fonts(figure: Figure) -> None:
    """Use installed fonts for the characters that Matplotlib's font lacks, such as Chinese."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    if not texts:
        return
    families = _find_font_families(frozenset("".join(text.get_text() for text in texts)))
    for text in texts:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))


@functools.cache
def _find_font_families(characters: frozenset[str]) -> list[str]:
    default = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    missing = {c for c in characters if c.isprintable() and not default.get_char_index(ord(c))}
    if not missing:
        return []
    covered, families = {}, []
    # Matplotlib's font cache lacks the fonts that were installed after its first use.
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError):  # an unreadable font
            font = FT2Font(path)
            # The Last Resort font has a box for every character.
            if font.scalable and "lastresort" not in font.family_name.lower().replace(" ", ""):
                covered[path] = {c for c in missing if font.get_char_index(ord(c))}
    while useful := [path for path in covered if covered[path] & missing]:
        best = max(useful, key=lambda path: len(covered[path] & missing))
        family = FT2Font(best).family_name
        for path in useful:  # all its weights, so that Matplotlib can choose the regular one
            if FT2Font(path).family_name == family:
                font_manager.fontManager.addfont(path)
        families.append(family)
        missing -= covered[best]
    if missing:
        sample = "".join(sorted(missing)[:10])
        note = f"No installed font has {sample}, so a figure shows boxes. Install a font with them."
        terminal.remark([note])
    return families
