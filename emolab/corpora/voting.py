"""Each utterance's class: as given or by majority, under the names that the user chose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from emolab.corpora.cells import examples
from emolab.corpora.claims import SHARE
from emolab.corpora.classes import choose_classes, find_class
from emolab.errors import UserError

if TYPE_CHECKING:
    from emolab.corpora.corpus import Corpus

# Two votes of three meet a minimum that was typed as 0.67.
_ROUNDING = 0.005
_TIED = ("whose votes are tied", " dataset.ties=[CLASS,...] names the classes that win a tie.")


@dataclass(frozen=True)
class Vote:
    """How votes become a label."""

    #: False where the corpus has its own labels, which the votes only describe.
    decides: bool = False
    #: The classes that win a tie, the strongest first. Other ties have no label.
    ties: tuple[object, ...] = ()
    min_agreement: float = 0.0
    soft_labels: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.min_agreement, Real) or not 0 <= self.min_agreement <= 1:
            raise UserError("dataset.min_agreement is a share of the votes, such as 0.6.")
        if not isinstance(self.soft_labels, bool):
            raise UserError("dataset.soft_labels is true or false.")


def with_classes(
    corpus: "Corpus", labels: Sequence | None = None, mapping: str | Mapping | None = None
) -> "Corpus":
    """Keep, rename and merge the classes of the table, its judgements and its shares.

    Votes are merged before they are counted. A class that is left out still competes, so an
    utterance that most raters gave to it goes with it.
    """
    table, vote = corpus.table, corpus.vote
    ballots = _ballots(corpus)
    classes = sorted({*table["label"].unique(), *ballots["label"].unique()} - {""})
    if not classes or not (vote.decides or table["label"].ne("").any()):
        if labels is not None or mapping is not None:
            raise UserError(f"dataset.labels and mapping choose classes; {corpus.name} has none.")
        return corpus
    leading = set(table["label"].unique()) - {""}
    if vote.decides:
        leading |= set(_leaders(_tally(ballots))["label"].unique())
    else:
        choose_classes(sorted(leading), labels, None)  # refuses a class that no row can get
    chosen = choose_classes(classes, labels, mapping, minor=set(classes) - leading)
    kept = set(chosen.values())
    names = {name: f"{name} (left out)" if name in kept else name for name in classes}
    names |= chosen | {"": ""}

    tally = _tally(ballots.assign(label=ballots["label"].map(names)))
    label = table["label"].map(names).astype("str")
    if vote.decides:
        ties = [find_class(name, sorted(set(names.values()) - {""})) for name in vote.ties]
        winners = _winners(tally, ties)
        label = winners.reindex(label.index).fillna(label).astype("str")
        corpus = _saying(corpus, label.index.isin(winners.index[winners == ""]), *_TIED)
    if vote.min_agreement:
        own = tally[tally["label"].array == label.array[tally["row"]]].set_index("row")["share"]
        agreement = own.reindex(label.index).fillna(0.0)
        weak = (agreement < vote.min_agreement - _ROUNDING) & label.isin(kept)
        weak &= label.index.isin(tally["row"])
        cause = f"on which under {100 * vote.min_agreement:g}% of the votes agree"
        corpus, label = _saying(corpus, weak.to_numpy(), cause), label.mask(weak, "")

    stays = label.isin(kept) | ((label == "") & bool(corpus.targets) & (labels is None))
    if not stays.any():
        raise UserError(" ".join([f"No row of {corpus.name} is left.", *corpus.notes[-2:]]))
    table = table.drop(columns=_share_columns(table)).assign(label=label)
    if vote.soft_labels:
        shares = _shares(tally, label, sorted(kept & set(label.unique())))
        table = pd.concat([table.drop(columns=list(shares), errors="ignore"), shares], axis=1)
    judgements = corpus.judgements
    if judgements is not None and "label" in judgements:
        judgements = judgements.assign(label=judgements["label"].replace(names))
    return replace(corpus, table=table, judgements=judgements).take(stays)


def voted_rows(corpus: "Corpus") -> np.ndarray:
    return np.isin(np.arange(len(corpus.table)), _ballots(corpus)["row"])


def _saying(corpus: "Corpus", rows: np.ndarray, cause: str, advice: str = "") -> "Corpus":
    if not rows.any():
        return corpus
    fate = "Gave no class to" if corpus.targets else "Left out"
    files = examples(corpus.table["file"][rows], 3)
    return corpus.noting(f"{fate} {rows.sum()} of {len(rows)} row(s) {cause}: {files}.{advice}")


def _share_columns(table: pd.DataFrame) -> list[str]:
    """The user's own columns are text, whatever they are called."""
    return [name for name in table.select_dtypes(float) if name.startswith(SHARE)]


def _ballots(corpus: "Corpus") -> pd.DataFrame:
    """The table's `row`, a `label` and its `weight`: from single votes, or else from shares."""
    table, judgements = corpus.table, corpus.judgements
    shares = table[_share_columns(table)]
    rows, columns = np.nonzero(shares.to_numpy(float) > 0)
    classes = pd.array([name.removeprefix(SHARE) for name in shares], dtype="str")
    weights = shares.to_numpy(float)[rows, columns]
    ballots = pd.DataFrame({"row": rows, "label": classes[columns], "weight": weights})
    if judgements is None or "label" not in judgements:
        return ballots
    votes = judgements.loc[judgements["label"].fillna("") != "", ["item", "label"]]
    votes = votes.merge(table[["item"]].assign(row=np.arange(len(table))), on="item")
    single = votes[["row", "label"]].assign(weight=1.0)
    return pd.concat([single, ballots[~ballots["row"].isin(single["row"])]], ignore_index=True)


def _tally(ballots: pd.DataFrame) -> pd.DataFrame:
    tally = ballots.groupby(["row", "label"], as_index=False)["weight"].sum()
    return tally.assign(share=tally["weight"] / tally.groupby("row")["weight"].transform("sum"))


def _leaders(tally: pd.DataFrame) -> pd.DataFrame:
    return tally[np.isclose(tally["share"], tally.groupby("row")["share"].transform("max"))]


def _winners(tally: pd.DataFrame, ties: list[str]) -> pd.Series:
    """By row, the class with the most votes; "" for a tie that `ties` does not settle."""
    leaders = _leaders(tally)
    rank = leaders["label"].map({name: ties.index(name) for name in ties}).fillna(len(ties))
    best = leaders[rank == rank.groupby(leaders["row"]).transform("min")]
    tied = best["row"].duplicated(keep=False)
    return best.assign(label=best["label"].mask(tied, "")).groupby("row")["label"].first()


def _shares(tally: pd.DataFrame, label: pd.Series, classes: list[str]) -> pd.DataFrame:
    """Each row's votes for `classes`, summing to 1. A row without any has its label's."""
    names = pd.Index(classes)
    votes = tally[tally["label"].isin(classes)]
    weights = np.zeros((len(label), len(classes)))
    weights[votes["row"], names.get_indexer(votes["label"])] = votes["weight"]
    own = names.get_indexer(label)
    unvoted = np.flatnonzero((weights.sum(axis=1) == 0) & (own >= 0))
    weights[unvoted, own[unvoted]] = 1
    shares = pd.DataFrame(weights, label.index, SHARE + names)
    return shares.div(shares.sum(axis=1), axis=0)
