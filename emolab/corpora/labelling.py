"""Each utterance's class: as given, or by majority vote."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pandas as pd

from emolab.corpora.annotations.columns import SHARE
from emolab.corpora.cells import examples
from emolab.corpora.classes import COMMON, choose_classes, find_class, of_one_emotion
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError

# Two votes of three meet a minimum that was typed as 0.67.
_ROUNDING = 0.005
#: As a mapping, it leaves the votes uncounted until the corpus has joined others.
LATER = MappingProxyType[str, str]({})


def assign_labels(
    corpus: Corpus,
    labels: Sequence | None = None,
    mapping: str | Mapping | None = None,
    spellings: Mapping[str, str] | None = None,
) -> Corpus:
    """Keep, rename and merge the classes of the table, its judgements and its shares.

    Votes are merged before they are counted. A class that is left out still competes, so an
    utterance that most raters gave to it goes with it. `spellings` rename classes before all else.
    """
    if mapping is LATER:
        return corpus
    table, vote = corpus.table, corpus.vote
    ballots = _ballots(corpus)
    if not vote.decides and (table["label"] == "").all():
        if labels is not None or mapping is not None:
            raise UserError(f"dataset.labels and mapping choose classes; {corpus.name} has none.")
        return corpus
    names, kept = _new_names(corpus, ballots, labels, mapping, spellings or {})
    tally = _tally(ballots.assign(label=ballots["label"].map(names)))
    table = table.drop(columns=_share_columns(table))
    corpus = replace(corpus, table=table.assign(label=table["label"].map(names).astype("str")))
    if vote.decides:
        corpus = _by_majority(corpus, tally, names)
    if vote.min_agreement:
        corpus = _with_enough_agreement(corpus, tally, kept)

    table, judgements = corpus.table, corpus.judgements
    classless = (table["label"] == "") & bool(corpus.targets) & (labels is None)
    stays = table["label"].isin(kept) | classless
    if not stays.any():
        raise UserError(" ".join([f"No row of {corpus.name} is left.", *corpus.notes[-2:]]))
    if vote.soft_labels:
        shares = _shares(tally, table["label"], sorted(kept & set(table["label"].unique())))
        table = table.rename(columns={name: f"{name}_original" for name in shares}).join(shares)
    if judgements is not None and "label" in judgements:
        given = judgements["label"]
        judgements = judgements.assign(label=given.map(names).fillna(given))
    return replace(corpus, table=table, judgements=judgements).take(stays)


def voted_rows(corpus: Corpus) -> np.ndarray:
    return np.isin(np.arange(len(corpus.table)), _ballots(corpus)["row"])


def votes_by_class(corpus: Corpus) -> pd.DataFrame:
    """A row per utterance and a column per class, with its count or share of the votes."""
    votes = _tally(_ballots(corpus)).pivot(index="row", columns="label", values="weight")
    return votes.reindex(range(len(corpus.table))).fillna(0.0)


def refuse_several_labels(corpus: Corpus, columns: Sequence[str]) -> None:
    """A cell such as `anger;fear` would be a class of its own."""
    cells = [*filter(None, possible_labels(corpus).unique())]
    parts = {cell: _labels_in(cell) for cell in cells}
    uses = Counter(part for own in parts.values() for part in set(own))
    for cell, own in parts.items():
        # Unlike those of `other/unsure`, the parts are emotions, or classes in other cells too.
        if len(own) > 1 and all(part in COMMON or uses[part] > 1 for part in own):
            is_number = cell.replace(",", "", 1).isdigit()
            raise UserError(
                f"The label '{cell}' holds several labels. Give each class a column of 0 and 1, "
                "and name those in dataset.votes; or keep one label in each cell. With "
                "dataset.mapping={}, each combination is a class."
                + (f" If it is a rating, set dataset.targets={columns[0]}." if is_number else "")
            )


def _labels_in(cell: str) -> list[str]:
    listed = re.search(r"\[(.*)\]", cell)  # as JSON and Python write lists
    parts = re.split(r"[,;|+/&]| and ", listed[1] if listed else cell)
    return [part.strip(" '\"").casefold() for part in parts if part.strip()]


def possible_labels(corpus: Corpus) -> pd.Series:
    """By row, its label or, while it has none, each class that got a vote."""
    labels = corpus.table["label"]
    votes = _ballots(corpus).set_index("row")["label"]
    return pd.concat([labels[labels != ""], votes[(labels == "").to_numpy()[votes.index]]])


def _new_names(
    corpus: Corpus,
    ballots: pd.DataFrame,
    labels: Sequence | None,
    mapping: str | Mapping | None,
    spellings: Mapping[str, str],
) -> tuple[dict[str, str], set[str]]:
    """Every class's new name, and those of the new names that are kept."""
    ballots = ballots.assign(label=ballots["label"].replace(spellings))
    leading = {spellings.get(name, name) for name in corpus.table["label"].unique()} - {""}
    classes = sorted(leading.union(ballots["label"].unique()))
    if corpus.vote.decides:
        leading.update(_winners(_tally(ballots), []).unique())
    else:
        choose_classes(sorted(leading), labels, None)  # refuses a class that no row can get
    chosen = choose_classes(classes, labels, mapping, minor=set(classes) - leading)
    kept = set(chosen.values())
    left_out = {name: f"{name} (left out)" if name in kept else name for name in classes}
    names = left_out | chosen | {"": ""}
    return {old: names[new] for old, new in spellings.items()} | names, kept


def _by_majority(corpus: Corpus, tally: pd.DataFrame, names: dict[str, str]) -> Corpus:
    standing = {name: name for name in names.values() if name}
    if alike := of_one_emotion(standing):
        corpus = corpus.with_notes(
            f"Votes for {', '.join(alike)} are counted apart; dataset.mapping=common unites such "
            "synonyms."
        )
    known = {old: new for old, new in names.items() if old} | standing
    ties = [known[find_class(name, [*known], "class in dataset.ties")] for name in corpus.vote.ties]
    winners = _winners(tally, ties).reindex(corpus.table.index)
    advice = " dataset.ties=[CLASS,...] names the classes that win a tie."
    corpus = _saying(corpus, winners == "", "whose votes are tied", advice)
    table = corpus.table.assign(label=winners.fillna(corpus.table["label"]).astype("str"))
    return replace(corpus, table=table, vote=replace(corpus.vote, ties=tuple(ties)))


def _with_enough_agreement(corpus: Corpus, tally: pd.DataFrame, kept: set[str]) -> Corpus:
    label, least = corpus.table["label"], corpus.vote.min_agreement
    for_label = tally["share"] * (tally["label"] == tally["row"].map(label))
    agreement = for_label.groupby(tally["row"]).sum().reindex(label.index)
    weak = (agreement < least - _ROUNDING) & label.isin(kept)
    corpus = _saying(corpus, weak, f"on which under {100 * least:g}% of the votes agree")
    return replace(corpus, table=corpus.table.assign(label=label.mask(weak, "")))


def _saying(corpus: Corpus, rows: pd.Series, cause: str, advice: str = "") -> Corpus:
    if not rows.any():
        return corpus
    fate = "Gave no class to" if corpus.targets else "Left out"
    files = examples(corpus.table["file"][rows], 3)
    return corpus.with_notes(f"{fate} {rows.sum()} of {len(rows)} row(s) {cause}: {files}.{advice}")


def _share_columns(table: pd.DataFrame) -> list[str]:
    """The user's own columns are text, whatever they are called."""
    return [name for name in table.select_dtypes(float) if name.startswith(SHARE)]


def _ballots(corpus: Corpus) -> pd.DataFrame:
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


def _winners(tally: pd.DataFrame, ties: list[str]) -> pd.Series:
    """By row, the class with the most votes; "" for a tie that `ties` does not settle."""
    leaders = tally[np.isclose(tally["share"], tally.groupby("row")["share"].transform("max"))]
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
