"""Converting annotations of any shape to a row per utterance and a table of judgements."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab.corpora.annotations.columns import RESERVED_COLUMNS, SHARE, AnnotationColumns
from emolab.corpora.annotations.ratings import blank_missing, parse_numeric_columns
from emolab.corpora.cells import (
    as_text,
    locate_row,
    merge_spellings,
    normalize_text,
    parse_segment_times,
    unify_spellings,
)
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError

# Placeholders for a missing vote. "None" is not among them, because it may be a class.
_NO_VOTE = ("na", "n/a", "nan", "#n/a", "null", "-", "?", ".")
#: Regions with this intersection over union are one utterance. Sliding windows overlap less.
MIN_OVERLAP = 0.7

# Larger numbers under dataset.votes are weights, not a count of listeners.
_MAX_VOTES = 1000


def collect_judgements(
    corpus: Corpus,
    annotations: AnnotationColumns,
    cells: pd.DataFrame,
    ratings: dict[str, pd.DataFrame],
    missing: Sequence[str],
) -> tuple[Corpus, bool]:
    """Add mean ratings and individual judgements. Also return whether votes decide the labels.

    `cells` holds the annotation columns as text, and `ratings` each target's parsed columns. Both
    are aligned with the table.
    """
    table = corpus.table.assign(**{name: values.mean(axis=1) for name, values in ratings.items()})
    if corpus.judgements is None and "rater" in table:
        table, notes = _merge_overlapping_regions(table)
        corpus, items = corpus.with_notes(*notes), _item_ids(table)
        if items.duplicated().any():
            if annotations.raters or annotations.votes:
                raise UserError(
                    f"{corpus.name} has a row per rating, so its votes are read from one column. "
                    "Name that with dataset.columns.label=NAME, not dataset.raters or votes."
                )
            return _from_rating_rows(replace(corpus, table=_add_item_column(table, items)), missing)
    if not (
        annotations.raters
        or annotations.votes
        or any(values.shape[1] > 1 for values in ratings.values())
    ):
        return replace(corpus, table=table), False

    if corpus.judgements is None:
        table = _add_item_column(table, _item_ids(table, each_row=True))
    parts = [
        _to_long(table["item"], values, name).dropna()
        for name, values in ratings.items()
        if values.shape[1] > 1
    ]
    if annotations.raters:
        votes = _to_long(table["item"], cells[annotations.raters], "label")
        labels, notes = _parse_votes(cells, annotations.raters, missing)
        parts.append(votes.assign(label=labels.array).dropna())
        corpus = corpus.with_notes(*notes)
    if annotations.votes:
        counts = _parse_vote_counts(cells, annotations.votes, missing)
        if _are_shares(counts):
            shares = counts.add_prefix(SHARE)
            table = table.assign(**{name: shares[name] for name in shares})
            corpus = corpus.with_notes(
                "Read dataset.votes as shares, so individual raters are unknown."
            )
        else:
            parts.append(_expand_counts(table["item"], counts))
    has_votes = bool(annotations.raters or annotations.votes)
    if has_votes and (table["label"] != "").any():
        table = table.assign(label_original=table["label"], label="")
    if corpus.judgements is not None:
        parts.insert(0, corpus.judgements.drop(columns=["label"] * has_votes, errors="ignore"))
    judgements = _keep_last_judgement(pd.concat(parts)) if parts else None
    return replace(corpus, table=table, judgements=judgements), has_votes


def _item_ids(table: pd.DataFrame, *, each_row: bool = False) -> pd.Series:
    """Number the utterances, independently of the order of the rows."""
    start, end = parse_segment_times(table)
    identity = table.filter(["corpus", "file", "channel"]).assign(start=start, end=end)
    numbers = identity.groupby(list(identity), dropna=False).ngroup()
    return (numbers.rank(method="first") if each_row else numbers + 1).astype(int).astype("str")


def _merge_overlapping_regions(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Give the regions that different raters marked around the same speech their median times."""
    start, end = parse_segment_times(table)
    spans = table.filter(["corpus", "file", "channel"]).assign(start=start, end=end)
    spans = spans.reset_index(drop=True).dropna(subset="end")
    raters, regions = table["rater"].to_numpy(), list[list[int]]()
    open_regions: list[tuple[tuple, set[str], list[int]]] = []
    for span, positions in sorted(spans.groupby(list(spans)).indices.items()):
        rows, (*source, begins, ends) = spans.index[positions].tolist(), span
        open_regions = [
            region
            for region in open_regions
            if list(region[0][:-2]) == source and region[0][-1] > begins
        ]
        for (*_, a, b), drawn_by, members in open_regions:
            overlap = (min(b, ends) - begins) / (max(b, ends) - a)
            if overlap >= MIN_OVERLAP and drawn_by.isdisjoint(raters[rows]):
                drawn_by.update(raters[rows])
                members += rows
                break
        else:
            open_regions.append((span, set(raters[rows]), rows))
            regions.append(rows)
    merged = [rows for rows in regions if np.ptp(start[rows]) or np.ptp(end[rows])]
    if not merged:
        return table, []
    for rows in merged:
        start[rows], end[rows] = np.median(start[rows]), np.median(end[rows])
    note = (
        f"Merged regions of different raters that overlap by {MIN_OVERLAP:.0%} or more into "
        f"{len(merged)} utterance(s), with their median times."
    )
    start_text, end_text = (as_text(pd.Series(times)).array for times in (start, end))
    return table.assign(start=start_text, end=end_text), [note]


def _add_item_column(table: pd.DataFrame, items: pd.Series) -> pd.DataFrame:
    return table.rename(columns={"item": "item_original"}).assign(item=items)


def _from_rating_rows(corpus: Corpus, missing: Sequence[str]) -> tuple[Corpus, bool]:
    """Collapse a table with a row per rating to a row per utterance."""
    table, targets = corpus.table, list(corpus.targets)
    labels, notes = _parse_votes(table, ["label"], missing)
    answers = table[["item", *targets]].assign(
        rater=normalize_text(table["rater"]), label=labels.array
    )
    answered = answers[["label", *targets]].notna().any(axis=1)
    if (no_rater := answered & (answers["rater"] == "")).any():
        raise UserError(f"The rater is blank at {locate_row(table, no_rater)}. Fill it in.")
    answers = answers[answered].assign(rater=merge_spellings(answers["rater"][answered])[0])
    repeats = max(
        answers.dropna(subset=column).duplicated(["item", "rater"]).sum()
        for column in ("label", *targets)
    )
    if repeats:
        notes.append(f"A rater judged an utterance again {repeats} time(s); the last counts.")

    first = ~table["item"].duplicated().to_numpy()
    if corpus.features is not None:
        _check_features_agree(corpus.features, table["item"])
    others = [name for name in table if name not in {*RESERVED_COLUMNS, *targets}]
    varying = [name for name in others if _differs(table[name], table["item"]).any()]
    utterances = table[first].drop(columns=["rater", *varying])
    if (
        "sex" in table
        and _differs(table["sex"].str.lower().replace("", np.nan), table["item"]).any()
    ):
        notes.append("Ignored the sex, because it differs between raters' rows for one utterance.")
        utterances = utterances.drop(columns="sex")
    for column in utterances.filter(["speaker", "fold", "sex"]):
        utterances[column] = _utterance_values(table, column, utterances["item"])
    # Beside ratings, a label that is the same for every rater is the acted class, not a vote.
    has_votes = labels.notna().any() and (
        not targets or answers.groupby("item")["label"].nunique().max() > 1
    )
    acted = utterances["item"].map(labels.groupby(table["item"].array).first()).fillna("")
    judgements = _keep_last_judgement(answers if has_votes else answers.drop(columns="label"))
    means = judgements.groupby("item")[targets].mean()
    utterances = utterances.assign(
        label="" if has_votes else acted, **{n: utterances["item"].map(means[n]) for n in targets}
    )
    corpus = replace(corpus.take(first), table=utterances, judgements=judgements)
    return corpus.with_notes(*notes), bool(has_votes)


def _utterance_values(table: pd.DataFrame, column: str, items: pd.Series) -> pd.Series:
    """Return each item's value in a column. It may be filled in on only one of the item's rows."""
    values = table[column].mask(table[column] == "")
    if (differs := _differs(values.str.casefold(), table["item"])).any():
        raise UserError(
            f"The {column} at {locate_row(table, differs)} differs from that on another rater's "
            f"row for the same utterance. Correct it, or set dataset.columns.{column}=false."
        )
    return items.map(values.groupby(table["item"].array).first()).fillna("").astype("str")


def _check_features_agree(features: pd.DataFrame, items: pd.Series) -> None:
    codes = items.factorize()[0]
    first_rows = np.unique(codes, return_index=True)[1][codes]
    values = features.to_numpy()
    for rows in large.by_rows(values.shape):
        block, first = values[rows], values[first_rows[rows]]
        for name in features.columns[
            ((block != first) & ~(np.isnan(block) & np.isnan(first))).any(0)
        ]:
            raise UserError(
                f"The column {name} differs between the raters' rows for one utterance, so it "
                f"does not measure the audio. Leave it out with dataset.ignore=[{name}]."
            )


def _differs(values: pd.Series, items: pd.Series) -> pd.Series:
    return values.notna() & (values != values.groupby(items.array).transform("first"))


def _parse_votes(
    table: pd.DataFrame, columns: list[str], missing: Sequence[str]
) -> tuple[pd.Series, list[str]]:
    """Stack the columns and unify their spellings. A missing vote is NaN."""
    votes, placeholders = [], set()
    for column in columns:
        labels = blank_missing(normalize_text(table[column]), missing)
        blank = labels.str.casefold().isin(_NO_VOTE)
        placeholders.update(labels[blank].unique())
        votes.append(labels.mask(blank, ""))
        unify_spellings(table.assign(**{column: votes[-1]}), column)  # reports failed formulas
    labels, notes = unify_spellings(pd.concat(votes, ignore_index=True).to_frame("label"), "label")
    if placeholders:
        notes.append(f"Took as no vote: {', '.join(sorted(placeholders))}.")
    return labels.mask(labels == ""), notes


def _to_long(items: pd.Series, wide: pd.DataFrame, name: str) -> pd.DataFrame:
    """Convert a column per rater to the columns item, rater and `name`."""
    return pd.concat(
        pd.DataFrame({"item": items.array, "rater": rater, name: wide[column].array})
        for column, rater in zip(wide, _rater_names(list(wide)), strict=True)
    )


def _rater_names(columns: list[str]) -> list[str]:
    """Name raters by the words that differ, so that r1_arousal and r1_class are one rater."""
    words = [re.split(r"[\W_]+", column) for column in columns]
    shared = set.intersection(*map(set, words))
    names = [
        "_".join(word for word in column_words if word not in shared) for column_words in words
    ]
    return names if all(names) and len(set(names)) == len(names) else columns


def _keep_last_judgement(judgements: pd.DataFrame) -> pd.DataFrame:
    merged = judgements.groupby(["item", "rater"], as_index=False).last()
    return merged.fillna({"label": ""})


def _parse_vote_counts(
    cells: pd.DataFrame, classes: list[str], missing: Sequence[str]
) -> pd.DataFrame:
    cells = cells.assign(**{name: cells[name].str.rstrip("% ") for name in classes})
    counts = parse_numeric_columns(cells, classes, missing).fillna(0.0)
    if (negative := (counts < 0).any(axis=1)).any():
        lowest = counts[negative].iloc[0].min()
        raise UserError(
            f"There are {lowest:g} votes at {locate_row(cells, negative)}. Correct it, or take "
            f"it as blank with dataset.missing=[{lowest:g}]."
        )
    return counts


def _are_shares(counts: pd.DataFrame) -> bool:
    totals = counts.sum(axis=1)
    rounded_percent = ((totals[totals > 0] - 100).abs() <= counts.shape[1] / 2).all()
    return bool((counts % 1).any(axis=None) or rounded_percent or totals.max() > _MAX_VOTES)


def _expand_counts(items: pd.Series, counts: pd.DataFrame) -> pd.DataFrame:
    """Make a judgement of each vote. The raters are anonymous, so they are numbered per item."""
    rows, columns = np.nonzero(counts.to_numpy())
    repeats = counts.to_numpy(int)[rows, columns]
    rows, columns = np.repeat(rows, repeats), np.repeat(columns, repeats)
    numbers = pd.Series(np.arange(len(rows)) - np.searchsorted(rows, rows) + 1).astype("str")
    return pd.DataFrame(
        {"item": items.array[rows], "rater": "vote " + numbers, "label": counts.columns[columns]}
    )
