"""Outputs that the ledger does not know: those of 0.1.0, or of another machine.

A kind that is not listed here is known by the ledger alone. In doubt, a file is the user's.
"""

import itertools
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import yaml

from emolab import catalog
from emolab.api.storage.replaceable import is_model_file
from emolab.corpora.formats.guard import unguard

# How a comparison starts and ends, as Markdown, LaTeX and HTML.
_COMPARISON = re.compile(
    r"\| run \| UA \| 95% interval \|.*take the place of speakers\.\n"
    r"|% Needs the package booktabs\. Scores are in percent\..*\\end\{tabular\}\n"
    r"|<!doctype html>.{,300}<title>emolab: comparison of runs</title>.*",
    re.DOTALL,
)


def looks_like(path: Path, kind: str) -> bool:
    try:
        return kind in _LOOKS and _LOOKS[kind](path)
    except Exception:  # a file of another sort can surface as almost any error
        return False


def _predictions(path: Path) -> bool:
    """No column was added, and each label is still the most probable class."""
    names = _columns(path)
    if names[:4] != ["file", "start", "end", "label"] or len(names) < 6:
        return False
    if path.suffix.lower() == ".parquet":
        table = pd.read_parquet(path)
    else:
        table = pd.read_csv(path, converters={"label": unguard})
    probabilities = table[names[4:]].astype(float)
    highest = probabilities.max(axis=1)
    agrees = (table["label"] == "") & highest.isna()
    for name in names[4:]:
        agrees |= ("p_" + table["label"] == name) & (probabilities[name] == highest)
    return all(name.startswith("p_") for name in names[4:]) and bool(agrees.all())


def _features(path: Path) -> bool:
    names = _columns(path)
    described = {"file", "speaker", "label"}
    groups = {name.partition(".")[0] for name in names} - described - {"start", "end", "fold"}
    return described <= set(names) and bool(groups) and groups <= set(catalog.choices("group"))


def _columns(path: Path) -> list[str]:
    if path.suffix.lower() == ".arff":
        with path.open(encoding="utf-8") as stream:
            header = "".join(itertools.takewhile(lambda line: line != "@data\n", stream))
        return re.findall(r"@attribute '([^']*)'", header) if "@relation emolab" in header else []
    if path.suffix.lower() == ".parquet":
        import pyarrow.parquet

        return pyarrow.parquet.read_schema(path).names
    return list(pd.read_csv(path, nrows=0))


def _picture(path: Path, *, width: int, height: int | None = None) -> bool:
    from PIL import Image

    with Image.open(path) as image:
        drawn = image.info["Software"].startswith("Matplotlib") and round(image.info["dpi"][0])
        return drawn == 110 and image.size == (width, height or image.height)


def _experiment(path: Path) -> bool:
    """It was tuned, and has no comment or layout of the user's."""
    text = path.read_text("utf-8")
    settings = yaml.safe_load(text)
    written = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
    return bool(settings["tuned_on"]) and text == f"# @package _global_\n{written}"


_LOOKS: dict[str, Callable[[Path], bool]] = {
    "model": is_model_file,
    "predictions": _predictions,
    "feature table": _features,
    "picture": partial(_picture, width=1100, height=770),
    "timeline": partial(_picture, width=1210),
    "experiment": _experiment,
    "comparison": lambda path: bool(_COMPARISON.fullmatch(path.read_text("utf-8"))),
}
