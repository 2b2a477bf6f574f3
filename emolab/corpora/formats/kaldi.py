"""A Kaldi data folder: `wav.scp`, perhaps `segments`, and a file `utt2NAME` per column."""

from pathlib import Path

import pandas as pd

from emolab.corpora.formats.rows import Sheet, TextFile
from emolab.errors import UserError


def is_data_folder(path: Path) -> bool:
    return path.name == "wav.scp" or (path / "wav.scp").is_file()


def read(path: Path, encoding: str | None) -> Sheet:
    folder = path if path.is_dir() else path.parent
    notes: list[str] = []

    def pairs(file: Path) -> pd.Series:
        text = TextFile(file, encoding)
        lines = [line.split(maxsplit=1) for line in text if line.strip()]
        notes.extend(text.notes())
        return pd.Series({name: "".join(rest).strip() for name, *rest in lines}, dtype="str")

    files = pairs(folder / "wav.scp")
    if files.str.endswith("|").any():
        raise UserError(
            f"Kaldi's wav.scp in {folder} holds commands, which are not run. List plain files."
        )
    table = pd.DataFrame({"file": files})
    if (folder / "segments").is_file():
        fields = pairs(folder / "segments").str.split(expand=True).reindex(columns=range(4))
        table = pd.DataFrame({"file": fields[0].map(files), "start": fields[1]})
        table["end"] = fields[2].mask(fields[2] == "-1")
        if fields[3].notna().any():
            table["channel"] = fields[3]
    described = {file.name.removeprefix("utt2"): file for file in sorted(folder.glob("utt2*"))}
    if (folder / "text").is_file():
        described["text"] = folder / "text"
    described = {name: file for name, file in described.items() if name != "dur"}
    if not described.keys() - {"spk"}:
        raise UserError(
            f"The Kaldi folder {folder} has no labels. Add a file utt2emo, with an utterance and "
            "its label on each line."
        )
    table = table.assign(**{name: pairs(file) for name, file in described.items()})
    if "spk" in table and (folder / "spk2gender").is_file():
        table["sex"] = table["spk"].map(pairs(folder / "spk2gender"))
    return Sheet(path, table.reset_index(drop=True), tuple(notes))
