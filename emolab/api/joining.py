"""Several corpora as one."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from emolab.api.corpus import load_one
from emolab.corpora.corpus import Corpus, prepare
from emolab.errors import UserError


def load_corpus(name: str = "demo", **options: Any) -> Corpus:
    return load_one(name, **options)


def cross_corpus(
    train: Sequence[Corpus],
    test: Corpus,
    *,
    labels: Sequence[str] | None = None,
    mapping: str | Mapping[str, str | None] | None = None,
) -> Corpus:
    """One corpus whose own split trains on `train` and tests on `test`, on the shared classes.

    `labels` and `mapping` apply to all of them, before the shared classes are found.
    """
    corpora = [*train, test]
    names = [corpus.name for corpus in corpora]
    if any(corpus.table.equals(test.table) for corpus in train):
        raise UserError(
            f"The corpus {test.name} would be both trained and tested on. Name the other one, "
            "as in: dataset=emodb protocol=cross_corpus protocol.test=ravdess"
        )
    # Speaker 03 of EmoDB is not speaker 03 of RAVDESS. In two manifests, or in two releases of
    # one corpus, the same name is taken to be the same person.
    shared_audio = pd.concat([corpus.table["file"] for corpus in train]).isin(test.table["file"])
    tables = [
        corpus.table.assign(
            speaker=corpus.table["speaker"].radd("" if shared_audio.any() else f"{corpus.name}:"),
            fold="test" if corpus is test else "train",
            corpus=tag,
        )
        for corpus, tag in zip(corpora, _distinct(names), strict=True)
    ]
    joined = Corpus(
        "",
        pd.concat(tables, ignore_index=True),
        _joined_features(corpora),
        synthetic=any(corpus.synthetic for corpus in corpora),
        notes=tuple(note for corpus in corpora for note in corpus.notes),
    )
    joined = prepare(
        f"{'+'.join(names[:-1])}-to-{test.name}", joined, labels=labels, mapping=mapping
    )
    classes = joined.table.groupby("fold")["label"].agg(set)
    shared = classes.get("train", set()) & classes.get("test", set())
    if len(shared) < 2:
        found = "; ".join(f"{side}: {', '.join(sorted(own))}" for side, own in classes.items())
        raise UserError(
            f"The corpora share fewer than two classes ({found}). Rename them with dataset.mapping."
        )
    if unshared := sorted(set(joined.table["label"]) - shared):
        joined = joined.noting(f"Left out the classes that are not shared: {', '.join(unshared)}.")
    return joined.take(joined.table["label"].isin(shared))


def _distinct(names: list[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name}{i + 1}" for i, name in enumerate(names)]


def _joined_features(corpora: list[Corpus]) -> pd.DataFrame | None:
    tables = [corpus.features for corpus in corpora if corpus.features is not None]
    if not tables:
        return None
    if len(tables) < len(corpora) or len({frozenset(table.columns) for table in tables}) > 1:
        raise UserError("A feature table can only be crossed with tables of the same features.")
    return pd.concat(tables, ignore_index=True)
