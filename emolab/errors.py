"""Errors that the user can fix, as opposed to bugs in emolab."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class UserError(ValueError):
    """A mistake that the user can fix. It is a `ValueError`.

    Commands show it as a short message without a traceback.

    Parameters
    ----------
    *args : str
        The message, which names the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     emolab.load_corpus("demo", labels=["angr"])
    ... except emolab.UserError as error:
    ...     print(error)
    Unknown class 'angr'. Did you mean 'anger'? Choices: anger, happiness, neutral, sadness.
    """


def unknown(kind: str, given: object, choices: Iterable[str]) -> UserError:
    """Make the error for a mistyped name, suggesting the closest valid one."""
    valid = sorted(choices)
    nearest = difflib.get_close_matches(str(given), valid, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listed = f" Choices: {', '.join(valid)}." if 0 < len("".join(valid)) < 300 else ""
    return UserError(f"Unknown {kind} '{given}'.{hint}{listed}")


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f"This needs {error.name}: in emolab's folder, run pip install '.[{extra}]'"
        ) from error
