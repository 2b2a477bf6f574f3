"""Finding the role of each column of a sheet, and converting the sheet to a corpus table."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from emolab.corpora import headers
from emolab.corpora.annotations.raters import MIN_OVERLAP
from emolab.corpora.cells import examples, locate_row, mostly, parse_times
from emolab.corpora.columns import channels, times
from emolab.corpora.columns.roles import (
    DESCRIPTIVE_ROLES,
    check_no_unnamed_corpora,
    find_file_column,
    find_role_column,
    flags_to_split,
    has_label_candidate,
    transcript_candidates,
)
from emolab.corpora.files import Recordings
from emolab.corpora.formats.sheet import Sheet
from emolab.corpora.headers import Columns, find_column, normalize_name
from emolab.corpora.patterns import extract_fields
from emolab.errors import UserError


@dataclass(frozen=True, eq=False)
class Layout:
    """The text cells of a sheet, and what its columns mean."""

    source: Path
    cells: pd.DataFrame
    #: The path or id of each row's recording.
    files: pd.Series
    #: The column of each role.
    roles: dict[str, str]
    #: The column of each name in `dataset.targets`, `raters` and `votes`.
    annotations: dict[str, str]
    #: The roles that the user set to false.
    disabled: set[str]
    #: The columns that rows will be filtered by.
    filtered: Sequence[str]
    #: False for a feature table, whose recordings are never opened, and for text alone.
    has_audio: bool
    notes: tuple[str, ...]

    @property
    def free(self) -> pd.DataFrame:
        """The columns that have no role."""
        return self.cells.drop(columns=[*self.roles.values(), *self.annotations.values()])

    def is_open(self, role: str) -> bool:
        return role not in self.roles and role not in self.disabled

    def with_roles(self, roles: Mapping[str, str | None]) -> Self:
        found = {role: name for role, name in roles.items() if name is not None}
        return replace(self, roles=self.roles | found)

    def to_table(self, time_unit: str | None, first_channel: int | None) -> pd.DataFrame:
        """Name the columns by their roles, with times in seconds and channels counted from 0."""
        cells = self.cells.drop(columns=list({*self.annotations.values()} - {*self.roles.values()}))
        table = headers.rename_to_roles(cells, self.roles).assign(file=self.files)
        if "fold" in self.roles:
            split = flags_to_split(self.roles["fold"], table["fold"])
            table["fold"] = table["fold"] if split is None else split
        if "channel" in self.roles:
            table["channel"] = channels.parse_channels(table, first_channel)
        table = times.convert_to_seconds(table, self.roles, time_unit)
        if self.has_audio and "start" in self.roles:
            if "end" in table:
                has_ratings = bool(self.annotations)
                times.check_no_trace_segments(table, self.roles["start"], has_ratings=has_ratings)
            times.check_times_within_files(table, self.roles)
        table = table if "label" in table else table.assign(label="")
        return table.assign(**{name: self.cells[c] for name, c in self.annotations.items()})

    def summary(self) -> str:
        parts = [
            role if normalize_name(name) == role else f"{name} as {role}"
            for role in headers.ROLES
            if (name := self.roles.get(role)) is not None and (self.cells[name] != "").any()
        ]
        if self.annotations:
            parts.append(f"{examples(self.annotations.values(), 6)} as ratings or votes")
        return f"Columns of {self.source.name}: {', '.join(parts) or 'none has a role'}."

    def describe_unused(self) -> str:
        """Return a sentence to append, or "" if every column has a role."""
        return f" Unused: {examples(self.free, 10)}." if len(self.free.columns) else ""


def find_layout(
    sheet: Sheet,
    cells: pd.DataFrame,
    columns: Columns,
    rated: Sequence[str] = (),
    recordings: Recordings | None = None,
    pattern: str | None = None,
    filtered: Sequence[str] = (),
) -> Layout:
    """Find the roles among a sheet's text `cells`. Only a feature table has no `recordings`.

    The roles that the user or the format states come first. Each later step chooses among the
    columns that are still free. A sheet with transcripts that names no recording is text alone.
    """
    is_manifest = recordings is not None
    cells = times.split_ranges(cells) if is_manifest else cells
    annotations = {str(name): find_column(str(name), cells) for name in rated}
    disabled, roles = headers.disabled_roles(columns), dict[str, str]()
    for role, name in (sheet.roles | headers.assigned_columns(columns)).items():
        if role not in disabled:
            cells, roles[role] = _resolve_template(cells, name)
    files: pd.Series | None = None
    if "file" not in {*roles, *disabled}:
        free = cells.drop(columns=[*roles.values(), *annotations.values()])
        if (file_column := find_file_column(free, recordings)) is not None:
            roles["file"] = file_column
    if recordings and "file" not in roles and not recordings.find_same_stem(sheet.source):
        free = cells.drop(columns=[*roles.values(), *annotations.values()])
        if "transcript" not in {*roles, *disabled} and (found := transcript_candidates(free)):
            roles["transcript"] = str(headers.single_candidate(found, "transcript"))
        if "transcript" in roles and not recordings.is_given:
            recordings, disabled = None, disabled | {*times.TIMES, "channel"}
            roles = {role: name for role, name in roles.items() if role not in disabled}
            files = _text_ids(sheet.source, free, cells[roles["transcript"]])
            notes = [f"No column of {sheet.source.name} names audio files, so it is text alone."]
    if files is None:
        files, notes = _resolve_files(sheet, cells, roles.get("file"), recordings)
    layout = Layout(
        source=sheet.source,
        cells=cells,
        files=files,
        roles=roles,
        annotations=annotations,
        disabled=disabled,
        filtered=filtered,
        has_audio=recordings is not None,
        notes=(*sheet.notes, *notes),
    )
    if pattern is not None:
        layout = _add_pattern_fields(layout, pattern)
    layout = _find_times(layout)
    if is_manifest and not _may_have_labels(layout, sheet.default_label):
        layout = _find_unlabelled_roles(layout)
    else:
        layout = _find_descriptive_roles(_find_rater(layout), sheet.default_label)
    return _find_transcript(_find_channel(layout))


def _resolve_template(cells: pd.DataFrame, name: str) -> tuple[pd.DataFrame, str]:
    """Find the column `name`, or add it to the cells if it is a template like `dia{D}_utt{U}`."""
    parts = headers.split_template(name)
    if name in cells or len(parts) == 1:
        return cells, find_column(name, cells)
    built = parts[0]
    for column, text in zip(parts[1::2], parts[2::2], strict=True):
        built = built + cells[find_column(column, cells)] + text
    return cells.assign(**{name: built}), name


def _resolve_files(
    sheet: Sheet, cells: pd.DataFrame, column: str | None, recordings: Recordings | None
) -> tuple[pd.Series, list[str]]:
    """Return each row's path, or its id in a feature table, and notes for the user."""
    if recordings is None:
        if column is not None:
            return cells[column], []
        return pd.Series(range(1, len(cells) + 1), cells.index).astype("str"), []
    if column is not None:
        paths, notes = recordings.paths(cells[[]].assign(file=cells[column]))
        if "file" in sheet.roles and not any(map(os.path.exists, paths)):
            raise UserError(
                f"{recordings.folder} has no recording named {cells[column].iloc[0]}, which "
                f"{sheet.source.name} describes. Give both the same name, or the recordings' "
                "folder with dataset.audio=FOLDER."
            )
        return pd.Series(paths, cells.index, dtype="str"), notes
    # A table of segments may be named like its only recording.
    if path := recordings.find_same_stem(sheet.source):
        note = f"No column names files, so all rows are of {Path(path).name}."
        return pd.Series(path, cells.index, dtype="str"), [note]
    if mostly(map(recordings.search, list(cells)[-24:])):
        raise UserError(
            f"{sheet.source.name} has a column for each recording and a row for each listener, as "
            "surveys export it. Transpose it, so that each recording has a row, and name the "
            "listeners' columns in dataset.raters or dataset.targets."
        )
    raise UserError(
        f"No column of {sheet.source} names audio files in {recordings.folder}; it has "
        f"{examples(cells, 12)}. Give their folder with dataset.audio=FOLDER, their column with "
        "dataset.columns.file=NAME, or build the names from columns, as in "
        "\"dataset.columns.file='take{A}_{B}'\". A table of features is dataset=table, or "
        "{name:table,path:FILE} in a list."
    )


def _text_ids(source: Path, free: pd.DataFrame, texts: pd.Series) -> pd.Series:
    """Identify the utterances of a corpus of text alone: by a column of ids, or by number.

    Equal texts are separate utterances, unless they are the rows of several raters.
    """
    has_raters = any(headers.denotes_role(name, "rater") for name in free)
    for name in headers.columns_named_as(free.columns.difference([texts.name]), "file", vague=True):
        ids = free[name]
        identifies = texts.groupby(ids).nunique().max() == 1 if has_raters else ids.is_unique
        if identifies and (ids != "").all():
            return ids
    numbers = texts.factorize()[0] if has_raters else range(len(texts))
    return pd.Series([f"{source.stem}:{n + 1}" for n in numbers], texts.index, dtype="str")


def _add_pattern_fields(layout: Layout, pattern: str) -> Layout:
    """Add the fields of the file names as columns, with the roles that they are named after."""
    fields, cells = extract_fields(layout.files, pattern), layout.cells
    if repeated := [name for name in fields if name in cells and cells[name].any()]:
        raise UserError(
            f"Both dataset.pattern and {layout.source.name} give the {repeated[0]}. Write * in its "
            "place in the pattern."
        )
    found = headers.find_roles_by_name(fields, None)
    roles = {role: found[role] for role in found if layout.is_open(role) and role != "channel"}
    cells = cells.assign(**{name: fields[name] for name in fields})
    return replace(layout, cells=cells).with_roles(roles)


def _find_times(layout: Layout) -> Layout:
    cells, files = layout.cells, layout.files
    known = {role: cells[layout.roles[role]] for role in times.TIMES if role in layout.roles}
    found = times.find_named_times(layout.free, known, layout.disabled)
    if not layout.has_audio:  # in a feature table, a lone duration or offset is a feature
        is_pair = {"start", "end"} <= {*known, *found}
        return layout.with_roles(
            {role: name for role, name in found.items() if is_pair or headers.is_role_name(name)}
        )
    is_pair = {"start", "end"} <= found.keys()
    if not (is_pair and times.are_not_times(cells[found["start"]], cells[found["end"]], files)):
        layout = layout.with_roles(found)
    if {"end", "duration"} & layout.roles.keys():
        return layout
    if layout.annotations:
        times.check_no_trace_column(cells.drop(columns=[*layout.annotations.values()]), files)
    if not layout.is_open("end"):
        return layout
    start = layout.roles.get("start")
    candidates = cells.loc[:, cells.columns.isin([start, *layout.free])]
    return layout.with_roles(times.find_unnamed_times(candidates, files, start))


def _find_rater(layout: Layout) -> Layout:
    """A column such as `annotator` is the rater if it has several values for one file."""
    names = [name for name in layout.free if headers.denotes_role(name, "rater")]
    if not layout.is_open("rater") or not names:
        return layout
    counts = layout.cells[names].groupby(layout.files.to_numpy()).nunique().max()
    varying = list(counts.index[counts > 1])
    return layout.with_roles({"rater": headers.single_candidate(varying, "rater")})


def _find_descriptive_roles(layout: Layout, default_label: str | None) -> Layout:
    for role in filter(layout.is_open, DESCRIPTIVE_ROLES):
        candidates = layout.free
        if role == "label" and layout.annotations:
            # With ratings or votes the label is optional, so only its usual names count.
            candidates = candidates[headers.columns_named_as(candidates, role)]
        layout = layout.with_roles({role: find_role_column(role, candidates, default_label)})
    if layout.is_open("label") and not layout.annotations and default_label in layout.free:
        layout = layout.with_roles({"label": default_label})
    if layout.is_open("corpus"):
        check_no_unnamed_corpora(layout.free)
    return layout


def _may_have_labels(layout: Layout, default_label: str | None) -> bool:
    if layout.annotations or "label" in layout.roles:
        return True
    free = layout.free
    return layout.is_open("label") and (default_label in free or has_label_candidate(free))


def _find_unlabelled_roles(layout: Layout) -> Layout:
    """Without labels there are no raters, and an unclear fold or sex is just another column."""
    layout = replace(layout, disabled=layout.disabled | {"rater"})
    for role in filter(layout.is_open, ("corpus", "speaker")):
        layout = layout.with_roles({role: find_role_column(role, layout.free, labelled=False)})
    for role in filter(layout.is_open, ("fold", "sex")):
        with suppress(UserError):
            layout = layout.with_roles({role: find_role_column(role, layout.free)})
    return layout


def _find_channel(layout: Layout) -> Layout:
    if not layout.is_open("channel"):
        return layout
    repeated = layout.has_audio and _repeated_rows(layout).any()
    name = channels.find_channel_column(layout.free, layout.files, repeated)
    if name is None and layout.has_audio:
        channels.check_unused_channel_columns(layout.free, layout.files)
    return layout.with_roles({"channel": name})


def _find_transcript(layout: Layout) -> Layout:
    """Most runs need no transcript, so a choice between several is left to those that do."""
    found = transcript_candidates(layout.free) if layout.is_open("transcript") else []
    if len(found) < 2:
        return layout.with_roles({"transcript": next(iter(found), None)})
    note = (
        f"The columns {' and '.join(found)} could each be the transcript, so none is. Choose, as "
        f"in dataset.columns.transcript={found[0]}."
    )
    return replace(layout, notes=(*layout.notes, note))


def _repeated_rows(layout: Layout) -> pd.Series:
    """Mask the annotated rows for which an earlier row has the same audio and the same rater."""
    cells, roles = layout.cells, layout.roles
    identifying = ("start", "end", "duration", "channel", "rater", "fold", "corpus")
    keys = pd.DataFrame({role: cells[roles[role]] for role in identifying if role in roles})
    if "rater" in roles:  # a rater may have rated a clip under several conditions
        filtered = set(map(normalize_name, layout.filtered))
        conditions = [name for name in layout.free if normalize_name(name) in filtered]
        keys = keys.assign(**{f"filter {name}": cells[name] for name in conditions})
    answers = [*layout.annotations.values(), *filter(None, [roles.get("label")])]
    annotated = (cells[answers] != "").any(axis=1) & (layout.files != "")
    return keys.assign(file=layout.files, annotated=annotated).duplicated() & annotated


def drop_repeated_rows(layout: Layout, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Drop exact duplicates, with a note. Refuse rows that repeat the audio but differ."""
    repeats = _repeated_rows(layout)
    # Listening tests present a few clips twice, to check each rater's consistency.
    if not repeats.any() or ("rater" in layout.roles and repeats.mean() < 0.25):
        return table, []
    if (differing := repeats & ~table.duplicated()).any():
        raise UserError(
            f"The audio at {locate_row(table, differing)} is on an earlier row too, and nothing "
            f"tells the rows apart.{layout.describe_unused()} Name the columns that do, with "
            "dataset.columns.start=NAME and dataset.columns.end=NAME, "
            "dataset.columns.channel=NAME or dataset.columns.rater=NAME, or keep one row."
        )
    note = (
        f"Left out {repeats.sum()} row(s) that repeat an earlier one, first at "
        f"{locate_row(table, repeats)}."
    )
    return table[~repeats], [note]


def check_no_unnamed_raters(layout: Layout, table: pd.DataFrame) -> None:
    """Ask about an unused column that differs between segments that nearly coincide.

    Such segments are usually one utterance, as several raters marked it.
    """
    if not layout.is_open("rater") or not {"start", "end"} <= set(table):
        return
    sources = list(table.filter(["corpus", "file", "channel", "speaker"]))
    rows = table.assign(start=parse_times(table["start"])[0], end=parse_times(table["end"])[0])
    rows = rows.reset_index(drop=True).sort_values([*sources, "start"])
    previous = rows.shift()
    intersection = rows["end"].clip(upper=previous["end"]) - rows["start"]
    union = rows["end"].clip(lower=previous["end"]) - previous["start"]
    coincide = (rows[sources] == previous[sources]).all(axis=1)
    coincide &= intersection >= MIN_OVERLAP * union
    if coincide.mean() < 0.1:
        return
    for name in (name for name in layout.free if name in rows):
        differs = (rows[name] != previous[name])[coincide]
        # An id or a transcript differs too, but has a new value on most rows.
        if differs.mean() > 0.9 and rows[name].nunique() <= max(len(rows) / 2, 3):
            raise UserError(
                f"Some segments nearly coincide, and differ in the column {name}. If it names "
                f"their raters, set dataset.columns.rater={name}. If each segment is a separate "
                "utterance, set dataset.columns.rater=false."
            )
