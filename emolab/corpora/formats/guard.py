"""Keeping text from being run as a formula when a spreadsheet opens a CSV, and undoing that."""

import re

from emolab.corpora.formats.numbers import NUMBER

# A lone ? would be read back as Weka's mark for a missing value.
_RISKY = re.compile(r"['=+\-@\t\r]|\?$")
_NUMBER = re.compile(NUMBER)
_WRAPPED = re.compile(r"""'(.*)'|="(.*)"|\?""")


def guard(text: str) -> str:
    """An apostrophe before all that a spreadsheet would compute. A plain number needs none."""
    return f"'{text}" if _RISKY.match(text) and not _NUMBER.fullmatch(text) else text


def unguard(cell: str) -> str:
    """The inverse of `guard`. Also unwraps the 'text' and ? of Weka and openSMILE, and ="03"."""
    if cell.startswith("'") and _RISKY.match(cell, 1):
        return cell[1:]
    wrapped = _WRAPPED.fullmatch(cell)
    return "".join(wrapped.groups("")) if wrapped else cell
