"""Loading one corpus, or several as one. Each dataset is read once, and passes these stages:

1. Read: a loader (`manifest`, `folder`, `table` or a recipe) reads the files, with `formats`, and
   finds the role of each column, with `columns`.
2. Validate: `validation` parses the annotations, checks the rows and removes leaking features.
3. Join: `joining` concatenates the corpora, if there are several.
4. Label: `labelling` counts the votes, and keeps, renames and merges the classes.

A corpus without labels keeps all its rows, in their order, and skips the last stage.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emolab import catalog
from emolab._runtime import large
from emolab.corpora.annotations.columns import AnnotationColumns
from emolab.corpora.annotations.ratings import check_targets_vary
from emolab.corpora.annotations.scales import align_scales
from emolab.corpora.cells import as_text
from emolab.corpora.columns.features import match_patterns
from emolab.corpora.corpus import Corpus
from emolab.corpora.diarization import qualify_diarized_speakers
from emolab.corpora.filtering import Filter, filter_rater_rows, filter_rows, parse_filters
from emolab.corpora.formats import audformat, kaldi
from emolab.corpora.headers import assigned_columns
from emolab.corpora.joining import (
    assign_joint_labels,
    check_class_codes,
    concatenate,
    keep_shared_classes,
    qualify_speakers,
)
from emolab.corpora.labelling import assign_labels, set_vote_rule, voted_rows
from emolab.corpora.speaker_table import add_speaker_columns
from emolab.corpora.validation import as_corpus, validate
from emolab.errors import UserError, unknown

SEVERAL = "several"
_CLASS_OPTIONS = ("labels", "mapping")
_VOTE_OPTIONS = ("ties", "min_agreement", "soft_labels")
_ANNOTATION_OPTIONS = ("targets", "raters", "votes", "missing", "levels", "scale")
#: A dataset's `name`, and its settings.
type Spec = Mapping[str, Any]
#: A dataset's name, a manifest, {"name": ..., settings}, a DataFrame or a loaded corpus.
type Member = str | os.PathLike[str] | Mapping[str, Any] | pd.DataFrame | Corpus


@dataclass(frozen=True)
class _Dataset:
    """A validated dataset, with those of its settings that have not been applied yet."""

    corpus: Corpus
    #: Its `labels` and `mapping`, where they are set.
    classes: dict[str, Any]
    filters: list[Filter]
    #: The filters that were already applied to individual raters' rows.
    applied: list[Filter] = field(default_factory=list)
    #: Whether the caller passed a corpus that had been loaded before.
    is_labelled: bool = False


def load_corpus(name: Member | Sequence[Member] = "demo", **options: Any) -> Corpus:
    """Load one corpus, or several as one.

    Parameters
    ----------
    name : str, path, DataFrame, or a list of these
        A dataset of the command line, such as "emodb" or "folder"; a manifest's path; or a
        DataFrame with a manifest's columns, whose paths are relative to the current folder.
    **options
        The dataset's settings, such as `path`, `labels`, `mapping`, `targets` and `where`.
        With `labels=False`, no labels are looked for, and every row is kept in its order.

    Returns
    -------
    Corpus
        If it has no labels, it can be checked and its features extracted, but it cannot be scored.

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
    filters = parse_filters(joining["where"], joining["without"])

    if isinstance(members, list | tuple):
        classes = {} if options.get("labels") is False else _pop_given(options, _CLASS_OPTIONS)
        specs = [spec_of(member) for member in members]
        corpus, public, filters = _load_several(specs, options, filters, classes)
    else:
        dataset = _load_dataset(options | spec_of(members), filters)
        filters = [each for each in filters if each not in dataset.applied]
        if "corpus" not in dataset.corpus.table:
            return qualify_diarized_speakers(filter_rows(_finish(dataset), filters))
        # The table holds several corpora, so its options are shared by them.
        classes, public, filters = dataset.classes, {}, [*dataset.filters, *filters]
        corpus = _finish(replace(dataset, classes={}, filters=[]), defer_labels=bool(classes))

    if corpus.why_unlabelled:
        corpus = filter_rows(assign_labels(corpus, **classes), filters)
    else:
        corpus = _label_jointly(corpus, classes, filters, unshared=joining["unshared_classes"])
    corpus = qualify_diarized_speakers(corpus)
    return qualify_speakers(corpus, public, bool(joining["separate_speakers"]))


def load_unlabelled(source: Member | Sequence[Member], **options: Any) -> Corpus:
    """Load utterances to predict. `load_unlabelled` never demands, guesses at or validates labels.

    `source` and `options` are those of `load_corpus`, and a folder of recordings needs no
    `dataset=folder`. Every row is kept, in its order, and `Corpus.as_listed` has the user's own
    columns. A row's `start` is NaN if it is a whole file. A loaded corpus is returned as it is.
    """
    if isinstance(source, Corpus):
        return source
    if isinstance(source, str | os.PathLike) and set(options) <= {"pattern", "where", "without"}:
        path = Path(source).expanduser()
        is_folder = path.is_dir() and source not in catalog.choices("dataset")
        if is_folder and not (kaldi.is_data_folder(path) or audformat.is_database(path)):
            source = {"name": "folder", "path": path}
    return load_corpus(source, **options | {"labels": False})


def _label_jointly(
    corpus: Corpus, classes: Spec, filters: Sequence[Filter], *, unshared: bool
) -> Corpus:
    on_labels = [each for each in filters if each.on_labels]
    corpus = filter_rows(_sort_by_corpus(corpus), [f for f in filters if f not in on_labels])
    corpus = assign_joint_labels(corpus, classes.get("labels"), classes.get("mapping"))
    corpus = filter_rows(corpus, on_labels)
    check_class_codes(corpus, classes.get("mapping"))
    corpus = keep_shared_classes(corpus, unshared=unshared)
    if classes:
        check_targets_vary(corpus.table, corpus.targets)
    return corpus


def _load_several(
    specs: Sequence[Spec], options: dict[str, Any], filters: list[Filter], classes: dict[str, Any]
) -> tuple[Corpus, dict[str, str], list[Filter]]:
    """Load and concatenate datasets, which share `options`, `filters` and `classes`.

    Also returns the public corpus that each name refers to, and the filters still to be applied.
    """
    options = {key: value for key, value in options.items() if value is not None}
    if "path" in options:
        raise UserError("Give each corpus its own path, as in {name:emodb,path:FOLDER}.")
    scale = options.pop("scale", None)
    voting = {key: value for key, value in _pop_given(options, _VOTE_OPTIONS).items() if value}

    named = dict(zip(corpus_names(specs), specs, strict=True))
    parts: dict[str, Corpus] = {}
    applied: dict[str, list[Filter]] = {}
    has_votes = False
    for name, spec in named.items():
        if any(name in set(part.table.get("corpus", ())) for part in parts.values()):
            continue  # the name refers to a corpus within an earlier manifest
        with _prefix_errors(name):
            dataset = _load_dataset(
                {**options, **spec, "corpus": name}, filters, classes, voting, scale
            )
            corpus = replace(_finish(dataset, defer_labels=bool(classes)), name=name)
        if any(corpus.table.equals(part.table) for part in parts.values()):
            raise UserError(f"The corpus {_path(spec) or spec['name']} is named twice.")
        parts[name], applied[name] = corpus, dataset.applied
        has_votes = has_votes or bool(voting and voted_rows(corpus).any())
    if voting and not has_votes:
        set_vote_rule(corpus, **voting)  # raises the error that these options need votes

    # A filter on raters' rows also applies to a corpus that has its column once per utterance.
    early = [each for each in filters if any(each in done for done in applied.values())]
    for name, corpus in parts.items():
        pending = [f for f in early if f not in applied[name] and f.column in corpus.table]
        parts[name] = filter_rows(corpus, pending)
    public = {name: recipe for name in parts if (recipe := public_name(named[name]))}
    joined = concatenate(align_scales(list(parts.values()), scale))
    return joined, public, [each for each in filters if each not in early]


def _load_dataset(
    spec: Spec,
    shared_filters: Sequence[Filter],
    shared_classes: Spec | None = None,
    shared_voting: Spec | None = None,
    shared_scale: Any = None,
) -> _Dataset:
    """Read and validate one dataset. The `shared_` options are those of the list that it is in."""
    settings = dict(spec)
    corpus_name = settings.pop("corpus", None) or settings["name"]
    filters = parse_filters(settings.pop("where", None), settings.pop("without", None))
    voting = {key: value for key, value in (shared_voting or {}).items() if key not in spec}
    if "rows" in settings:
        corpus, classes = settings.pop("rows"), _pop_given(settings, _CLASS_OPTIONS)
        if classes.get("labels") is False:
            corpus, classes = _without_labels(corpus), {}
        unusable = [key for key, value in settings.items() if key != "name" and value is not None]
        unusable += list(voting) if voting and voted_rows(corpus).any() else []
        if unusable:
            raise UserError(
                f"The corpus {corpus.name} is already loaded. Give {unusable[0]} when you load it."
            )
        return _Dataset(corpus, classes, filters, is_labelled=True)

    all_filters = [*filters, *shared_filters]
    corpus, settings = _read(settings, all_filters)
    corpus, applied = filter_rater_rows(corpus, all_filters)
    classes = _pop_given(settings, _CLASS_OPTIONS)
    keep = None
    if "keep" in settings and corpus.features is not None:
        keep = match_patterns(corpus.features.columns, settings["keep"])
    corpus = validate(
        corpus_name,
        corpus,
        shared_scale=shared_scale,
        label_column=assigned_columns(settings.get("columns")).get("label"),
        keep=keep,
        **{**(shared_classes or {}), **classes, **_pop_given(settings, _ANNOTATION_OPTIONS)},
    )
    voting = voting if voting and voted_rows(corpus).any() else {}
    corpus = set_vote_rule(corpus, **_pop_given(settings, _VOTE_OPTIONS) | voting)
    return _Dataset(corpus, classes, [each for each in filters if each not in applied], applied)


def _read(spec: Spec, filters: Sequence[Filter]) -> tuple[Corpus, dict[str, Any]]:
    """Call a dataset's loader. Also return its settings, completed from conf/dataset."""
    defaults = catalog.corpus_options()
    settings = defaults | catalog.resolve("dataset", spec)
    arguments = {key: value for key, value in settings.items() if key not in defaults}
    if settings["path"] is not None:  # a loader need not take `path` while it is unset
        arguments["path"] = settings["path"]
    if unlabelled := settings["labels"] is False:
        settings |= dict.fromkeys([*_CLASS_OPTIONS, *_VOTE_OPTIONS, *_ANNOTATION_OPTIONS])
    annotations = AnnotationColumns.of(settings["targets"], settings["raters"], settings["votes"])
    optional = {"path": None, "rated": annotations.columns, "filtered": [f.column for f in filters]}
    loaded = catalog.build(arguments, offered=optional | {"unlabelled": unlabelled})
    corpus = as_corpus(spec["name"], loaded)
    corpus = _without_labels(corpus) if unlabelled else corpus
    if settings["speakers"] is not None:
        corpus = add_speaker_columns(corpus, settings["speakers"], settings.get("encoding"))
    if "transcript" in (table := corpus.table):
        others = (table[name] for name in table if name != "transcript")
        if public_name(spec) or any(map(table["transcript"].equals, others)):
            corpus = replace(corpus, derived=("transcript",))
    return corpus, settings


def _without_labels(corpus: Corpus) -> Corpus:
    """Blank the labels that a recipe or a pattern gives."""
    table, why = corpus.table.assign(label=""), "dataset.labels is false."
    return replace(corpus, table=table, targets=(), judgements=None, why_unlabelled=why)


def _finish(dataset: _Dataset, *, defer_labels: bool = False) -> Corpus:
    """Label a dataset, and apply its filters.

    With `defer_labels`, the votes stay uncounted until the corpora are joined, so that a shared
    mapping can merge classes first. A dataset whose own options need its labels is labelled anyway.
    """
    corpus = dataset.corpus
    can_wait = defer_labels and not any(each.on_labels for each in dataset.filters)
    if dataset.classes or not (can_wait or dataset.is_labelled):
        corpus = assign_labels(corpus, **dataset.classes)
        check_targets_vary(corpus.table, corpus.targets)
    return filter_rows(corpus, dataset.filters)


def _pop_given(options: dict[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    """Remove `keys` from `options`, and return those that were set."""
    return {key: value for key in keys if (value := options.pop(key, None)) is not None}


@contextmanager
def _prefix_errors(name: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{name}: {error}") from error


def read_corpus_column(spec: Spec) -> set[str]:
    """Return the values of a dataset's column `corpus`, without validating the dataset."""
    filters = parse_filters(spec.get("where"), spec.get("without"))
    joining = catalog.joining_options()
    table = _read({k: value for k, value in spec.items() if k not in joining}, filters)[0].table
    return set(as_text(table["corpus"]).str.strip()) if "corpus" in table else set()


def spec_of(member: Any) -> dict[str, Any]:
    """Normalise a member of a list of datasets to a dict with `name` and its settings."""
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
    """Name each corpus uniquely: by its dataset if public, else by its file or folder."""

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
    """Return the recipe of a public dataset. emodb and emodb6 have the same one."""
    if not catalog.is_shipped("dataset", spec["name"]):
        return None
    target = catalog.read("dataset", spec["name"]).get("_target_", "")
    return target.split(".")[-2] if ".recipes." in target else None


def _path(spec: Spec) -> Path | None:
    given = spec.get("path")
    return Path(given) if isinstance(given, str | os.PathLike) else None


def _sort_by_corpus(corpus: Corpus) -> Corpus:
    """Unify the spellings in the column `corpus`, and sort by it, whatever the listed order."""
    names = corpus.table["corpus"].str.strip()
    if (blank := names == "").any() and not blank.all():
        raise UserError(f"The column corpus is blank for {corpus.table['file'][blank].iloc[0]}.")
    spelled = names.groupby(names.str.casefold()).transform("first").mask(blank, corpus.name)
    order = np.argsort(spelled.to_numpy(), kind="stable")
    table = corpus.table.assign(corpus=spelled).iloc[order].reset_index(drop=True)
    values = None if corpus.features is None else large.take(corpus.features, order)
    return replace(corpus, table=table, features=values)
