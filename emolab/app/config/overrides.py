"""Quote the overrides that users type, so that Hydra's grammar accepts them."""

import re
from pathlib import Path

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from emolab.errors import UserError

# The values of these keys are always strings: paths, patterns, URIs and names.
TEXT_KEYS = {
    "path",
    "audio",
    "manifest",
    "out",
    "summary",
    "input",
    "model",
    "pattern",
    "storage",
    "cluster",
    "name",
    "url",
}

_parser = OverridesParser.create()


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quote_override(override: str, *, sweeping: bool) -> str:
    """Quote what Hydra would refuse or misread, such as `~/Müller (2), final.csv`."""
    key, _, value = override.partition("=")
    if value in ("", "null") or (value[0] == value[-1] in "'\"" and _parses(override)):
        return override
    name = key_of(override)
    if name.rpartition(".")[2] in TEXT_KEYS and not name.startswith("hydra"):
        if name == "dataset.path" and _is_list(value):
            files = (part.strip(" '\"") for part in value[1:-1].split(","))
            return f"{key}=[{','.join(map(_quoted, files))}]"
        parts = value.split(",")
        is_list = sweeping and all(Path(part).expanduser().exists() for part in parts)
        return f"{key}={','.join(map(_quoted, parts if is_list else [value]))}"
    if not _parses(override) and re.fullmatch(r"\{[^{}$]*\}", value):
        # The grammar has no quoted keys, so a dict such as {Ärger:anger} is read as YAML.
        created = f"${{oc.create:{_quoted(value.replace(':', ': '))}}}"
        return f"{key}={QuotedString(created, Quote.double).with_quotes()}"
    if not _parses(override):
        # Quote each word between the brackets and commas of lists, and the colons of dicts.
        delimiters = r"\[\]{}," + ":" * ("{" in value)
        words = rf"""\s*("[^"]*"|'[^']*')\s*(?=[{delimiters}]|$)|[^{delimiters}]+"""
        override = key + "=" + re.sub(words, lambda word: _quote_if_needed(word[0].strip()), value)
    if not _parses(override):
        raise UserError(f"Cannot read '{key}={value}'. Lists are [a,b] and dicts {{a:b,c:d}}.")
    return override


def expand(overrides: list[str]) -> list[list[str]]:
    """One list of overrides for each point of the grid."""
    parsed = _parser.parse_overrides(overrides)
    for override in parsed:
        if override.is_sweep_override() and not override.is_discrete_sweep():
            raise UserError(f"{override.input_line}: a sweep needs a list or range(a,b,step).")
    [grid] = BasicSweeper.split_arguments(parsed, None)
    return grid


def _is_list(value: str) -> bool:
    """Whether it is a list such as [train.csv,test.csv], and not a file with that name."""
    return value[0] + value[-1] == "[]" and not Path(value).exists()


def _quote_if_needed(word: str) -> str:
    return word if not word or _parses(f"key={word}") else _quoted(word)


def _quoted(text: str) -> str:
    literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)  # not an interpolation
    return QuotedString(literal, Quote.single).with_quotes()


def _parses(override: str) -> bool:
    try:
        _parser.parse_overrides([override])
    except HydraException:
        return False
    return True
