"""The conditions under which networks run: one thread each, and clear errors about memory."""

import contextlib
from collections.abc import Iterator

import torch

from emolab.errors import UserError


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Sums then have one order whatever `jobs` is, and no thread pool exists at a fork."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextlib.contextmanager
def explaining_out_of_memory(device: str, advice: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Only CUDA has an exception class for this; the CPU and MPS raise RuntimeError.
        phrases = ("out of memory", "can't allocate memory")
        if not (isinstance(error, MemoryError) or any(text in str(error) for text in phrases)):
            raise
        raise UserError(f"The device {device} ran out of memory. {advice}") from error
