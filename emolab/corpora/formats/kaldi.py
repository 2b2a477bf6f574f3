"""A Kaldi data folder: `wav.scp`, perhaps `segments`, and a file `utt2NAME` per column."""

from pathlib import Path

import pandas as pd

from emolab.corpora.formats.sheet import Sheet, TextFile
from emolab.errors import UserError


def is_data_folder(path: Path) -> bool:
    return path.name == "wav.scp" or (path / "wav.scp").is_file()


def read(path: Path, encoding: str | None) -> Sheet:
    folder = path if path.is_dir() else path.parent
    notes: list[str] = []

    def read_pairs(file: Path) -> pd.Series:
        text = TextFile(file, encoding)
        lines = [line.split(maxsplit=1) for line in text if line.strip()]
        notes.extend(text.notes())
        return pd.Series({name: "".join(rest).strip() for name, *rest in lines}, dtype="str")

    files = read_pairs(folder / "wav.scp")
    if files.str.endswith("|").any():
        raise UserError(
            f"Kaldi's wav.scp in {folder} holds commands, which are not run. List plain files."
        )
    table = pd.DataFrame({"file": files})
    if (folder / "segments").is_file():
        fields = read_pairs(folder / "segments").str.split(expand=True).reindex(columns=range(4))
        table = pd.DataFrame({"file": fields[0].map(files), "start": fields[1]})
        table["end"] = fields[2].mask(fields[2] == "-1")
        if fields[3].notna().any():
            table["channel"] = fields[3]
    column_files = {file.name.removeprefix("utt2"): file for file in sorted(folder.glob("utt2*"))}
    if (folder / "text").is_file():
        column_files["text"] = folder / "text"
    column_files = {name: file for name, file in column_files.items() if name != "dur"}
    why_unlabelled = (
        f"The Kaldi folder {folder} has no labels. Add a file utt2emo, with an utterance and its "
        "label on each line."
    ) * (not column_files.keys() - {"spk", "text"})
    table = table.assign(**{name: read_pairs(file) for name, file in column_files.items()})
    if "spk" in table and (folder / "spk2gender").is_file():
        table["sex"] = table["spk"].map(read_pairs(folder / "spk2gender"))
    table = table.reset_index(drop=True)
    return Sheet(path, table, tuple(notes), why_unlabelled=why_unlabelled)
