"""`dataset.speakers`: a second table with a row per speaker, such as their sex and age."""

from dataclasses import replace

import pandas as pd

from emolab.corpora.cells import as_text, examples, normalize_text
from emolab.corpora.columns.roles import find_role_column
from emolab.corpora.corpus import COLUMNS, Corpus
from emolab.corpora.files import Location, existing
from emolab.corpora.formats.reading import read
from emolab.corpora.headers import ROLES, columns_named_as, denotes_role, single_candidate
from emolab.errors import UserError


def add_speaker_columns(corpus: Corpus, path: Location, encoding: str | None) -> Corpus:
    """Add the speaker's columns to each row. Columns that the corpus already has are unchanged."""
    sheet = read(existing(path, "dataset.speakers"), encoding=encoding)
    cells, table, name = sheet.cells.apply(as_text), corpus.table, sheet.source.name
    speakers = _speaker_keys(table.get("speaker", pd.Series("", table.index)))
    candidates = [
        n for n in cells if (_speaker_keys(cells[n]).isin(speakers) & (cells[n] != "")).any()
    ]
    by_name = [
        n
        for n in candidates
        if columns_named_as([n], "speaker", vague=True) or denotes_role(n, "speaker")
    ]
    if len(found := by_name or candidates) != 1:
        raise UserError(
            f"dataset.speakers: {name} needs one column named speaker that holds the corpus's "
            f"speakers ({examples(speakers.unique(), 3) or 'it names none'})."
        )
    ids = _speaker_keys(cells[found[0]])
    attributes = cells.drop(columns=found)[ids != ""]
    if sex := single_candidate(columns_named_as(attributes, "sex"), "sex") or find_role_column(
        "sex", attributes
    ):
        attributes = attributes.rename(columns={sex: "sex"})
    attributes = attributes.set_axis(ids[ids != ""])
    attributes = attributes[~attributes.reset_index(names="__id").duplicated().to_numpy()]
    if attributes.index.has_duplicates:
        repeated = attributes.index[attributes.index.duplicated()][0]
        raise UserError(f"dataset.speakers: {name} has two rows for the speaker {repeated}.")
    reserved = {*table, *COLUMNS, *ROLES} - ({"sex"} - {*table})
    added = attributes.drop(columns=list(reserved), errors="ignore")
    note = f"Took from {name}: {examples(added, 10) or 'no new column'}."
    if len(missing := table["speaker"][~speakers.isin(attributes.index)].unique()):
        note += f" It lacks the speaker(s) {examples(missing)}."
    values = added.reindex(speakers).fillna("")
    table = table.assign(**{column: values[column].array for column in values})
    return replace(corpus, table=table).with_notes(*sheet.notes, note)


def _speaker_keys(speakers: pd.Series) -> pd.Series:
    """Normalise names for matching, because spreadsheets drop the leading zero of 03."""
    return (
        normalize_text(as_text(speakers))
        .str.casefold()
        .str.replace(r"^0+(\d+)$", r"\1", regex=True)
    )
