"""The one idea of the same data, settings and code, for sweeps, studies and tags."""

import functools
import pkgutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import emolab
from emolab import catalog
from emolab._runtime import large
from emolab._runtime.digests import code_digest, digest
from emolab._runtime.versions import versions
from emolab.api.evaluating import EvaluationPlan
from emolab.app.config.experiments import result_settings
from emolab.catalog import Config, Spec
from emolab.datasets.features import Features
from emolab.features.altered import Alteration
from emolab.features.group import FeatureGroup
from emolab.migration import GROUPS_IN_STUDY_KEYS

LIBRARIES = ("emolab", "sklearn", "imblearn")
MARKS_PER_SPEAKER, MOST_MARKS = 3, 300


def run_key(config: Config, plan: EvaluationPlan, features: Features, *further: object) -> str:
    """Changes with the data or the settings, but not with where the data lies."""
    settings = result_settings(config) | {"dataset": None}  # all that it decides is in the table
    settings["group"] = {
        name: spec
        for name, spec in settings["group"].items()
        if not _is_new_group_with_defaults(name, config["group"][name])
    }
    made: list[FeatureGroup | Alteration] = [
        *features.groups,
        *plan.augmentation,
        *plan.conditions.values(),
    ]
    table = features.table.drop(columns="file").to_numpy().tolist()
    data = (features.fingerprint, list(features.values.columns), table, features.corpus.name)
    return digest(settings, [part.definition() for part in made], *data, *further)


def _is_new_group_with_defaults(name: str, spec: Spec) -> bool:
    """A search's config lists every feature group. Adding one must not orphan stored studies."""
    is_new = name not in GROUPS_IN_STUDY_KEYS and catalog.is_shipped("group", name)
    return is_new and spec == catalog.read("group", name)


def run_key_with_code(work: str, features: Features, *specs: object) -> str:
    """`work`, done by this emolab, these libraries and the user's code that `specs` name.

    Extracted values count here, since other code or another processor rounds them differently.
    """
    own = sorted(name for name in {*_targets(specs)} if name.partition(".")[0] not in LIBRARIES)
    code = [code_digest(pkgutil.resolve_name(name)) for name in own]
    return digest(work, features.values.to_numpy(), code, _own_code())


def hash_tuning_rows(features: Features, rows: np.ndarray) -> str:
    """Enough of each speaker's rows to know them again after the corpus has been edited."""
    marks = _marks(features).iloc[rows].assign(speaker=features.table["speaker"])
    each = max(MARKS_PER_SPEAKER, 20 // marks["speaker"].nunique())
    chosen = (
        marks.drop_duplicates(kind)
        .sort_values(kind)
        .groupby("speaker")[kind]
        .head(each)[:MOST_MARKS]
        for kind in ("content", "name")
    )
    return " ".join(f"{mark:012x}" for own in chosen for mark in own)


def was_tuned_on(marks: object, features: Features, tested: pd.Index) -> bool:
    """Whether a tested speaker is among those whom `marks_of` marked."""
    if not marks:
        return False
    words, table = str(marks).split(), features.table
    if words == [features.labelled]:  # 0.1.0 marked the corpus as a whole
        return True
    theirs = _marks(features)[table["speaker"].isin(table["speaker"][tested])]
    return not {f"{mark:012x}" for mark in theirs.to_numpy().ravel().tolist()}.isdisjoint(words)


def _marks(features: Features) -> pd.DataFrame:
    """For each row, 48 bits for its content and 48 for its file's and its speaker's name."""
    table, ready_made = features.table, features.corpus.features
    content = (
        pd.Series(features.identities) if ready_made is None else large.sample_columns(ready_made)
    )
    names = table[["file", "speaker"]].replace(
        {"file": r"^.*[/\\]", "speaker": "^.*:"}, "", regex=True
    )
    kinds = {"content": content, "name": names}
    return pd.DataFrame(
        {
            k: pd.util.hash_pandas_object(own, index=False).to_numpy() >> 16
            for k, own in kinds.items()
        }
    )


def _targets(spec: object) -> Iterator[str]:
    if isinstance(spec, dict):
        yield from [spec["_target_"]] if "_target_" in spec else []
        spec = list(spec.values())
    for part in spec if isinstance(spec, list | tuple) else []:
        yield from _targets(part)


@functools.cache
def _own_code() -> str:
    sources = sorted(Path(emolab.__file__).parent.rglob("*.py"))
    return digest([source.read_text("utf-8") for source in sources], versions())
