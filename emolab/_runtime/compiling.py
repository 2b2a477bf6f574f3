"""Decorators that compile a loop with Numba, and import Numba only at the first call.

Numba is slow to import, and a run with cached features never calls these loops. Numba's cache
watches only the file that defines the loop, so pass constants of other modules as arguments.
"""

import functools
from collections.abc import Callable


def compiled[**P, T](loop: Callable[P, T], fastmath: tuple[str, ...] = ()) -> Callable[P, T]:
    """Compile `loop` at its first call. One such loop cannot call another."""

    @functools.cache
    def kernel() -> Callable[P, T]:
        import numba

        options = {"fastmath": set(fastmath), "error_model": "numpy", "no_cfunc_wrapper": True}
        return numba.njit(loop, cache=True, **options)

    @functools.wraps(loop)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return kernel()(*args, **kwargs)

    return call


def compiled_sums[**P, T](loop: Callable[P, T]) -> Callable[P, T]:
    """Like `compiled`, but additions may be reordered, so that sums use vector instructions."""
    return compiled(loop, ("reassoc", "contract"))
