"""The MLflow loader of emolab models. Logged models name this module, so it must not move."""

import base64
import binascii
import tempfile
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.types.schema import AnyType, ColSpec, Schema

from emolab.corpora.cells import as_text
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError
from emolab.models.model import Model, load_model

# MLflow drops input columns that the signature does not list. It names the column of a plain list
# 0, which must come first here, or "0" after JSON or CSV. Stereo samples have the columns 0 and 1.
_COLUMNS: list[Any] = [0, "audio", "file", "0", 1]
INPUTS = Schema(
    [
        ColSpec("binary" if n == "audio" else AnyType(), n, required=False)
        for n in [*_COLUMNS, "transcript"]
    ]
)
_SERVERS = ("mlflow.pyfunc.scoring_server", "mlserver")


class AudioModel:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Return one row per utterance. The column `item` is its position in the input.

        The input is audio files as bytes, base64 or paths (a single one, a list, or a table's
        column `audio` or `file`), or the samples of one utterance at 16 kHz. A server accepts no
        paths. With a column `transcript`, each item is one utterance, and may be text alone.
        """
        if not _called_by_server():
            return self._predict(model_input, paths=True)
        try:
            predictions = self._predict(model_input, paths=False)
        except UserError as error:  # the server hides the text of any other exception
            raise MlflowException.invalid_parameter_value(str(error)) from error
        return predictions.astype(object).where(predictions.notna(), None)  # JSON has no NaN

    def _predict(self, given: Any, *, paths: bool) -> pd.DataFrame:
        with tempfile.TemporaryDirectory() as cache:  # or it would grow with every request
            return self._predict_items(given, paths, Path(cache))

    def _predict_items(self, given: Any, paths: bool, cache: Path) -> pd.DataFrame:
        if isinstance(given, str | Path | bytes):
            given = [given]
        table = pd.DataFrame(given)
        if table.empty:
            raise UserError("No audio was given. Send files as base64, in a column named audio.")
        transcripts = None
        if "transcript" in table:
            transcripts = as_text(table["transcript"].explode()).tolist()
            table = table.drop(columns="transcript")
            if table.columns.empty:
                predictions = self.model.predict(_utterances(transcripts), jobs=1, cache=cache)
                return predictions.assign(item=range(len(transcripts)))
        elif all(dtype.kind in "fi" for dtype in table.dtypes):
            row = self.model.predict_samples(np.atleast_1d(table.to_numpy().squeeze()))
            return row.to_frame().T.infer_objects().reset_index(drop=True)
        cells = table[next((name for name in _COLUMNS if name in table), table.columns[0])]
        # MLflow leaves the list of {"audio": [...]} in a single cell.
        items = cells.explode().tolist()
        if transcripts is not None and len(transcripts) != len(items):
            raise UserError(f"{len(items)} item(s) came with {len(transcripts)} transcript(s).")
        tables = [
            self._predict_one(item, transcripts[n] if transcripts else None, n, paths, cache)
            for n, item in enumerate(items)
        ]
        return pd.concat(tables, ignore_index=True)

    def _predict_one(
        self, audio: object, transcript: str | None, position: int, paths: bool, cache: Path
    ) -> pd.DataFrame:
        def predict(file: str | Path, cache: Path | None = None) -> pd.DataFrame:
            source = file if transcript is None else _utterances([transcript], file)
            return self.model.predict(source, jobs=1, cache=cache).assign(item=position)

        if paths and isinstance(audio, str | Path) and _is_path(audio):
            return predict(audio)
        file = cache / f"audio{position}"
        file.write_bytes(_decode_audio(audio, position))
        try:
            return predict(file, cache).assign(file="")
        except UserError as error:
            if file.name not in str(error):  # the audio is not at fault
                raise
            raise UserError(f"Item {position} is not an audio file, or its base64.") from error


def _utterances(transcripts: list[str], file: str | Path | None = None) -> Corpus:
    """These are not read as a list, where a client's text could be taken for a file's name."""
    path = "" if file is None else str(Path(file).expanduser().absolute())
    columns = {"file": path, "start": np.nan, "end": np.nan, "transcript": transcripts}
    return Corpus("request", pd.DataFrame(columns), text_only=file is None)


def _called_by_server() -> bool:
    """Look at the call stack, since MLflow passes requests and local data in the same way."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(module.startswith(_SERVERS) for module in modules)


def _is_path(text: str | Path) -> bool:
    return isinstance(text, Path) or len(text) <= 1024 or "." in text


def _decode_audio(audio: object, position: int) -> bytes:
    """MLflow decodes base64 only for some request formats. Raw audio is never valid base64."""
    if not isinstance(audio, str | bytes):
        raise UserError(f"Item {position} is not an audio file, or its base64.")
    content = audio.encode() if isinstance(audio, str) else audio
    try:
        return base64.b64decode(content.translate(None, b"\r\n"), validate=True)
    except binascii.Error:
        return content


def _load_pyfunc(path: str, model_config: Mapping[str, Any] | None = None) -> AudioModel:
    return AudioModel(load_model(path, trust=(model_config or {}).get("trust", ())))
