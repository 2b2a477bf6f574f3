"""dataset.speakers: a second table with a row per speaker, such as of sex and age."""

from dataclasses import replace

import pandas as pd

from emolab.corpora.cells import as_text, examples, tidy
from emolab.corpora.columns.roles import column_for
from emolab.corpora.corpus import COLUMNS, Corpus
from emolab.corpora.files import Location, existing
from emolab.corpora.formats.reading import read
from emolab.corpora.headers import ROLES, means, named, only
from emolab.errors import UserError


def with_speaker_table(corpus: Corpus, path: Location, encoding: str | None) -> Corpus:
    """Each row gets the columns of its speaker. Those that the corpus has itself stay."""
    sheet = read(existing(path, "dataset.speakers"), encoding=encoding)
    cells, table, name = sheet.cells.apply(as_text), corpus.table, sheet.source.name
    speakers = _comparable(table.get("speaker", pd.Series("", table.index)))
    fitting = [n for n in cells if (_comparable(cells[n]).isin(speakers) & (cells[n] != "")).any()]
    by_name = [n for n in fitting if named([n], "speaker", vague=True) or means(n, "speaker")]
    if len(found := by_name or fitting) != 1:
        raise UserError(
            f"dataset.speakers: {name} needs one column named speaker that holds the corpus's "
            f"speakers ({examples(speakers.unique(), 3) or 'it names none'})."
        )
    ids = _comparable(cells[found[0]])
    facts = cells.drop(columns=found)[ids != ""]
    if sex := only(named(facts, "sex"), "sex") or column_for("sex", facts):
        facts = facts.rename(columns={sex: "sex"})
    facts = facts.set_axis(ids[ids != ""])
    facts = facts[~facts.reset_index(names="__id").duplicated().to_numpy()]
    if facts.index.has_duplicates:
        twice = facts.index[facts.index.duplicated()][0]
        raise UserError(f"dataset.speakers: {name} has two rows for the speaker {twice}.")
    reserved = {*table, *COLUMNS, *ROLES} - ({"sex"} - {*table})
    added = facts.drop(columns=list(reserved), errors="ignore")
    note = f"Took from {name}: {examples(added, 10) or 'no new column'}."
    if len(missing := table["speaker"][~speakers.isin(facts.index)].unique()):
        note += f" It lacks the speaker(s) {examples(missing)}."
    values = added.reindex(speakers).fillna("")
    table = table.assign(**{column: values[column].array for column in values})
    return replace(corpus, table=table).with_notes(*sheet.notes, note)


def _comparable(speakers: pd.Series) -> pd.Series:
    """Spreadsheets drop the zero of 03."""
    return tidy(as_text(speakers)).str.casefold().str.replace(r"^0+(\d+)$", r"\1", regex=True)
