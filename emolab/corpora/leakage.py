"""Columns of a feature table that come from the targets, and so would leak the answer.

The targets are whatever the corpus is annotated with: labels, votes and ratings, both those of
single raters and their consensus. A measurement stays, however well it predicts them.
"""

import itertools
import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab.blocks import Blocks
from emolab.corpora.cells import examples
from emolab.corpora.columns.measurements import FEWEST_ROWS, constant_within
from emolab.corpora.corpus import Corpus
from emolab.corpora.headers import key
from emolab.corpora.labelling import votes_by_class
from emolab.errors import UserError

_SAMPLED_ROWS = 300
_MOST_RATERS = 24
# With fewer rows, a measurement may follow a target by chance.
_ROWS_FOR_STATISTICS = 20
# The share of a target's variance that rounding accounts for. No measurement comes so close.
_ROUNDING = 1e-3
# A chi-squared statistic that one unrelated column in a thousand reaches.
_BEYOND_CHANCE = 11
_SCORE = "p|prob|probability|score|share|mean|is|logit"  # no digits: F0 is not of the class F


def without_leakage(corpus: Corpus, features: pd.DataFrame, kept: Collection[str]) -> Corpus:
    """The corpus without such columns, except those that the user `kept`, and with a note."""
    leaking, reasons = pd.Index([]), []
    if len(features) >= FEWEST_ROWS:
        for reason, mask in _leaks(corpus, features.to_numpy(), features.columns).items():
            if len(names := features.columns[mask].difference([*kept, *leaking], sort=False)):
                leaking = leaking.append(names)
                reasons.append(f"{examples(names, 10)} ({reason})")
    note = f"{features.shape[1] - len(leaking)} feature(s)."
    if reasons:
        note += f" Left out as leakage, unless dataset.keep names them: {'; '.join(reasons)}."
    if len(leaking) == features.shape[1]:
        raise UserError(f"The table has {note}")
    remaining = large.take(features, columns=~features.columns.isin(leaking))
    return replace(corpus, features=remaining).with_notes(note)


def _leaks(corpus: Corpus, values: np.ndarray, names: pd.Index) -> dict[str, np.ndarray]:
    """Masks over the columns, by reason."""
    table, votes = corpus.table.reset_index(drop=True), votes_by_class(corpus)
    is_tied = votes.eq(votes.max(axis=1), axis=0).sum(axis=1) != 1
    majority = votes.idxmax(axis=1).mask(is_tied) if votes.size else np.nan
    classes = pd.DataFrame({"label": table["label"].replace("", np.nan), "vote": majority})
    classes["acted"] = table.get("label_original", np.nan)
    classes = classes.replace("", np.nan).dropna(axis=1, how="all")
    # At random, as evenly spaced rows may all be of one class.
    rows = np.sort(np.random.default_rng(0).permutation(len(values))[:_SAMPLED_ROWS])
    X = np.asarray(Blocks.of(values)[rows], float)
    X[np.isinf(X)] = np.nan

    def in_any(masks: Iterable[np.ndarray]) -> np.ndarray:
        return np.any([np.zeros(len(names), dtype=bool), *masks], axis=0)

    ratings = [table[name].to_numpy()[rows] for name in corpus.targets]
    shares = votes.div(votes.sum(axis=1), axis=0)
    numbers = [*ratings, *votes.to_numpy()[rows].T, *shares.to_numpy()[rows].T]
    numbers += _single_ratings(corpus, table.iloc[rows])
    labels = [classes[name].iloc[rows] for name in classes]
    return {
        "constant within each class": in_any(constant_within(values, classes[n]) for n in classes),
        "a copy of the ratings or votes": in_any(_monotone_in(X, y) for y in numbers),
        "what the ratings are computed from": in_any(_summing_to(X, y) for y in ratings),
        "a rater's answers, by their values": _answers(X, labels, ratings),
        "scores of the classes": in_any(_class_scores(X, names, y) for y in labels),
    }


def _single_ratings(corpus: Corpus, rows: pd.DataFrame) -> list[np.ndarray]:
    """The ratings of each rater who judged a good part of the rows."""
    if corpus.judgements is None:
        return []
    given = corpus.judgements[corpus.judgements["item"].isin(rows["item"])]
    given = given[given.groupby("rater")["item"].transform("size") >= len(rows) / 4]
    tables = (
        given.pivot(index="item", columns="rater", values=target).reindex(rows["item"])
        for target in corpus.targets
        if target in given
    )
    return [column for table in tables for column in table.to_numpy(float).T]


def _monotone_in(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Columns that only rise or only fall with `y`: scaled, rounded or binned copies."""
    order = np.argsort(y.round(9), kind="stable")[: np.isfinite(y).sum()]
    if len(order) < _ROWS_FOR_STATISTICS:
        return np.zeros(X.shape[1], dtype=bool)
    X = X[order]
    low, high = np.fmin.accumulate(X), np.fmax.accumulate(X)
    margin = 1e-6 * (high[-1] - low[-1])
    is_monotone = ~(high - margin > X).any(axis=0) | ~(low + margin < X).any(axis=0)
    # A column that is nearly constant can be in order by chance.
    n_varying = np.minimum((low[-1] < X).sum(axis=0), (high[-1] > X).sum(axis=0))
    enough = (np.isfinite(X).sum(axis=0) >= _ROWS_FOR_STATISTICS / 2) & (n_varying >= 5)
    return is_monotone & enough & (len(np.unique(y[order])) > 1)


def _summing_to(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A few columns of which `y` is exactly a weighted sum, by forward selection."""
    X, y = X[np.isfinite(y)], y[np.isfinite(y)]
    found = np.zeros(X.shape[1], dtype=bool)
    if len(y) < FEWEST_ROWS or not np.ptp(y):
        return found
    # Rounding to one decimal leaves a variance of 0.1² / 12, of which this allows twice as much.
    tolerance = _ROUNDING + (np.allclose(y, y.round(1)) and (y % 1).any()) * 0.1**2 / 6 / max(
        y.var(), 0.2
    )
    # A mean over the raters who answered stays the same if the blanks are filled with it.
    X = np.where(np.isnan(X), y[:, None], X) * (np.isfinite(X).mean(axis=0) > 1 / 3)
    X, y = X - X.mean(axis=0), (y - y.mean()) / np.linalg.norm(y - y.mean())
    X /= np.linalg.norm(X, axis=0) + 1e-300
    chosen, residual, unexplained = list[int](), y, np.ones(X.shape[1])
    for _ in range(min(_MOST_RATERS + 8, len(y) // 5)):
        gains = (residual @ X) ** 2 / np.maximum(unexplained, 1e-9)
        chosen.append(int(gains.argmax()))
        basis = np.linalg.qr(X[:, chosen]).Q
        unexplained -= (basis[:, -1] @ X) ** 2
        residual = y - basis @ (basis.T @ y)
        if residual @ residual < tolerance:
            # A measurement that was chosen on the way has no weight in the end.
            found[chosen] = np.abs(np.linalg.lstsq(X[:, chosen], y)[0]) > 0.5 / _MOST_RATERS
            break
    return found


def _answers(X: np.ndarray, labels: list[pd.Series], ratings: list[np.ndarray]) -> np.ndarray:
    """Columns with the coarse values of a questionnaire that agree with a target as raters do."""
    found = np.zeros(X.shape[1], dtype=bool)
    if len(X) < _ROWS_FOR_STATISTICS:
        return found
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    is_whole = ~(X % 1 > 0).any(axis=0) & (low >= -100) & (high <= 100) & (low < high)
    is_short = (low >= -5) & (high <= 10)
    # Means of a few answers, and sliders, are only told from measurements by lying beside them.
    beside: list[int] = []
    for order in (range(X.shape[1]), reversed(range(X.shape[1]))):
        beside += itertools.takewhile(lambda place: _is_coarse(X[:, place]), order)
    is_beside = np.isin(np.arange(X.shape[1]), beside if len(beside) <= X.shape[1] else [])
    for place in np.flatnonzero(is_whole | (is_beside & is_short)):
        column = pd.Series(X[:, place])
        for label in (own.reset_index(drop=True) for own in labels):
            if len(X) >= 4 * label.nunique():
                within = column - column.groupby(label).transform("mean")
                found[place] |= is_beside[place] and within.var() < column.var() / 2
                found[place] |= _agrees(column, label)
        for y in ratings:
            # Whole numbers that span the target's own scale are much likelier to be ratings.
            lowest, highest = np.floor(np.fmin.reduce(y)), np.ceil(np.fmax.reduce(y))
            gap = abs(low[place] - lowest) + abs(high[place] - highest)
            on_scale = is_whole[place] and gap <= (highest - lowest) / 4
            if (on_scale or is_beside[place]) and column.count() >= _ROWS_FOR_STATISTICS / 2:
                with np.errstate(invalid="ignore", divide="ignore"):
                    explained = column.corr(pd.Series(y), min_periods=5) ** 2
                found[place] |= explained > max(
                    0.25 if on_scale else 0.5, _BEYOND_CHANCE / column.count()
                )
    return found


def _is_coarse(column: np.ndarray) -> bool:
    multiples = column[np.isfinite(column), None] * np.r_[7:_MOST_RATERS, 100]
    return bool((np.abs(multiples - multiples.round()) < 2e-3).any(axis=1).all())


def _agrees(codes: pd.Series, labels: pd.Series) -> bool:
    """Whether each class has a code of its own, which it gets well above chance (kappa 0.4)."""
    if not 1 < labels.nunique() <= codes.nunique() <= labels.nunique() + 1:
        return False
    counts = pd.crosstab(labels, codes).to_numpy()
    shares = counts / max(counts.sum(), 1)
    if not counts.size or len(set(own := shares.argmax(axis=1))) < len(own):
        return False
    chance = shares.sum(axis=1) @ shares.sum(axis=0)[own]
    least = max(0.4, (_BEYOND_CHANCE / counts.sum() / max(len(own) - 1, 1)) ** 0.5)
    return bool(shares.max(axis=1).sum() - chance > least * (1 - chance))


def _class_scores(X: np.ndarray, names: pd.Index, labels: pd.Series) -> np.ndarray:
    """Columns named after a class, such as Wut and p_Trauer, and clearly higher in its rows."""
    classes = {key(name): name for name in labels.dropna().unique() if key(name).isalpha()}
    scoring = re.compile(f"(?:{_SCORE})?({'|'.join(classes)})(?:{_SCORE})?")
    found = np.zeros(len(names), dtype=bool)
    for place, name in enumerate(names):
        if match := scoring.fullmatch(key(name)):
            own, column = (labels == classes.get(match[1])).to_numpy(), pd.Series(X[:, place])
            found[place] = column[own].mean() - column[~own].mean() > column.std()
    return found
