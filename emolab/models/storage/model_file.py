"""The model file, read without running any code. docs/model-file.md describes the format."""

import io
import json
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from emolab._runtime.files import replacing
from emolab._runtime.versions import imported_version
from emolab.errors import UserError
from emolab.models.storage import foreign, format_1, self_check
from emolab.models.storage.self_check import Pipelines
from emolab.models.storage.state import State, UnknownClass

FORMAT = "emolab-model"
FORMAT_VERSION = 2
FOREIGN = "foreign.skops"

Description = dict[str, Any]
Arrays = dict[str, np.ndarray]
Members = dict[str, bytes]


def write(
    path: Path, description: Description, pipelines: Pipelines, arrays: Mapping[str, np.ndarray]
) -> None:
    """`description` is any JSON. `pipelines` has each target's steps.

    The outputs for `arrays["probe_rows"]` are stored, and `read` checks them. `path` is replaced
    only by a complete file that has passed that check.
    """
    try:
        members, libraries = _packed(pipelines, arrays)
        _unpacked(members, _to_trust(members))
    except Exception as error:  # a foreign step can raise anything
        raise UserError(
            f"This model cannot be saved ({type(error).__name__}: {error}). A step must hold only "
            "data and classes or functions that can be imported by name: no lambda, for example."
        ) from error
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    header |= description | header | {"libraries": libraries}
    members = {"model.json": json.dumps(header, indent=1).encode(), **members}
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            packing = zipfile.ZIP_STORED if name.endswith(".npy") else zipfile.ZIP_DEFLATED
            archive.writestr(name, content, packing)


def read(path: Path, trust: Iterable[str] = ()) -> tuple[Description, Pipelines, Arrays]:
    """What `write` was given. `trust` names further classes that may be built."""
    description, members = _opened(path)
    trust = {trust} if isinstance(trust, str) else set(trust)
    try:
        if not (lacking := sorted(set(_to_trust(members)) - trust)):
            return description, *_unpacked(members, trust)
    except UnknownClass as error:
        raise UserError(f"{path} holds a {error}, which this emolab lacks. Upgrade it.") from error
    except Exception as error:
        raise _unusable(path, description, error) from error
    raise UserError(
        f"{path} holds classes or functions that emolab does not load unasked. If you trust the "
        f"file and their code, set trust=[{','.join(lacking)}].{_other_versions(description)}"
    )


def classes_to_trust(path: Path) -> list[str]:
    """The foreign classes and functions that `read` needs in `trust`. None is built.

    This is for a file that one has just written: to trust what any file asks for is to run it.
    """
    return _to_trust(_opened(path)[1])


def damaged(path: Path, error: Exception) -> UserError:
    return UserError(f"The model file {path} is damaged ({error}). Copy or train it again.")


def _packed(
    pipelines: Pipelines, arrays: Mapping[str, np.ndarray]
) -> tuple[Members, dict[str, str]]:
    state = State()
    outputs = self_check.outputs(pipelines, arrays["probe_rows"])
    fitted = {
        "pipelines": {
            target: [[name, state.encode_step(step)] for name, step in steps]
            for target, steps in pipelines.items()
        },
        "arrays": {name: state.encode(np.asarray(array)) for name, array in arrays.items()},
        "probe_outputs": {target: state.encode(values) for target, values in outputs.items()},
        "array_count": len(state.arrays),
    }
    members = {"fitted.json": json.dumps(fitted, allow_nan=False).encode()}
    for number, array in enumerate(state.arrays):
        np.save(content := io.BytesIO(), array, allow_pickle=False)
        members[f"arrays/{number}.npy"] = content.getvalue()
    if not state.foreign:
        return members, {}
    members[FOREIGN] = foreign.dumps(state.foreign)
    return members, foreign.library_versions(state.foreign)


def _unpacked(members: Members, trust: Iterable[str]) -> tuple[Pipelines, Arrays]:
    if "fitted.json" not in members:
        fitted = foreign.loads(members[FOREIGN], {*trust, *format_1.own_classes()})
        pipelines, arrays = format_1.converted(fitted)
        self_check.outputs(
            pipelines, arrays["probe_rows"]
        )  # it stored none, but the steps must run
        return pipelines, arrays
    fitted = json.loads(members["fitted.json"])
    state = State(
        [
            np.load(io.BytesIO(members[f"arrays/{number}.npy"]), allow_pickle=False)
            for number in range(fitted["array_count"])
        ],
        foreign.loads(members[FOREIGN], trust) if FOREIGN in members else [],
    )
    pipelines = {
        target: [(name, state.decode(step)) for name, step in steps]
        for target, steps in fitted["pipelines"].items()
    }
    arrays = {name: state.decode(array) for name, array in fitted["arrays"].items()}
    for target, now in self_check.outputs(pipelines, arrays["probe_rows"]).items():
        if not self_check.same_outputs(now, state.decode(fitted["probe_outputs"][target])):
            raise ValueError(f"its steps for '{target}' no longer give the outputs that they gave")
    return pipelines, arrays


def _to_trust(members: Members) -> list[str]:
    if FOREIGN not in members:
        return []
    own = set() if "fitted.json" in members else format_1.own_classes()
    return [name for name in foreign.untrusted(members[FOREIGN]) if name not in own]


def _opened(path: Path) -> tuple[Description, Members]:
    other = UserError(f"{path} is not an emolab model file; `emolab train` writes those.")
    if not path.is_file():
        raise UserError(f"There is no model file {path}.")
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            raise other
    try:
        with zipfile.ZipFile(path) as archive:
            named = "model.json" in archive.namelist()
            header = json.loads(archive.read("model.json")) if named else {}
            if header.get("format") != FORMAT:
                raise other
            if header["format_version"] > FORMAT_VERSION:
                raise UserError(
                    f"{path} has the newer model format {header['format_version']}, and this "
                    f"emolab reads up to {FORMAT_VERSION}. Upgrade emolab."
                )
            if header["format_version"] > 1:
                return header, {name: archive.read(name) for name in archive.namelist()}
            header["libraries"] = {"sklearn": header["provenance"]["versions"]["scikit-learn"]}
            return header, {FOREIGN: format_1.migrated(archive.read("fitted.skops"))}
    except UserError:
        raise
    except Exception as error:  # damage can surface as almost any error
        raise damaged(path, error) from error


def _unusable(path: Path, description: Description, error: Exception) -> UserError:
    """Checksums have passed by now, so the installed code is a likelier cause than damage."""
    remedy = _other_versions(description) or (
        " Make that module importable, as it was in training."
        if isinstance(error, ImportError)
        else " The file is damaged, or the code of a step has changed. Train it again."
    )
    return UserError(f"The model in {path} cannot be used: {str(error).rstrip('.')}.{remedy}")


def _other_versions(description: Description) -> str:
    changed = [
        f"{name.replace('sklearn', 'scikit-learn')} {then} (installed: {now})"
        for name, then in description.get("libraries", {}).items()
        if (now := imported_version(name)) not in ("", then)
    ]
    if not changed:
        return ""
    return f" It was saved with {', '.join(changed)}. Install that, or train it again."
