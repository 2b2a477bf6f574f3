"""A model file is logged as an MLflow model that takes audio. Nothing in it is pickled."""

import sys
import tempfile
import warnings
from pathlib import Path

from mlflow.models import ModelSignature
from mlflow.types.schema import ColSpec, Schema

from emolab import serving
from emolab.app.packaging import ship
from emolab.app.tracking.store import Store
from emolab.models.model import Model
from emolab.models.storage.model_file import classes_to_trust

_load_pyfunc = serving._load_pyfunc  # the models of 0.1.0 name this module as their loader


def log_model(store: Store, run_id: str, file: Path) -> str:
    """`file` has just been trained, so what it holds is trusted. Returns the model's URI."""
    import mlflow.pyfunc

    config = {"trust": classes_to_trust(file)}
    loaded = _load_pyfunc(str(file), config)
    mlflow.set_tracking_uri(store.uri)
    mlflow.set_experiment(experiment_id=store.experiment_id)
    with tempfile.TemporaryDirectory() as code, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        requirements = ship(loaded.model.groups, config["trust"], Path(code))
        logged = mlflow.models.Model.log(
            artifact_path=None,
            name="model",
            flavor=mlflow.pyfunc,
            run_id=run_id,
            loader_module=serving.__name__,
            data_path=str(file),
            model_config=config,
            signature=ModelSignature(serving.INPUTS, _outputs(loaded.model)),
            code_paths=[str(part) for part in Path(code).iterdir()],
            conda_env=_environment(requirements),
        )
    return logged.model_uri


def _environment(requirements: list[str]) -> dict[str, object]:
    """MLflow's own would ask for pip's version, and warn where uv has installed no pip."""
    python = f"python={sys.version_info.major}.{sys.version_info.minor}"
    dependencies = [python, "pip", {"pip": requirements}]
    return {"name": "emolab", "channels": ["conda-forge"], "dependencies": dependencies}


def _outputs(model: Model) -> Schema:
    texts = ["label"] * bool(model.classes)
    numbers = model.targets or [f"p_{name}" for name in model.classes]
    kinds = {"file": "string", "start": "double", "end": "double"}
    kinds |= dict.fromkeys(texts, "string") | dict.fromkeys(numbers, "double") | {"item": "long"}
    return Schema([ColSpec(kind, name) for name, kind in kinds.items()])
