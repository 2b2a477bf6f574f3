"""A sheet of any format as the one table: each column under its role, and a note that says so."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from emolab.corpora import headers
from emolab.corpora.cells import examples, first_place, mostly
from emolab.corpora.columns import channels, times
from emolab.corpora.columns.roles import DESCRIBING, column_for, file_column, split_of_flags
from emolab.corpora.files import Recordings
from emolab.corpora.formats.rows import Sheet
from emolab.corpora.headers import Columns, column_called
from emolab.corpora.patterns import fields_in
from emolab.errors import UserError


@dataclass
class Listing:
    """Finds the roles of text `cells`. With `recordings`, the rows are audio yet to be analysed."""

    sheet: Sheet
    cells: pd.DataFrame
    columns: Columns
    rated: Sequence[str] = ()
    recordings: Recordings | None = None
    pattern: str | None = None
    #: The columns that rows will be filtered by.
    filtered: Sequence[str] = ()
    roles: dict[str, str] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.notes = list(self.sheet.notes)
        if self.recordings:
            self.cells = times.with_ranges_split(self.cells)
        self.claimed = {str(name): column_called(str(name), self.cells) for name in self.rated}
        self.off = headers.switched_off(self.columns)
        for role, name in (self.sheet.roles | headers.given(self.columns)).items():
            if role not in self.off:
                self.roles[role] = self._column(name)
        if self._open("file"):
            self._take("file", file_column(self.free, self.recordings))
        self.files = self._files()
        if self.pattern is not None:
            self._add_fields(fields_in(self.files, self.pattern))
        self._find_times()
        self._find_rater()
        for role in filter(self._open, DESCRIBING):
            # Ratings and votes stand in for a label, so only its usual names count beside them.
            names = headers.named(self.free, role) if role == "label" and self.rated else self.free
            self._take(role, column_for(role, self.free[list(names)]))
        if self._open("label") and not self.rated and self.sheet.last_resort in self.free:
            self._take("label", self.sheet.last_resort)
        self._find_channel()

    @property
    def free(self) -> pd.DataFrame:
        """The columns that have no role so far."""
        return self.cells.drop(columns=[*self.roles.values(), *self.claimed.values()])

    def table(self, time_unit: str | None, first_channel: int | None) -> pd.DataFrame:
        kept = self.cells.drop(columns=list({*self.claimed.values()} - {*self.roles.values()}))
        table = headers.with_roles(kept, self.roles).assign(file=self.files)
        if "fold" in self.roles:
            split = split_of_flags(self.roles["fold"], table["fold"])
            table["fold"] = table["fold"] if split is None else split
        if "channel" in self.roles:
            table["channel"] = channels.from_zero(table, first_channel)
        table = times.in_seconds(table, self.roles, time_unit)
        if self.recordings and "start" in self.roles:
            times.refuse_times_outside(table, self.roles)
        table = table if "label" in table else table.assign(label="")
        return table.assign(**{name: self.cells[own] for name, own in self.claimed.items()})

    def summary(self) -> str:
        played = [(role, self.roles[role]) for role in headers.ROLES if role in self.roles]
        played = [(role, name) for role, name in played if (self.cells[name] != "").any()]
        parts = [role if headers.key(n) == role else f"{n} as {role}" for role, n in played]
        parts += [f"{examples(self.claimed.values(), 6)} as judgements"] if self.claimed else []
        return f"Columns of {self.sheet.source.name}: {', '.join(parts) or 'none has a role'}."

    def unused(self) -> str:
        """A sentence to append, if any column has no role."""
        return f" Unused: {examples(self.free, 10)}." if len(self.free.columns) else ""

    def _open(self, role: str) -> bool:
        return role not in self.roles and role not in self.off

    def _take(self, role: str, name: str | None) -> None:
        if name is not None:
            self.roles[role] = name

    def _column(self, name: str) -> str:
        """The column of that name, or a new one from a template such as `dia{D}_utt{U}`."""
        parts = headers.template_parts(name)
        if name in self.cells or len(parts) == 1:
            return column_called(name, self.cells)
        built = parts[0]
        for column, text in zip(parts[1::2], parts[2::2], strict=True):
            built = built + self.cells[column_called(column, self.cells)] + text
        self.cells = self.cells.assign(**{name: built})
        return name

    def _files(self) -> pd.Series:
        if "file" in self.roles and self.recordings:
            paths, notes = self.recordings.paths(self.cells[[]].assign(file=self._cells("file")))
            self.notes += notes
            if "file" in self.sheet.roles and not any(map(os.path.exists, paths)):
                raise UserError(
                    f"{self.recordings.folder} has no recording named "
                    f"{self._cells('file').iloc[0]}, which {self.sheet.source.name} describes. "
                    "Give both the same name, or the recordings' folder with dataset.audio=FOLDER."
                )
            return pd.Series(paths, self.cells.index, dtype="str")
        # A table of segments may be named like their one recording.
        if self.recordings and (own := self.recordings.namesake(self.sheet.source)):
            self.notes.append(f"No column names files, so all rows are of {Path(own).name}.")
            return pd.Series(own, self.cells.index, dtype="str")
        if self.recordings and mostly(map(self.recordings.below, list(self.cells)[-24:])):
            raise UserError(
                f"{self.sheet.source.name} has a column for each recording and a row for each "
                "listener, as surveys export it. Transpose it, so that each recording has a row, "
                "and name the listeners' columns in dataset.raters or dataset.targets."
            )
        if self.recordings:
            raise UserError(
                f"No column of {self.sheet.source} names audio files in {self.recordings.folder}; "
                f"it has {examples(self.cells, 12)}. Give their folder with dataset.audio=FOLDER, "
                "their column with dataset.columns.file=NAME, or build the names from columns, as "
                """in "dataset.columns.file='take{A}_{B}'". A table of features is """
                "dataset=table, or {name:table,path:FILE} in a list."
            )
        if "file" in self.roles:
            return self._cells("file")
        return pd.Series(range(1, len(self.cells) + 1), self.cells.index).astype("str")

    def _cells(self, role: str) -> pd.Series:
        return self.cells[self.roles[role]]

    def _find_times(self) -> None:
        known = {role: self._cells(role) for role in times.TIMES if role in self.roles}
        found = times.named_times(self.free, known, self.off)
        if not self.recordings:  # among features, a duration or an offset is one of them
            pair = {"start", "end"} <= {*known, *found}
            found = {r: n for r, n in found.items() if pair or headers.names_a_role(n)}
        elif {"start", "end"} <= found.keys():
            start, end = self.cells[found["start"]], self.cells[found["end"]]
            found = {} if times.of_something_else(start, end, self.files) else found
        self.roles |= found
        if self.recordings and self.rated and not {"end", "duration"} & self.roles.keys():
            times.refuse_traces(self.cells.drop(columns=[*self.claimed.values()]), self.files)
        if self.recordings and self._open("end") and "duration" not in self.roles:
            begins = self.roles.get("start")
            beside = self.cells.columns.isin([begins, *self.free])
            self.roles |= times.unnamed_times(self.cells.loc[:, beside], self.files, begins)

    def _find_channel(self) -> None:
        if self._open("channel"):
            repeated = bool(self.recordings) and self._repeats().any()
            self._take("channel", channels.channel_column(self.free, self.files, repeated))
        if self._open("channel") and self.recordings:
            channels.refuse_unread_channels(self.free, self.files)

    def _find_rater(self) -> None:
        """A column such as `annotator` tells ratings apart if a file has several of them."""
        for_raters = [name for name in self.free if headers.means(name, "rater")]
        if self._open("rater") and for_raters:
            counts = self.cells[for_raters].groupby(self.files.to_numpy()).nunique().max()
            self._take("rater", headers.only(list(counts.index[counts > 1]), "rater"))

    def _add_fields(self, fields: pd.DataFrame) -> None:
        """Fields of the file names become columns, with the roles that they are named after."""
        if twice := [name for name in fields if name in self.cells and self.cells[name].any()]:
            raise UserError(
                f"Both dataset.pattern and {self.sheet.source.name} give the {twice[0]}. Write * "
                "in its place in the pattern."
            )
        self.cells = self.cells.assign(**{name: fields[name] for name in fields})
        for role, name in headers.find_roles(fields, None).items():
            if self._open(role) and role != "channel":
                self._take(role, name)

    def _repeats(self) -> pd.Series:
        """Labelled rows for which an earlier one names the same audio, and the same rater."""
        telling = ("start", "end", "duration", "channel", "rater", "fold", "corpus")
        keys = pd.DataFrame({role: self._cells(role) for role in telling if role in self.roles})
        if "rater" in self.roles:  # who may have rated a clip under several conditions
            conditions = [n for n in self.free if headers.key(n) in map(headers.key, self.filtered)]
            keys = keys.assign(**{f"filter {name}": self.cells[name] for name in conditions})
        answers = [*self.claimed.values(), *filter(None, [self.roles.get("label")])]
        counted = (self.cells[answers] != "").any(axis=1) & (self.files != "")
        return keys.assign(file=self.files, counted=counted).duplicated() & counted

    def without_repeats(self, table: pd.DataFrame) -> pd.DataFrame:
        """A row that was pasted twice counts once. Other repeats hide what tells them apart."""
        repeats = self._repeats()
        # Raters hear a few clips twice, as a check on them.
        if not repeats.any() or ("rater" in self.roles and repeats.mean() < 0.25):
            return table
        if (differing := repeats & ~table.duplicated()).any():
            raise UserError(
                f"The audio at {first_place(table, differing)} is on an earlier row too, and "
                f"nothing tells the rows apart.{self.unused()} Name the columns that do, with "
                "dataset.columns.start=NAME and dataset.columns.end=NAME, "
                "dataset.columns.channel=NAME or dataset.columns.rater=NAME, or keep one row."
            )
        self.notes.append(
            f"Left out {repeats.sum()} row(s) that repeat an earlier one, first at "
            f"{first_place(table, repeats)}."
        )
        return table[~repeats]
