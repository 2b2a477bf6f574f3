"""What MLflow calls when it loads or serves a model. Logged models name this module."""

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

from emolab.errors import UserError
from emolab.models.model import Model, load_model

# MLflow drops the columns that a signature lacks. It makes column 0 of a plain list (a name that it
# reads only in the first place, and that JSON and CSV turn into "0"), and 0 and 1 of stereo audio.
_COLUMNS: list[Any] = [0, "audio", "file", "0", 1]
INPUTS = Schema(
    [ColSpec("binary" if n == "audio" else AnyType(), n, required=False) for n in _COLUMNS]
)
_SERVERS = ("mlflow.pyfunc.scoring_server", "mlserver")


class AudioModel:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """A row per utterance, in the order of the input; `item` is the place there.

        It takes audio files, as bytes, base64 or paths (one, a list, or a table's column `audio` or
        `file`), or one utterance as an array of samples at 16 kHz. A server takes no paths.
        """
        if not _called_by_server():
            return self._predict(model_input, paths=True)
        try:
            predictions = self._predict(model_input, paths=False)
        except UserError as error:  # the server tells its client no other error's text
            raise MlflowException.invalid_parameter_value(str(error)) from error
        return predictions.astype(object).where(predictions.notna(), None)  # JSON has no NaN

    def _predict(self, given: Any, *, paths: bool) -> pd.DataFrame:
        if isinstance(given, str | Path | bytes):
            given = [given]
        table = pd.DataFrame(given)
        if table.empty:
            raise UserError("No audio was given. Send files as base64, in a column named audio.")
        if all(dtype.kind in "fi" for dtype in table.dtypes):
            row = self.model.predict_samples(np.atleast_1d(table.to_numpy().squeeze()))
            return row.to_frame().T.infer_objects().reset_index(drop=True)
        cells = table[next((name for name in _COLUMNS if name in table), table.columns[0])]
        # MLflow leaves the list of {"audio": [...]} in a single cell.
        items = cells.explode().tolist()
        tables = [self._predict_one(item, place, paths) for place, item in enumerate(items)]
        return pd.concat(tables, ignore_index=True)

    def _predict_one(self, audio: object, place: int, paths: bool) -> pd.DataFrame:
        if paths and isinstance(audio, str | Path) and _is_path(audio):
            return self.model.predict(audio, jobs=1).assign(item=place)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "audio")
            file.write_bytes(_content(audio, place))
            try:  # with a cache of its own, or a server's would grow with every request
                return self.model.predict(file, jobs=1, cache=file.parent).assign(
                    file="", item=place
                )
            except UserError as error:
                raise UserError(f"Item {place} is not an audio file, or its base64.") from error


def _called_by_server() -> bool:
    """MLflow hands a request to a model just as it does a caller's own data."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(module.startswith(_SERVERS) for module in modules)


def _is_path(text: str | Path) -> bool:
    return isinstance(text, Path) or len(text) <= 1024 or "." in text


def _content(audio: object, place: int) -> bytes:
    """MLflow decodes base64 in some forms of request only. No audio file is itself base64."""
    if not isinstance(audio, str | bytes):
        raise UserError(f"Item {place} is not an audio file, or its base64.")
    content = audio.encode() if isinstance(audio, str) else audio
    try:
        return base64.b64decode(content.translate(None, b"\r\n"), validate=True)
    except binascii.Error:
        return content


def _load_pyfunc(path: str, model_config: Mapping[str, Any] | None = None) -> AudioModel:
    return AudioModel(load_model(path, trust=(model_config or {}).get("trust", ())))
