"""Log a model file as an MLflow model that takes audio, with its code and requirements.

Nothing is pickled, and the model runs on a machine where emolab is not installed.
"""

import shutil
import sys
import tempfile
import tomllib
import warnings
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from mlflow.models import ModelSignature
from mlflow.types.schema import ColSpec, Schema
from packaging.requirements import Requirement

import emolab
from emolab import catalog, serving
from emolab.app.plugins import is_installed, source_of, user_modules
from emolab.app.tracking.store import Store
from emolab.features.group import FeatureGroup
from emolab.features.selection import family
from emolab.models.model import Model
from emolab.models.storage.model_file import classes_to_trust

#: The optional dependencies that a module of `emolab.features.groups` needs.
EXTRAS = {"encoders": "neural", "opensmile": "opensmile"}
_load_pyfunc = serving._load_pyfunc  # the models of 0.1.0 name this module as their loader


def log_model(store: Store, run_id: str, file: Path) -> str:
    """Log a file that was just trained, and is therefore trusted. Returns the model's URI."""
    import mlflow.pyfunc

    config = {"trust": classes_to_trust(file)}
    loaded = _load_pyfunc(str(file), config)
    mlflow.set_tracking_uri(store.uri)
    mlflow.set_experiment(experiment_id=store.experiment_id)
    with tempfile.TemporaryDirectory() as code, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        groups = [*loaded.model.groups, *loaded.model.predictor.feature_groups]
        requirements = _bundle_code(groups, config["trust"], Path(code))
        logged = mlflow.models.Model.log(
            artifact_path=None,
            name="model",
            flavor=mlflow.pyfunc,
            run_id=run_id,
            loader_module=serving.__name__,
            data_path=str(file),
            model_config=config,
            signature=ModelSignature(serving.INPUTS, _output_schema(loaded.model)),
            code_paths=[str(part) for part in Path(code).iterdir()],
            conda_env=_conda_environment(requirements),
        )
    return logged.model_uri


def _conda_environment(requirements: list[str]) -> dict[str, object]:
    """MLflow's default looks up pip's version, and warns in a uv environment without pip."""
    python = f"python={sys.version_info.major}.{sys.version_info.minor}"
    dependencies = [python, "pip", {"pip": requirements}]
    return {"name": "emolab", "channels": ["conda-forge"], "dependencies": dependencies}


def _output_schema(model: Model) -> Schema:
    texts = ["label"] * bool(model.classes)
    numbers = model.targets or [f"p_{name}" for name in model.classes]
    kinds = {"file": "string", "start": "double", "end": "double"}
    kinds |= dict.fromkeys(texts, "string") | dict.fromkeys(numbers, "double") | {"item": "long"}
    return Schema([ColSpec(kind, name) for name, kind in kinds.items()])


def _bundle_code(groups: Sequence[FeatureGroup], classes: Iterable[str], folder: Path) -> list[str]:
    """Copy emolab, and the user's modules that define `groups` and `classes`, into `folder`.

    Returns the libraries to install, pinned to the installed versions. emolab is not among them,
    because installing it by name could fetch someone else's package.
    """
    copy = folder / "emolab"
    shutil.copytree(source_of("emolab"), copy, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("conf", "experiments"):
        shutil.copytree(catalog.shipped(name), copy / name, dirs_exist_ok=True)
    for name in {family(group.name) for group in groups}:
        shutil.copyfile(catalog.choices("group")[name], copy / "conf" / "group" / f"{name}.yaml")

    modules = {base.__module__ for group in groups for base in type(group).__mro__}
    extras = {EXTRAS.get(name.removeprefix("emolab.features.groups."), "") for name in modules}
    libraries = {requirement.name for requirement in _declared_requirements(extras)}
    packages = {name.partition(".")[0] for name in [*modules, *classes]}
    if others := packages - {"emolab", "sklearn", *sys.stdlib_module_names}:
        installed = metadata.packages_distributions()
        for package in others | {name.partition(".")[0] for name in user_modules(others)}:
            if is_installed(source_of(package)) and package in installed:
                libraries.update(installed[package])
            else:
                _copy_source(package, folder)
    # A local version, such as torch's +cpu, is not in a public registry.
    return [f"{name}=={metadata.version(name).partition('+')[0]}" for name in sorted(libraries)]


def _declared_requirements(extras: set[str]) -> list[Requirement]:
    """emolab's requirements. A checkout's pyproject.toml may be newer than the installation."""
    checkout = Path(emolab.__file__).parents[1]
    if catalog.shipped("conf").parent == checkout:
        project = tomllib.loads((checkout / "pyproject.toml").read_text("utf-8"))["project"]
        lists = {"": project["dependencies"], **project["optional-dependencies"]}
        return [Requirement(line) for extra in {"", *extras} for line in lists[extra]]
    return [
        needed
        for needed in map(Requirement, metadata.requires("emolab") or [])
        if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in extras)
    ]


def _copy_source(package: str, folder: Path) -> None:
    """Copy only Python files, since the user's folder may also contain recordings."""
    source = source_of(package)
    files = source.rglob("*.py") if source.is_dir() else [source]
    for file in files:
        copy = folder / file.relative_to(source.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
