"""Weka's attribute-relation file format (ARFF), as Weka 3.6 reads it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from emolab.corpora.formats.sheet import Row, Sheet, TextFile, as_frame, collect_cells
from emolab.errors import UserError

_NUMERIC = ("numeric", "real", "integer")
_QUOTED_OR_COMMENT = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*)""")
_ESCAPES = {"\\": "\\\\", "'": "\\'", '"': '\\"', "%": "\\%", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()}
_ESCAPE_TABLE = str.maketrans(_ESCAPES)


def quote(text: str) -> str:
    return f"'{text.translate(_ESCAPE_TABLE)}'"


def read(file: TextFile) -> Sheet:
    """Read text cells, indexed by line number. Non-numeric attributes become categorical."""
    path = file.path
    lines = ((n, tokens) for n, line in enumerate(file, 1) if (tokens := _tokenize(line)))
    names: list[str] = []
    zeros: list[str] = []
    text: list[str] = []
    for line, tokens in lines:
        keyword = tokens[0].lower()
        if keyword == "@data" and names:
            cells, index = collect_cells(_dense_rows(lines, zeros, path), len(names))
            table = as_frame(cells, index, names, path).astype(dict.fromkeys(text, "category"))
            # Weka takes the last attribute as the class.
            return Sheet(path, table, default_label=names[-1] if names[-1] in text else None)
        if keyword == "@attribute" and len(tokens) > 2 and tokens[2].lower() != "relational":
            names.append(tokens[1])
            # A value that a sparse row omits is 0, or a nominal attribute's first value.
            zeros.append("0" if tokens[2].lower() in _NUMERIC else "".join(tokens[3:4]))
            text += [] if tokens[2].lower() in _NUMERIC else [tokens[1]]
        elif keyword != "@relation":
            raise UserError(f"Line {line} of {path} is not a plain ARFF @attribute or @data line.")
    raise UserError(f"{path} has no @data section.")


class _Brace(str):
    """A brace outside quotes."""


def _tokenize(line: str) -> list[str]:
    """Split a line as Weka does: a comma is white space, and a bare ? is a missing value ("")."""
    tokens: list[str] = []
    for place, part in enumerate(_QUOTED_OR_COMMENT.split(line)):
        if place % 2 == 0:
            words = part.replace(",", " ").replace("{", " { ").replace("}", " } ").split()
            if any(mark in part for mark in "?{}"):
                words = [_Brace(w) if w in ("{", "}") else "" if w == "?" else w for w in words]
            tokens += words
        elif not part.startswith("%"):
            tokens.append(re.sub(r"\\.", lambda m: _UNESCAPES.get(m[0], m[0][1]), part[1:-1]))
    return tokens


def _dense_rows(lines: Iterable[Row], zeros: list[str], path: Path) -> Iterator[Row]:
    for line, tokens in lines:
        if len(tokens) > 3 and isinstance(tokens[-3], _Brace) and tokens[-3] == "{":
            raise UserError(
                f"Line {line} of {path} has an instance weight; emolab reads no weights."
            )
        if isinstance(tokens[0], _Brace):
            pairs, tokens = tokens[1:-1], zeros.copy()
            try:
                for place, value in zip(pairs[::2], pairs[1::2], strict=True):
                    tokens[int(place)] = value
            except (ValueError, IndexError) as error:
                raise UserError(f"Line {line} of {path} is not a valid sparse row.") from error
        if len(tokens) != len(zeros):
            raise UserError(
                f"Line {line} of {path} has {len(tokens)} values for {len(zeros)} attributes."
            )
        yield line, tokens
