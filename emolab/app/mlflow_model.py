"""A model file as an MLflow model that takes audio. Nothing in it is pickled."""

import importlib.metadata
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emolab.api.model import Model
from emolab.api.saving import load_model
from emolab.app.redaction import redact
from emolab.app.tracking.store import Store
from emolab.errors import UserError


def log_model(store: Store, run_id: str, file: Path) -> str:
    """Returns the model's URI."""
    import mlflow.pyfunc

    mlflow.set_tracking_uri(store.uri)
    mlflow.set_experiment(experiment_id=store.experiment_id)
    logged = mlflow.models.Model.log(
        artifact_path=None,
        name="model",
        flavor=mlflow.pyfunc,
        run_id=run_id,
        loader_module=__name__,
        data_path=str(file),
        pip_requirements=[_requirement()],
    )
    return logged.model_uri


def _requirement() -> str:
    """emolab from where it was installed: its bare name could fetch someone else's package."""
    try:
        origin = importlib.metadata.distribution("emolab").read_text("direct_url.json")
    except importlib.metadata.PackageNotFoundError:
        origin = None
    source: dict[str, Any] = (
        json.loads(origin) if origin else {"url": Path(__file__).parents[2].as_uri()}
    )
    if version_control := source.get("vcs_info"):
        source["url"] = f"{version_control['vcs']}+{source['url']}@{version_control['commit_id']}"
    return f"emolab @ {redact(source['url'])}"


class AudioModel:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Rows in the order of the input.

        It takes paths or the bytes of audio files (one, a list, or a table's column `file` or
        first column), or one utterance as an array of samples at 16 kHz.
        """
        if isinstance(model_input, np.ndarray) and model_input.dtype.kind == "f":
            return self.model.predict_samples(model_input.squeeze()).to_frame().T.infer_objects()
        if isinstance(model_input, pd.DataFrame):
            model_input = model_input.get("file", model_input.iloc[:, 0])
        items = [model_input] if isinstance(model_input, str | Path | bytes) else list(model_input)
        return pd.concat(map(self._predict_one, items), ignore_index=True)

    def _predict_one(self, audio: object) -> pd.DataFrame:
        if isinstance(audio, str | Path):
            return self.model.predict(audio, jobs=1)
        if not isinstance(audio, bytes):
            raise UserError("The model takes paths, the bytes of audio files, or float samples.")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "audio").write_bytes(audio)
            return self.model.predict(Path(folder, "audio"), jobs=1).assign(file="")


def _load_pyfunc(path: str) -> AudioModel:
    """MLflow calls this."""
    return AudioModel(load_model(path))
