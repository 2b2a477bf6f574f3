"""The model file: a zip of `model.json` and the fitted steps, read without running any code."""

import importlib
import inspect
import io
import json
import pkgutil
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import emolab.learn
from emolab.atomic import replacing
from emolab.errors import UserError
from emolab.migration import MODULES

FORMAT = "emolab-model"
FORMAT_VERSION = 1


def write(path: Path, description: dict[str, Any], fitted: object) -> None:
    """Replace `path` only once the new file is complete."""
    import skops.io  # slow: it imports all of scikit-learn

    header = {"format": FORMAT, "format_version": FORMAT_VERSION, **description}
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("model.json", json.dumps(header, indent=1), zipfile.ZIP_DEFLATED)
        archive.writestr("fitted.skops", skops.io.dumps(fitted))


def read(path: Path, trust: Iterable[str] = ()) -> tuple[dict[str, Any], Any]:
    """The description and the fitted objects. `trust` names further classes that may be built."""
    header, payload = _members(path)
    import skops.io

    trusted = {*trust, *_own_classes(), "numpy.dtype"}
    try:
        needed = skops.io.get_untrusted_types(data=payload)
        if trusted.issuperset(needed):
            return header, skops.io.loads(payload, trusted=needed)
    except Exception as error:
        raise damaged(path, error) from error
    raise UserError(
        f"{path} holds objects that are not emolab's or scikit-learn's: "
        f"{', '.join(sorted(set(needed) - trusted))}. If they are your own, list them in `trust`."
    )


def damaged(path: Path, error: Exception) -> UserError:
    return UserError(f"The model file {path} is damaged ({error}). Copy or train it again.")


def _members(path: Path) -> tuple[dict[str, Any], bytes]:
    foreign = UserError(f"{path} is not an emolab model file; `emolab train` writes those.")
    if not path.is_file():
        raise UserError(f"There is no model file {path}.")
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            raise foreign
    try:
        with zipfile.ZipFile(path) as archive:
            named = "model.json" in archive.namelist()
            header = json.loads(archive.read("model.json")) if named else {}
            if header.get("format") != FORMAT:
                raise foreign
            if header["format_version"] > FORMAT_VERSION:
                raise UserError(
                    f"{path} has the newer model format {header['format_version']}, and this "
                    f"emolab reads up to {FORMAT_VERSION}. Upgrade emolab."
                )
            return header, _migrated(archive.read("fitted.skops"))
    except UserError:
        raise
    except Exception as error:  # damage can surface as almost any error
        raise damaged(path, error) from error


def _migrated(payload: bytes) -> bytes:
    """skops names each class by its module, and some modules have moved."""
    migrated = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(payload)) as old, zipfile.ZipFile(migrated, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            for stored, current in MODULES.items() if name == "schema.json" else ():
                content = content.replace(f'"{stored}"'.encode(), f'"{current}"'.encode())
            new.writestr(name, content)
    return migrated.getvalue()


def _own_classes() -> set[str]:
    """The classes that the installed `emolab.learn` defines: fixed, whatever a file asks for."""
    names = [
        module.name for module in pkgutil.walk_packages(emolab.learn.__path__, "emolab.learn.")
    ]
    return {
        f"{name}.{class_name}"
        for name in names
        for class_name, member in vars(importlib.import_module(name)).items()
        if inspect.isclass(member) and member.__module__ == name
    }
