"""Whatever names a corpus, or several, becomes one."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from emolab import catalog
from emolab.api.corpus import load_one
from emolab.corpora.corpus import Corpus
from emolab.corpora.filtering import filtered
from emolab.corpora.joining import concatenated, with_distinct_speakers, with_one_class_set
from emolab.corpora.scales import on_one_scale
from emolab.errors import UserError, unknown

SEVERAL = "several"
#: A dataset's name, a manifest, {"name": ..., settings}, or rows that are at hand.
Member: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | pd.DataFrame | Corpus


def load_corpus(name: Member | Sequence[Member] = "demo", **options: Any) -> Corpus:
    """Load one corpus, or several as one.

    Parameters
    ----------
    name : str, path, DataFrame, or a list of these
        A dataset of the command line, such as "emodb" or "folder"; a manifest's path; or a
        DataFrame with a manifest's columns, whose paths are relative to the current folder.
    **options
        The dataset's settings, such as `path`, `labels`, `mapping`, `targets` and `where`.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> len(emolab.load_corpus("demo", labels=["anger", "sadness"], where={"sex": "male"}).table)
    30
    """
    joining = {key: options.pop(key, value) for key, value in catalog.joining_options().items()}
    members = options.pop("corpora", None) if isinstance(name, str) and name == SEVERAL else name
    if members is None or (isinstance(members, list | tuple) and not members):
        raise UserError("Name the corpora, as in dataset=[emodb,ravdess].")
    classes = {key: options.get(key) for key in ("labels", "mapping")}
    if isinstance(members, list | tuple):
        if options.pop("path", None):
            raise UserError("Give each corpus its own path, as in {name:emodb,path:FOLDER}.")
        scale = options.pop("scale", None)
        shared = {key: value for key, value in options.items() if key not in classes and value}
        parts, public = _parts(members, shared)
        corpus = concatenated(on_one_scale(parts, scale))
    else:
        corpus, public = _load(spec_of(members), options), {}
        if "corpus" not in corpus.table:
            return filtered(corpus, joining["where"], joining["without"])
        if any(classes.values()):  # they apply once the corpora's synonyms are joined
            corpus = _load(spec_of(members), options | dict.fromkeys(classes))
    corpus = filtered(_with_named_corpora(corpus), joining["where"], joining["without"])
    corpus = with_one_class_set(corpus, **classes, unshared=joining["unshared_classes"])
    return with_distinct_speakers(corpus, public, joining["separate_speakers"])


def spec_of(member: Any) -> dict[str, Any]:
    """`name` and the dataset's settings."""
    if isinstance(member, Corpus):
        return {"name": member.name, "rows": member}
    if isinstance(member, pd.DataFrame):
        return {"name": "manifest", "path": member}
    if isinstance(member, Mapping):
        return {"name": "manifest", **member}
    datasets = catalog.choices("dataset")
    if member in datasets:
        return {"name": member}
    if Path(str(member)).suffix or Path(str(member)).expanduser().exists():
        return {"name": "manifest", "path": str(member)}
    raise unknown("dataset", member, datasets)


def corpus_names(specs: Sequence[Mapping[str, Any]]) -> list[str]:
    """A public corpus goes by its name, and one's own by its file's, or else its folder's."""

    def candidates(spec: Mapping[str, Any]) -> tuple[str, str]:
        given = spec.get("path")
        if spec.get("corpus") or public_name(spec) or not isinstance(given, str | os.PathLike):
            return (str(spec.get("corpus") or spec["name"]),) * 2
        path = Path(given).expanduser().absolute()
        return path.stem, path.parent.name

    short = [candidates(spec)[0] for spec in specs]
    names = [
        candidates(spec)[short.count(name) > 1] for spec, name in zip(specs, short, strict=True)
    ]
    return [name if names.count(name) == 1 else f"{name}{n}" for n, name in enumerate(names, 1)]


def public_name(spec: Mapping[str, Any]) -> str | None:
    """The same for datasets that one recipe loads, such as emodb and emodb6."""
    if not catalog.is_shipped("dataset", spec["name"]):
        return None
    target = catalog.read("dataset", spec["name"]).get("_target_", "")
    return target.split(".")[-2] if ".recipes." in target else None


def _parts(
    members: Sequence[Member], options: dict[str, Any]
) -> tuple[list[Corpus], dict[str, str]]:
    specs = [spec_of(member) for member in members]
    public: dict[str, str] = {}
    parts: list[Corpus] = []
    for spec, name in zip(specs, corpus_names(specs), strict=True):
        if any(name in set(part.table.get("corpus", ())) for part in parts):
            continue  # it names a corpus of a manifest that holds several
        part = _load({key: value for key, value in spec.items() if key != "corpus"}, options)
        if any(part.table.equals(other.table) for other in parts):
            raise UserError(f"The corpus {spec.get('path') or spec['name']} is named twice.")
        parts.append(replace(part, name=name))
        public |= {name: recipe} if (recipe := public_name(spec)) else {}
    return parts, public


def _load(spec: dict[str, Any], options: dict[str, Any]) -> Corpus:
    own = {key: value for key, value in spec.items() if key not in ("where", "without")}
    corpus = spec["rows"] if "rows" in spec else load_one(**options | own)
    return filtered(corpus, spec.get("where"), spec.get("without"))


def _with_named_corpora(corpus: Corpus) -> Corpus:
    names = corpus.table["corpus"].str.strip()
    if (blank := names == "").any() and not blank.all():
        raise UserError(f"The column corpus is blank for {corpus.table['file'][blank].iloc[0]}.")
    spelled = names.groupby(names.str.casefold()).transform("first").mask(blank, corpus.name)
    # In one order, however they were listed.
    order = np.argsort(spelled.to_numpy(), kind="stable")
    table = corpus.table.assign(corpus=spelled).iloc[order].reset_index(drop=True)
    values = None if corpus.features is None else corpus.features.iloc[order].reset_index(drop=True)
    return replace(corpus, table=table, features=values)
