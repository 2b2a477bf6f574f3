"""Read and write model files, without running stored code. docs/model-file.md has the format."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emolab._runtime.files import write_output
from emolab._runtime.versions import imported_version
from emolab.errors import UserError
from emolab.evaluation.learner import Predictor
from emolab.evaluation.pipeline.predictor import FittedPipeline
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import Ratings
from emolab.evaluation.tasks.task import Task
from emolab.features.group import FeatureGroup
from emolab.features.selection import restore_group
from emolab.models.storage import foreign, format_1, self_check
from emolab.models.storage.state import State, UnknownClass, user_predictor_classes

FORMAT = "emolab-model"
FORMAT_VERSION = 3
FOREIGN = "foreign.skops"
WEIGHTS = "weights/{}.safetensors"

Description = dict[str, Any]
Arrays = dict[str, np.ndarray]
Members = dict[str, bytes]


class Content(NamedTuple):
    #: Any JSON data. `reads` and `settings` are those of `Model`.
    description: Description
    groups: list[FeatureGroup]
    predictor: Predictor
    #: Any arrays. The outputs for `probe_rows` are stored, and checked on reading.
    arrays: Arrays


def write(path: Path, content: Content) -> None:
    """Write the file. `path` is replaced only after the content has been decoded and checked."""
    description, groups, predictor, arrays = content
    task, samples = predictor.task, self_check.probe_samples()
    header = description | {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "classes": [] if task.targets else list(task.names),
        "targets": list(task.targets),
        "groups": [group.definition() for group in groups],
        "columns": [group.column_names() for group in groups],
    }
    arrays = arrays | {"probe": samples, "probe_values": self_check.probe_values(groups, samples)}
    try:
        members, libraries = _pack(Content(header, groups, predictor, arrays))
        restored, arrays, stored_outputs = _unpack(header, members, _untrusted_classes(members))
        _check_outputs(Content(header, groups, restored, arrays), stored_outputs)
    except Exception as error:  # the user's own code can raise anything
        raise UserError(
            f"This model cannot be saved ({type(error).__name__}: {error}). It must hold only "
            "data and classes or functions that can be imported by name: no lambda, for example."
        ) from error
    members = {
        "model.json": json.dumps(header | {"libraries": libraries}, indent=1).encode(),
        **members,
    }
    with write_output(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, data in members.items():
            is_dense = name.endswith((".npy", ".safetensors"))
            compression = zipfile.ZIP_STORED if is_dense else zipfile.ZIP_DEFLATED
            archive.writestr(name, data, compression)


def read(path: Path, trust: Iterable[str] = ()) -> Content:
    """Read and check a file. `trust` names additional classes that may be built."""
    description, members = _open(path)
    trust = {trust} if isinstance(trust, str) else set(trust)
    with _translate_errors(path, description):
        if untrusted := sorted(set(_untrusted_classes(members)) - trust):
            raise UserError(
                f"{path} holds classes or functions that emolab loads only if you ask. If you "
                f"trust the file and their code, set trust=[{','.join(untrusted)}]."
                + _version_advice(description)
            )
        predictor, arrays, stored_outputs = _unpack(description, members, trust)
    try:
        definitions = description.setdefault("groups", [])
        groups = [restore_group(stored, description["settings"]) for stored in definitions]
        changed = groups and self_check.changed_groups(groups, description, arrays)
    except (KeyError, TypeError, AttributeError) as error:
        raise damaged_error(path, error) from error
    if changed:
        raise UserError(
            f"{path} was trained on other definitions of {', '.join(changed)} than the installed "
            "ones, so its predictions would be wrong. Train it again, or install the versions "
            f"that it was trained with: {description.get('provenance', {}).get('versions')}."
        )
    content = Content(description, groups, predictor, arrays)
    with _translate_errors(path, description):
        _check_outputs(content, stored_outputs)
    return content


def classes_to_trust(path: Path) -> list[str]:
    """The classes and functions that `read` needs in `trust`. None of them is built.

    Use this only on a file that was just written. Trusting whatever an unknown file asks for would
    run arbitrary code.
    """
    return _untrusted_classes(_open(path)[1])


def damaged_error(path: Path, error: Exception) -> UserError:
    return UserError(f"The model file {path} is damaged ({error}). Copy or train it again.")


def _outputs(content: Content) -> np.ndarray:
    reads, rows = content.description.get("reads", ["features"]), content.arrays["probe_rows"]
    return self_check.outputs(content.predictor, reads, content.groups, rows)


def _check_outputs(content: Content, stored: np.ndarray | None) -> None:
    current, reads = _outputs(content), content.description.get("reads", ["features"])
    if stored is not None and not self_check.same_outputs(current, stored, reads):
        raise ValueError("it no longer gives the outputs that it gave")


def _pack(content: Content) -> tuple[Members, dict[str, str]]:
    """Return the zip members other than `model.json`, and the versions of foreign libraries."""
    state = State(content.predictor.task)
    fitted = {
        "predictor": state.encode(content.predictor),
        "arrays": {name: state.encode(np.asarray(array)) for name, array in content.arrays.items()},
        "probe_outputs": state.encode(_outputs(content)),
        "array_count": len(state.arrays),
        "weights_count": len(state.weights),
    }
    members = {"fitted.json": json.dumps(fitted, allow_nan=False).encode()}
    for number, array in enumerate(state.arrays):
        np.save(data := io.BytesIO(), array, allow_pickle=False)
        members[f"arrays/{number}.npy"] = data.getvalue()
    members |= {WEIGHTS.format(number): data for number, data in enumerate(state.weights)}
    if not state.foreign:
        return members, {}
    members[FOREIGN] = foreign.dumps(state.foreign)
    return members, foreign.library_versions(state.foreign)


def _unpack(
    description: Description, members: Members, trust: Iterable[str]
) -> tuple[Predictor, Arrays, np.ndarray | None]:
    """Return the predictor, the arrays and the stored outputs (None in format 1)."""
    classes = tuple(description["classes"])
    if description["format_version"] == 1:
        objects = foreign.loads(members[FOREIGN], {*trust, *format_1.emolab_classes()})
        return *format_1.convert(objects, Classes(classes)), None
    fitted = json.loads(members["fitted.json"])
    targets = description["targets"] if "predictor" in fitted else fitted["pipelines"]
    task: Task = Classes(classes) if classes else Ratings(tuple(targets))
    state = State(
        task,
        [
            np.load(io.BytesIO(members[f"arrays/{number}.npy"]), allow_pickle=False)
            for number in range(fitted["array_count"])
        ],
        foreign.loads(members[FOREIGN], trust) if FOREIGN in members else [],
        set(trust),
        [members[WEIGHTS.format(n)] for n in range(fitted.get("weights_count", 0))],
    )
    arrays = {name: state.decode(array) for name, array in fitted["arrays"].items()}
    if "predictor" in fitted:
        return state.decode(fitted["predictor"]), arrays, state.decode(fitted["probe_outputs"])
    # Format 2 could hold only pipelines, and stored the outputs for each target separately.
    pipelines = {
        target: [(name, state.decode(step)) for name, step in steps]
        for target, steps in fitted["pipelines"].items()
    }
    outputs = np.hstack([state.decode(fitted["probe_outputs"][target]) for target in pipelines])
    return FittedPipeline(task, pipelines), arrays, outputs


def _untrusted_classes(members: Members) -> list[str]:
    untrusted = foreign.untrusted(members[FOREIGN]) if FOREIGN in members else []
    if "fitted.json" not in members:
        return sorted(set(untrusted) - format_1.emolab_classes())
    return sorted({*untrusted, *user_predictor_classes(members["fitted.json"])})


def _open(path: Path) -> tuple[Description, Members]:
    not_a_model = UserError(f"{path} is not an emolab model file; `emolab train` writes those.")
    if not path.is_file():
        raise UserError(f"There is no model file {path}.")
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            raise not_a_model
    try:
        with zipfile.ZipFile(path) as archive:
            has_header = "model.json" in archive.namelist()
            header = json.loads(archive.read("model.json")) if has_header else {}
            if header.get("format") != FORMAT:
                raise not_a_model
            if header["format_version"] > FORMAT_VERSION:
                raise UserError(
                    f"{path} has the newer model format {header['format_version']}, and this "
                    f"emolab reads up to {FORMAT_VERSION}. Upgrade emolab."
                )
            if header["format_version"] > 1:
                return header, {name: archive.read(name) for name in archive.namelist()}
            header["libraries"] = {"sklearn": header["provenance"]["versions"]["scikit-learn"]}
            return header, {FOREIGN: format_1.update_module_names(archive.read("fitted.skops"))}
    except UserError:
        raise
    except Exception as error:  # damage can surface as almost any error
        raise damaged_error(path, error) from error


@contextmanager
def _translate_errors(path: Path, description: Description) -> Iterator[None]:
    """The zip's checksums have passed, so changed code is a more likely cause than damage."""
    try:
        yield
    except UserError:
        raise
    except UnknownClass as error:
        raise UserError(f"{path} holds a {error}, which this emolab lacks. Upgrade it.") from error
    except Exception as error:
        remedy = _version_advice(description) or (
            " Make that module importable, as it was in training."
            if isinstance(error, ImportError)
            else " The file is damaged, or the code of a step has changed. Train it again."
        )
        cause = str(error).rstrip(".")
        raise UserError(f"The model in {path} cannot be used: {cause}.{remedy}") from error


def _version_advice(description: Description) -> str:
    changed = [
        f"{name.replace('sklearn', 'scikit-learn')} {stored} (installed: {installed})"
        for name, stored in description.get("libraries", {}).items()
        if (installed := imported_version(name)) not in ("", stored)
    ]
    if not changed:
        return ""
    return f" It was saved with {', '.join(changed)}. Install that, or train it again."
