"""The columns that `dataset.targets`, `dataset.raters` and `dataset.votes` name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from emolab.corpora.corpus import Corpus
from emolab.corpora.headers import denotes_role, normalize_name
from emolab.errors import UserError, unknown

#: The prefix of the columns that hold each class's share of the votes.
SHARE = "share_"
RESERVED_COLUMNS = (
    *("file", "start", "end", "speaker", "label", "fold"),
    *("sex", "channel", "corpus", "item", "rater"),
)


@dataclass(frozen=True)
class AnnotationColumns:
    #: For each target, one column or a column per rater.
    targets: dict[str, list[str]]
    raters: list[str]
    votes: list[str]

    @classmethod
    def of(cls, targets: object = None, raters: object = None, votes: object = None) -> Self:
        """Parse and validate the three options."""
        parsed = cls(
            _parse_targets(targets), parse_names(raters, "raters"), parse_names(votes, "votes")
        )
        if parsed.raters and parsed.votes:
            raise UserError("Give the classes by dataset.raters or by dataset.votes, not both.")
        if len(parsed.raters) == 1 and denotes_role(parsed.raters[0], "rater"):
            raise UserError(
                "dataset.raters takes a column of classes for each rater. If one column names "
                f"the rater of each row, use dataset.columns.rater={parsed.raters[0]} instead."
            )
        if len(parsed.votes) == 1:
            raise UserError("dataset.votes needs a column for each class, as in [anger,sadness].")
        if repeated := [name for name in parsed.columns if parsed.columns.count(name) > 1]:
            raise UserError(
                f"The column {repeated[0]} is named twice in dataset.targets, raters and votes."
            )
        return parsed

    @property
    def columns(self) -> list[str]:
        rated = [column for columns in self.targets.values() for column in columns]
        return [*rated, *self.raters, *self.votes]

    def split(self, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the table without these columns, and a second table of them and `file`."""
        found = {name: _find_column(name, table.columns) for name in self.columns}
        if "file" in found.values():
            raise UserError("The column file holds neither ratings nor votes.")
        cells = pd.DataFrame({"file": table["file"]} | {n: table[c] for n, c in found.items()})
        return table.drop(columns=list(found.values())), cells


def select_targets(corpus: Corpus, annotations: AnnotationColumns) -> Corpus:
    """Keep a recipe's scales and judgements for the targets only, renamed to the targets."""
    targets = {
        normalize_name(columns[0]): name
        for name, columns in annotations.targets.items()
        if len(columns) == 1
    }
    scales = {
        targets[normalize_name(n)]: scale
        for n, scale in corpus.scales.items()
        if normalize_name(n) in targets
    }
    judgements = corpus.judgements
    if judgements is not None:
        rated = {
            name: targets[normalize_name(name)]
            for name in judgements
            if normalize_name(name) in targets
        }
        judgements = judgements.filter(["item", "rater", "label", *rated]).rename(columns=rated)
        if not rated and "label" not in judgements:
            corpus, judgements = replace(corpus, table=corpus.table.drop(columns="item")), None
    return replace(corpus, targets=tuple(annotations.targets), scales=scales, judgements=judgements)


def select_rated_columns(available: pd.DataFrame, rated: Iterable[str]) -> pd.DataFrame:
    """Select the requested ratings of a recipe. The others could be mistaken for features."""
    return available[list(dict.fromkeys(_find_column(name, available.columns) for name in rated))]


def parse_names(option: object, name: str) -> list[str]:
    """Parse an option that takes one name or a list of names."""
    if option is None:
        return []
    if isinstance(option, Mapping):
        raise UserError(f"dataset.{name} takes a list, as in dataset.{name}=[a,b].")
    listed = [option] if isinstance(option, str) or not isinstance(option, Iterable) else option
    return [str(entry).strip() for entry in listed]


def _parse_targets(option: object) -> dict[str, list[str]]:
    if isinstance(option, Mapping):
        targets = {
            str(name): parse_names(columns, "targets") or [str(name)]
            for name, columns in option.items()
        }
    else:
        # Ratings are often kept in a column `label`, but that name is reserved for the classes.
        names = parse_names(option, "targets")
        targets = {"rating" if name == "label" else name: [name] for name in names}
    for name, columns in targets.items():
        if name in RESERVED_COLUMNS or name.startswith(SHARE) or not name:
            raise UserError(
                f"A target cannot be called '{name}', because that column name is reserved. "
                f"Give it another name, as in dataset.targets={{rating:[{','.join(columns)}]}}."
            )
    return targets


def _find_column(name: str, columns: pd.Index) -> str:
    matches = (
        [name]
        if name in columns
        else [c for c in columns if normalize_name(c) == normalize_name(name)]
    )
    if len(matches) != 1:
        raise unknown("column", name, columns)
    return matches[0]
