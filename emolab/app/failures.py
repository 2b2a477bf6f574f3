"""The failures that are no fault of emolab's, and so need no traceback."""

import re

from emolab.app.redaction import redact
from emolab.errors import UserError

# How PyTorch, the threads and the loader of shared libraries put it.
_NO_MEMORY = re.compile(r"allocate memory|out of memory|bad_alloc|start new thread|map segment")


def short_message(error: Exception) -> str | None:
    text = redact(str(error))
    if isinstance(error, UserError):
        return text
    if isinstance(error, MemoryError) or _NO_MEMORY.search(text):
        detail = f" ({text.splitlines()[0]})" if text else ""
        return f"Out of memory{detail}. Use fewer processes, as with jobs=1, or fewer features."
    return text if isinstance(error, OSError) else None
