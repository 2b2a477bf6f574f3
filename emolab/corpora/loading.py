"""Loading one corpus, or several as one."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emolab import catalog
from emolab._runtime import large
from emolab.corpora.annotations.columns import Claims
from emolab.corpora.annotations.scales import align_scales
from emolab.corpora.columns.measurements import matching
from emolab.corpora.corpus import Corpus
from emolab.corpora.filtering import Filter, filtered, filters_of, with_ratings_filtered
from emolab.corpora.headers import given
from emolab.corpora.joining import (
    concatenated,
    refuse_shared_codes,
    with_distinct_speakers,
    with_joined_classes,
    with_shared_classes,
)
from emolab.corpora.labelling import LATER, assign_labels, voted_rows
from emolab.corpora.speaker_table import with_speaker_table
from emolab.corpora.validation import as_corpus, prepare
from emolab.errors import UserError, unknown


def load_one(name: str, *, classes_later: bool = False, **options: Any) -> Corpus:
    """The dataset `name` of conf/dataset. Options that every dataset has go to `prepare`.

    With `classes_later`, votes are left uncounted, unless the dataset chooses classes of its own.
    """
    return load_filtering_ratings(name, [], classes_later=classes_later, **options)[0]


def load_filtering_ratings(
    name: str, filters: Sequence[Filter], /, *, classes_later: bool = False, **options: Any
) -> tuple[Corpus, list[Filter]]:
    """Also applies, and returns, those of the filters that choose among raters' rows."""
    spec = catalog.resolve("dataset", {"name": name, **options})
    common = {key: spec.pop(key, value) for key, value in catalog.corpus_options().items()}
    if classes_later and common["labels"] is None and common["mapping"] is None:
        common["mapping"] = LATER
    # A loader need not take `path` while it is unset.
    path, speakers = common.pop("path"), common.pop("speakers")
    claims = Claims.of(common["targets"], common["raters"], common["votes"])
    offered = {"path": path, "rated": claims.columns, "filtered": [f.column for f in filters]}
    loaded = catalog.build(spec | ({} if path is None else {"path": path}), offered=offered)
    corpus = as_corpus(name, loaded)
    if speakers is not None:
        corpus = with_speaker_table(corpus, speakers, spec.get("encoding"))
    corpus, applied = with_ratings_filtered(corpus, filters)
    label_column = given(spec.get("columns")).get("label")
    kept = None
    if "keep" in spec and corpus.features is not None:
        kept = matching(corpus.features.columns, spec["keep"])
    return prepare(name, corpus, label_column=label_column, kept=kept, **common), applied


SEVERAL = "several"
CLASS_OPTIONS = ("labels", "mapping")
VOTE_OPTIONS = ("ties", "min_agreement", "soft_labels")
#: A dataset's `name`, and its settings.
type Spec = Mapping[str, Any]
#: A dataset's name, a manifest, {"name": ..., settings}, or rows that are at hand.
type Member = str | os.PathLike[str] | Mapping[str, Any] | pd.DataFrame | Corpus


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
    for key in ("unshared_classes", "separate_speakers"):
        if joining[key] not in (True, False, None):
            raise UserError(f"dataset.{key} is true or false.")
    members = options.pop("corpora", None) if isinstance(name, str) and name == SEVERAL else name
    if members is None or (isinstance(members, list | tuple) and not members):
        raise UserError("Name the corpora, as in dataset=[emodb,ravdess].")
    filters = filters_of(joining["where"], joining["without"])
    # Among several corpora, these apply once the synonyms are joined.
    classes = {key: options.get(key) for key in CLASS_OPTIONS}
    chooses = any(value is not None for value in classes.values())
    others = {key: value for key, value in options.items() if key not in classes}
    if isinstance(members, list | tuple):
        specs = [spec_of(member) for member in members]
        corpus, public, applied = _joined(specs, others, filters, chooses)
    else:
        (corpus, applied), public = _load(spec_of(members), options, filters), {}
        if "corpus" not in corpus.table:
            return filtered(corpus, [own for own in filters if own not in applied])
        if chooses:
            corpus, _ = _load(spec_of(members), others, filters, classes_later=True)
    filters = [own for own in filters if own not in applied]
    corpus = filtered(_with_named_corpora(corpus), [own for own in filters if not own.on_labels])
    corpus = with_joined_classes(corpus, **classes)
    corpus = filtered(corpus, [own for own in filters if own.on_labels])
    if isinstance(members, list | tuple):
        refuse_shared_codes(corpus, classes["mapping"])
    corpus = with_shared_classes(corpus, unshared=joining["unshared_classes"])
    return with_distinct_speakers(corpus, public, bool(joining["separate_speakers"]))


def spec_of(member: Any) -> dict[str, Any]:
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


def corpus_names(specs: Sequence[Spec]) -> list[str]:
    """A public corpus goes by its name, and one's own by its file's, or else its folder's."""

    def candidates(spec: Spec) -> tuple[str, str]:
        if spec.get("corpus") or public_name(spec) or not (given := _path(spec)):
            return (str(spec.get("corpus") or spec["name"]),) * 2
        path = given.expanduser().absolute()
        return path.stem, path.parent.name

    short = [candidates(spec)[0] for spec in specs]
    names = [
        candidates(spec)[short.count(name) > 1] for spec, name in zip(specs, short, strict=True)
    ]
    return [name if names.count(name) == 1 else f"{name}{n}" for n, name in enumerate(names, 1)]


def public_name(spec: Spec) -> str | None:
    """The same for datasets that one recipe loads, such as emodb and emodb6."""
    if not catalog.is_shipped("dataset", spec["name"]):
        return None
    target = catalog.read("dataset", spec["name"]).get("_target_", "")
    return target.split(".")[-2] if ".recipes." in target else None


def _joined(
    specs: Sequence[Spec], options: dict[str, Any], filters: list[Filter], classes_later: bool
) -> tuple[Corpus, dict[str, str], list[Filter]]:
    """The corpora as one; the public corpus that a name stands for; and the filters applied."""
    applied: dict[str, list[Filter]] = {}
    options = {key: value for key, value in options.items() if value is not None}
    if "path" in options:
        raise UserError("Give each corpus its own path, as in {name:emodb,path:FOLDER}.")
    scale = options.pop("scale", None)
    voting = {key: value for key in VOTE_OPTIONS if (value := options.pop(key, None))}

    def part(name: str, spec: Spec, **further: Any) -> Corpus:
        try:
            corpus, applied[name] = _load(spec, options | further, filters, classes_later)
            return replace(corpus, name=name)
        except UserError as error:
            raise UserError(f"{name}: {error}") from error

    named, parts = dict(zip(corpus_names(specs), specs, strict=True)), dict[str, Corpus]()
    for name, spec in named.items():
        if any(name in set(other.table.get("corpus", ())) for other in parts.values()):
            continue  # it names a corpus of a manifest that holds several
        loaded = part(name, spec)
        if any(loaded.table.equals(other.table) for other in parts.values()):
            raise UserError(f"The corpus {_path(spec) or spec['name']} is named twice.")
        parts[name] = loaded
    if voting:  # for those that have votes; if none has, the first says so
        voted = [name for name in parts if voted_rows(parts[name]).any()] or list(parts)
        parts |= {name: part(name, named[name], **voting) for name in voted}
    public = {name: recipe for name in parts if (recipe := public_name(named[name]))}
    # A filter on raters' rows also holds for a corpus that has its column for each utterance.
    early = [own for own in filters if any(own in done for done in applied.values())]
    for name, corpus in parts.items():
        pending = [own for own in early if own not in applied[name] and own.column in corpus.table]
        parts[name] = filtered(corpus, pending)
    return concatenated(align_scales(list(parts.values()), scale)), public, early


def _load(
    spec: Spec, options: dict[str, Any], shared: list[Filter], classes_later: bool = False
) -> tuple[Corpus, list[Filter]]:
    """With its own filters applied, and those `shared` ones that are on raters' rows."""
    own = options | dict(spec)
    own.pop("corpus", None)
    filters = filters_of(own.pop("where", None), own.pop("without", None))
    if "rows" in own:
        return filtered(_as_loaded(**own), filters), []
    # A filter on labels needs them now.
    later = classes_later and not any(each.on_labels for each in filters)
    name = own.pop("name")
    corpus, applied = load_filtering_ratings(name, filters + shared, classes_later=later, **own)
    return filtered(corpus, [each for each in filters if each not in applied]), applied


def _as_loaded(
    name: str, rows: Corpus, labels: Any = None, mapping: Any = None, **options: Any
) -> Corpus:
    if given := [key for key, value in options.items() if value is not None]:
        raise UserError(f"The corpus {name} is already loaded. Give {given[0]} when you load it.")
    return rows if labels is None and mapping is None else assign_labels(rows, labels, mapping)


def _path(spec: Spec) -> Path | None:
    given = spec.get("path")
    return Path(given) if isinstance(given, str | os.PathLike) else None


def _with_named_corpora(corpus: Corpus) -> Corpus:
    names = corpus.table["corpus"].str.strip()
    if (blank := names == "").any() and not blank.all():
        raise UserError(f"The column corpus is blank for {corpus.table['file'][blank].iloc[0]}.")
    spelled = names.groupby(names.str.casefold()).transform("first").mask(blank, corpus.name)
    # In one order, however they were listed.
    order = np.argsort(spelled.to_numpy(), kind="stable")
    table = corpus.table.assign(corpus=spelled).iloc[order].reset_index(drop=True)
    values = None if corpus.features is None else large.take(corpus.features, order)
    return replace(corpus, table=table, features=values)
