"""Credentials in a URI never reach a log, a run or a message."""

import re

_USER_INFO = re.compile(r"(?<=://)(?:[^\s/:@]*:\S*|[^\s/]*)@")
_SECRET_OPTION = re.compile(r"(?i)([?&;]\w*(?:password|pwd|token|secret|key)=)[^\s&;]+")


def redact(text: str) -> str:
    return _SECRET_OPTION.sub(r"\1***", _USER_INFO.sub("***@", text))
