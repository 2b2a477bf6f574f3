"""The input of `predict`: recordings, or lists of utterances, whose columns its output keeps."""

import glob
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from emolab.corpora.cells import as_text, parse_numbers
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import audio_files, existing
from emolab.corpora.loading import load_unlabelled
from emolab.errors import UserError

LIST_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".lst", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".json"),
    *(".jsonl", ".ndjson", ".rttm", ".srt", ".vtt", ".textgrid", ".eaf"),
)
#: The user's own spelling of these columns is kept, such as a relative path or "left".
_NAMES = ("file", "speaker", "channel")


def resolve_input(
    audio: str | Path | Iterable[str | Path] | Corpus | pd.DataFrame, options: Mapping[str, Any]
) -> list[str] | Corpus:
    """The audio files, or a corpus of utterances. `options` say how to read a list."""
    if isinstance(audio, pd.DataFrame):
        return load_unlabelled(audio, **options)
    paths = [] if isinstance(audio, Corpus) else _given_paths(audio)
    if any(map(_is_list, paths)):
        corpus = load_unlabelled({"path": paths}, **options)
        return corpus if corpus.listed is not None else _with_segment_columns(corpus)
    if options:
        raise UserError(f"dataset.{min(options)} has no effect, as the input is not a list.")
    return audio if isinstance(audio, Corpus) else [f for path in paths for f in _recordings(path)]


def _given_paths(audio: str | Path | Iterable[str | Path]) -> list[Path]:
    paths = []
    for given in [audio] if isinstance(audio, str | Path) else audio:
        if not isinstance(given, str | os.PathLike):
            raise UserError("predict takes files and folders. For samples, use predict_samples.")
        paths += [existing(path, "input") for path in _expand_wildcards(Path(given).expanduser())]
    if not paths:
        raise UserError("No audio was given.")
    if len(set(map(_is_list, paths))) > 1:
        raise UserError("predict takes recordings or lists of them, but not both at once.")
    return paths


def _expand_wildcards(path: Path) -> list[str]:
    if "*" not in str(path) or path.exists():
        return [str(path)]
    pattern = glob.escape(str(path)).replace("[*]", "*")
    if found := sorted(glob.glob(pattern, recursive=True)):  # noqa: PTH207 (it may be absolute)
        return found
    raise UserError(f"input: nothing matches {path}.")


def _is_list(path: Path) -> bool:
    """Only the name decides, so that what a server's client sends is never read as a list."""
    return path.suffix.lower() in LIST_SUFFIXES and not path.is_dir()


def _recordings(path: Path) -> list[str]:
    if found := audio_files(path) if path.is_dir() else [str(path)]:
        return found
    raise UserError(f"There are no audio files in {path}.")


def _with_segment_columns(corpus: Corpus) -> Corpus:
    """List what annotation files hold, without the columns that their reader has made up."""
    made_up = ["tier", "recording", "folder", "fold", "subtitle", "rttm_name"]
    notes = tuple(note for note in corpus.notes if not note.startswith(("Columns of", "Joined")))
    listed = corpus.as_listed.drop(columns=made_up, errors="ignore")
    return replace(corpus, listed=listed, notes=notes)


def join_listed(corpus: Corpus, results: pd.DataFrame) -> pd.DataFrame:
    """The user's columns, and then those of `results`, whose index holds the rows' numbers.

    A column of the same name is filled in if that loses nothing, and otherwise gets `_original`.
    """
    joined = corpus.as_listed.loc[results.index]
    for name in results.columns.drop(["file"] * corpus.text_only):
        values = results[name]
        if name in joined:
            cells = as_text(joined[name])
            blank = cells.isin(["", "?"])
            # The loader renames a column that has the name of a role but not that role.
            is_displaced = f"{name}_original" in corpus.table.columns.difference(joined.columns)
            if name in _NAMES and not is_displaced:
                values = cells.mask(blank, as_text(values)) if blank.any() else joined[name]
            elif not (
                blank | (name in ("start", "end") and parse_numbers(cells)[0] == values)
            ).all():
                joined = joined.rename(columns={name: _free_name(joined, name)})
        joined = joined.assign(**{name: values})
    return joined.reset_index(drop=True)


def _free_name(table: pd.DataFrame, name: str) -> str:
    while name in table:
        name += "_original"
    return name
