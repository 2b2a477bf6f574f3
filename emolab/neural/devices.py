"""Choosing the device for neural networks. torch is imported only if there may be a GPU."""

import functools
import importlib.util
import os
import sys
from pathlib import Path

from emolab.errors import UserError, import_extra

#: An environment variable, so that worker processes inherit the choice.
VARIABLE = "EMOLAB_DEVICE"
#: On Linux, the drivers of NVIDIA, AMD and WSL create one of these files.
DRIVER_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def use_device(name: str) -> None:
    """Choose where neural networks run from now on, as `device=` does for a command.

    Parameters
    ----------
    name : str
        "auto" (CUDA or MPS where there is one), "cpu", or a torch device such as "cuda:1".

    Examples
    --------
    >>> emolab.use_device("auto")
    """
    if name != "auto":
        resolve_device(name)
    os.environ[VARIABLE] = name


def resolve_device(name: str | None = None) -> str:
    """The torch device for a name, or for the user's general choice. A missing one is refused."""
    name = str(name or os.environ.get(VARIABLE) or "auto")
    if name == "cpu":
        return name
    kind, count = accelerator()
    if name == "auto":
        return kind
    present = [kind, *(f"{kind}:{number}" for number in range(count))]
    if name not in present:
        import_extra("torch", extra="neural")
        found = f"{count} {kind} device(s)" if count else "no GPU"
        raise UserError(
            f"Cannot use the device {name}: torch finds {found} on this machine. Set device=auto "
            "or device=cpu."
        )
    return name


@functools.cache
def accelerator() -> tuple[str, int]:
    """The type and the number of this machine's GPUs; ("cpu", 0) if it has none."""
    may_have_one = sys.platform != "linux" or any(Path(file).exists() for file in DRIVER_FILES)
    if not may_have_one or importlib.util.find_spec("torch") is None:
        return "cpu", 0
    import torch

    if count := torch.cuda.device_count():
        return "cuda", count
    return ("mps", 1) if torch.backends.mps.is_available() else ("cpu", 0)


def cpu_has_bfloat16() -> bool:
    """Without these instructions, torch emulates bfloat16, which is slower than float32."""
    description = Path("/proc/cpuinfo")
    return description.exists() and "avx512_bf16" in description.read_text()
