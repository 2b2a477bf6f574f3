"""Speaker names from diarization, such as SPEAKER_00, which mean someone else in each recording."""

import os
from dataclasses import replace

import pandas as pd

from emolab.corpora.corpus import Corpus

_PYANNOTE = r"SPEAKER_\d\d"
# In a labelled corpus these are often real ids, and splitting one person would leak across folds.
_ANY_TOOL = r"(?i)(speaker|spk|spkr)[ _-]?(\d+|[a-z])"
#: A list may leave out so many speakers of each recording, such as the interviewer.
_UNLISTED_SPEAKERS = 2


def qualify_diarized_speakers(corpus: Corpus) -> Corpus:
    """Prefix such names with their recording's, if the numbering starts again in each."""
    table = corpus.table
    pattern = _ANY_TOOL if corpus.why_unlabelled else _PYANNOTE
    rows = table[table["speaker"].str.fullmatch(pattern) & table["start"].notna()]
    if rows.empty:
        return corpus
    most_in_one = rows.groupby("file")["speaker"].nunique().max()
    if rows["speaker"].nunique() > most_in_one + _UNLISTED_SPEAKERS:
        return corpus
    names = _recording_names(rows["file"]) + ":" + rows["speaker"]
    table = table.assign(speaker=names.reindex(table.index).fillna(table["speaker"]))
    return replace(corpus, table=table).with_notes(
        f"Names such as {rows['speaker'].iloc[0]} come from diarization, so each recording has its "
        f"own, as in {names.iloc[0]}. If a person is in several recordings, give them one name."
    )


def _recording_names(files: pd.Series) -> pd.Series:
    """The stems, or the paths below the common folder if two recordings have one stem."""
    stems = files.str.replace(r"^.*[/\\]|\.\w+$", "", regex=True)
    if stems.nunique() == files.nunique():
        return stems
    return files.str.removeprefix(os.path.commonpath(files.unique().tolist()) + os.sep)
