"""Helpers that the recipes share."""

import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from emolab._runtime.files import data_folder
from emolab.corpora.cells import examples
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import (
    Location,
    existing_folder,
    format_rank,
)
from emolab.corpora.patterns import match_names
from emolab.errors import UserError


def find_corpus_folder(name: str, path: Location | None, source: str) -> Path:
    """Return a public corpus's folder: `path`, or else its folder under EMOLAB_DATA."""
    usual = data_folder() / name
    if path is None and not usual.is_dir():
        raise UserError(
            f"{usual} does not exist. {source} Unpack it there, or set dataset.path=FOLDER."
        )
    return existing_folder(usual if path is None else path)


def drop_duplicate_files(corpus: Corpus, identity: list[str]) -> Corpus:
    """Keep one file per utterance: the best format, then the one in the shallowest folder."""
    files = corpus.table["file"].tolist()
    ranks = [(format_rank(file), file.count(os.sep)) for file in files]
    best_first = corpus.table.iloc[sorted(range(len(files)), key=ranks.__getitem__)]
    duplicates = best_first.duplicated(identity).sort_index()
    if not duplicates.any():
        return corpus
    ignored = examples(corpus.table["file"][duplicates], 1)
    return corpus.take(~duplicates).with_notes(
        f"Ignored {duplicates.sum()} duplicate file(s): {ignored}."
    )


def check_published_size(corpus: Corpus, table: pd.DataFrame, size: int) -> Corpus:
    """Build the corpus, noting any other size than the published one, as scores then differ."""
    corpus = replace(corpus, table=table)
    if len(table) == size:
        return corpus
    return corpus.with_notes(f"Found {len(table):,} utterances; the published corpus has {size:,}.")


def match_audio_files(
    name: str, root: Path, labels: pd.DataFrame, pattern: str, example: str
) -> Corpus:
    """Replace the column `name` of `labels` by the path of the audio file with that name.

    A labelled utterance without audio keeps its row, so that it is reported as a missing file.
    """
    found = drop_duplicate_files(match_names(name, root, f"(?P<name>{pattern})", example), ["name"])
    folder = Path(found.table["file"].iloc[0]).parent
    files = labels["name"].map(found.table.set_index("name")["file"]).astype("str")
    files = files.fillna(f"{folder}{os.sep}" + labels["name"].astype("str") + ".wav")
    return Corpus(name, labels.drop(columns="name").assign(file=files), notes=found.notes)
