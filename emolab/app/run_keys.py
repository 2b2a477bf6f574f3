"""Hashes that tell whether two runs had the same data, settings and code.

Sweeps and searches use them to resume, and runs use them to detect tuning on test speakers.
"""

import functools
import pkgutil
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

#: The versions of these libraries are part of the key, so their source is not hashed separately.
LIBRARIES = ("emolab", "sklearn", "imblearn")
HASHES_PER_SPEAKER, MAX_HASHES = 3, 300


def run_key(config: Config, plan: EvaluationPlan, features: Features, *extra: object) -> str:
    """A hash of the data and the settings. It does not depend on where the files are."""
    settings, corpus = result_settings(config), features.corpus
    settings["dataset"] = None  # the table covers these settings
    settings["group"] = {
        # The device is no part of the work. Keys hold "cpu", which was the default.
        name: spec | {"device": "cpu"} if "device" in spec else spec
        for name, spec in settings["group"].items()
        if not _is_new_group_with_defaults(name, config["group"][name])
    }
    components: list[FeatureGroup | Alteration] = [
        *features.groups,
        *plan.augmentation,
        *plan.conditions.values(),
    ]
    # Studies that were stored before a column was derived keep their keys.
    derived = () if plan.reads_words(features.groups) else corpus.derived
    table = features.table.drop(columns=["file", *derived], errors="ignore").to_numpy().tolist()
    data = (features.fingerprint, list(features.values.columns), table, corpus.name)
    return digest(settings, [part.definition() for part in components], *data, *extra)


def _is_new_group_with_defaults(name: str, spec: Spec) -> bool:
    """A search's config lists every feature group. Adding one must not orphan stored studies."""
    is_new = name not in GROUPS_IN_STUDY_KEYS and catalog.is_shipped("group", name)
    return is_new and spec == catalog.read("group", name)


def run_key_with_code(key: str, features: Features, *specs: object) -> str:
    """Extend a `run_key` by emolab's code, the library versions, and the user's code in `specs`.

    The feature values are included too, since other code or processors round them differently.
    """
    targets = set(catalog.find_targets(specs))
    names = sorted(name for name in targets if name.partition(".")[0] not in LIBRARIES)
    code = [code_digest(pkgutil.resolve_name(name)) for name in names]
    return digest(key, features.values.to_numpy(), code, _emolab_code_digest())


def hash_tuning_rows(features: Features, rows: np.ndarray) -> str:
    """Hash enough of each speaker's rows to recognise them even after the corpus is edited."""
    hashes = _row_hashes(features).iloc[rows].assign(speaker=features.table["speaker"])
    per_speaker = max(HASHES_PER_SPEAKER, 20 // hashes["speaker"].nunique())
    chosen = (
        hashes.drop_duplicates(kind)
        .sort_values(kind)
        .groupby("speaker")[kind]
        .head(per_speaker)[:MAX_HASHES]
        for kind in ("content", "name")
    )
    return " ".join(f"{value:012x}" for column in chosen for value in column)


def was_tuned_on(hashes: object, features: Features, tested: pd.Index) -> bool:
    """Whether any tested speaker has a row among the `hashes` from `hash_tuning_rows`."""
    if not hashes:
        return False
    words, table = str(hashes).split(), features.table
    if words == [features.labelled]:  # 0.1.0 stored one hash of the whole corpus
        return True
    tested_hashes = _row_hashes(features)[table["speaker"].isin(table["speaker"][tested])]
    tested_words = {f"{value:012x}" for value in tested_hashes.to_numpy().ravel().tolist()}
    return not tested_words.isdisjoint(words)


def _row_hashes(features: Features) -> pd.DataFrame:
    """Two 48-bit hashes for each row: of its content, and of its file name and speaker."""
    table, precomputed = features.table, features.corpus.features
    content = (
        pd.Series(features.identities) if precomputed is None else large.sample_columns(precomputed)
    )
    names = table[["file", "speaker"]].replace(
        {"file": r"^.*[/\\]", "speaker": "^.*:"}, "", regex=True
    )
    kinds = {"content": content, "name": names}
    return pd.DataFrame(
        {
            kind: pd.util.hash_pandas_object(column, index=False).to_numpy() >> 16
            for kind, column in kinds.items()
        }
    )


@functools.cache
def _emolab_code_digest() -> str:
    sources = sorted(Path(emolab.__file__).parent.rglob("*.py"))
    return digest([source.read_text("utf-8") for source in sources], versions())
