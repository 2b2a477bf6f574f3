"""The columns that `dataset.targets`, `dataset.raters` and `dataset.votes` claim."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from emolab.corpora.corpus import Corpus
from emolab.corpora.headers import key, means
from emolab.errors import UserError, unknown

#: The table's column of each class's share of the votes starts with this.
SHARE = "share_"
OWN_COLUMNS = (
    *("file", "start", "end", "speaker", "label", "fold"),
    *("sex", "channel", "corpus", "item", "rater"),
)


@dataclass(frozen=True)
class Claims:
    #: Each target's column, or its raters' columns.
    targets: dict[str, list[str]]
    raters: list[str]
    votes: list[str]

    @classmethod
    def of(cls, targets: object = None, raters: object = None, votes: object = None) -> Self:
        """From the options as YAML or a caller hands them over."""
        claims = cls(_targets(targets), names_in(raters, "raters"), names_in(votes, "votes"))
        if claims.raters and claims.votes:
            raise UserError("Give the classes by dataset.raters or by dataset.votes, not both.")
        if len(claims.raters) == 1 and means(claims.raters[0], "rater"):
            raise UserError(
                "dataset.raters takes a column of classes for each rater. If one column names "
                f"the rater of each row, use dataset.columns.rater={claims.raters[0]} instead."
            )
        if len(claims.votes) == 1:
            raise UserError("dataset.votes needs a column for each class, as in [anger,sadness].")
        if twice := [name for name in claims.columns if claims.columns.count(name) > 1]:
            raise UserError(
                f"The column {twice[0]} is named twice in dataset.targets, raters and votes."
            )
        return claims

    @property
    def columns(self) -> list[str]:
        rated = [column for columns in self.targets.values() for column in columns]
        return [*rated, *self.raters, *self.votes]

    def split(self, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The table without the claimed columns; and those, as they were named, beside `file`."""
        found = {name: _column(name, table.columns) for name in self.columns}
        if "file" in found.values():
            raise UserError("The column file holds neither ratings nor votes.")
        cells = pd.DataFrame({"file": table["file"]} | {n: table[c] for n, c in found.items()})
        return table.drop(columns=list(found.values())), cells


def rated_for(corpus: Corpus, claims: Claims) -> Corpus:
    """Of the scales and judgements that a recipe brings, those of the targets, by their names."""
    targets = {key(own[0]): name for name, own in claims.targets.items() if len(own) == 1}
    scales = {targets[key(n)]: scale for n, scale in corpus.scales.items() if key(n) in targets}
    judgements = corpus.judgements
    if judgements is not None:
        rated = {name: targets[key(name)] for name in judgements if key(name) in targets}
        judgements = judgements.filter(["item", "rater", "label", *rated]).rename(columns=rated)
        if not rated and "label" not in judgements:
            corpus, judgements = replace(corpus, table=corpus.table.drop(columns="item")), None
    return replace(corpus, targets=tuple(claims.targets), scales=scales, judgements=judgements)


def claimed(offered: pd.DataFrame, rated: Iterable[str]) -> pd.DataFrame:
    """Those of a recipe's ratings that were asked for. The others could pass for features."""
    return offered[list(dict.fromkeys(_column(name, offered.columns) for name in rated))]


def names_in(option: object, name: str) -> list[str]:
    """An option that takes one name or a list of them."""
    if option is None:
        return []
    if isinstance(option, Mapping):
        raise UserError(f"dataset.{name} takes a list, as in dataset.{name}=[a,b].")
    listed = [option] if isinstance(option, str) or not isinstance(option, Iterable) else option
    return [str(entry).strip() for entry in listed]


def _targets(option: object) -> dict[str, list[str]]:
    if isinstance(option, Mapping):
        targets = {
            str(name): names_in(columns, "targets") or [str(name)]
            for name, columns in option.items()
        }
    else:
        # Ratings are often kept in a column `label`, a name that the classes have here.
        names = names_in(option, "targets")
        targets = {"rating" if name == "label" else name: [name] for name in names}
    for name, columns in targets.items():
        if name in OWN_COLUMNS or name.startswith(SHARE) or not name:
            raise UserError(
                f"A target cannot be called '{name}', which is one of emolab's own columns. "
                f"Give it another name, as in dataset.targets={{rating:[{','.join(columns)}]}}."
            )
    return targets


def _column(name: str, columns: pd.Index) -> str:
    alike = [name] if name in columns else [c for c in columns if key(c) == key(name)]
    if len(alike) != 1:
        raise unknown("column", name, columns)
    return alike[0]
