"""Installed fonts for the characters that Matplotlib's own font lacks, such as Chinese."""

import functools
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from emolab.report import terminal


def add_fallback_fonts(figure: Figure) -> None:
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    if not texts:
        return
    families = _families_for(frozenset("".join(text.get_text() for text in texts)))
    for text in texts:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))


@functools.cache
def _families_for(characters: frozenset[str]) -> list[str]:
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    missing = {c for c in characters if c.isprintable() and not usual.get_char_index(ord(c))}
    if not missing:
        return []
    covered, families = {}, []
    # Matplotlib's stored list of fonts lacks those that were installed after its first use.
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
        terminal.remark([f"No installed font has {sample}, so a figure shows boxes. Install one."])
    return families
