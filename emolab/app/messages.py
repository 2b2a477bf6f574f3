"""Error messages for the user, without tracebacks or credentials."""

import re

from emolab.errors import UserError

_USER_INFO = re.compile(r"(?<=://)(?:[^\s/:@]*:\S*|[^\s/]*)@")
_SECRET_OPTION = re.compile(r"(?i)([?&;]\w*(?:password|pwd|token|secret|key)=)[^\s&;]+")


def redact(text: str) -> str:
    """Hide the passwords and tokens in any URLs in the text."""
    return _SECRET_OPTION.sub(r"\1***", _USER_INFO.sub("***@", text))


# How PyTorch, thread creation and the dynamic loader report a lack of memory.
_NO_MEMORY = re.compile(r"allocate memory|out of memory|bad_alloc|start new thread|map segment")


def short_message(error: Exception) -> str | None:
    """The message for an error that the user can fix, or None if it needs a traceback."""
    text = redact(str(error))
    if isinstance(error, UserError):
        return text
    if isinstance(error, MemoryError) or _NO_MEMORY.search(text):
        detail = f" ({text.splitlines()[0]})" if text else ""
        return f"Out of memory{detail}. Use fewer processes, as with jobs=1, or fewer features."
    return text if isinstance(error, OSError) else None
