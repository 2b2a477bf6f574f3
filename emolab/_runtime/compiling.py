"""Loops that Numba compiles, declared without importing it.

Numba is slow to load, and a run from the cache needs only the columns of the groups. Its cache
watches just the file of the loop, so constants of other modules must come in as arguments.
"""

import functools
from collections.abc import Callable


def compiled[**P, T](loop: Callable[P, T], liberties: tuple[str, ...] = ()) -> Callable[P, T]:
    """`loop`, compiled at its first call. It cannot call another such loop."""

    @functools.cache
    def kernel() -> Callable[P, T]:
        import numba

        options = {"fastmath": set(liberties), "error_model": "numpy", "no_cfunc_wrapper": True}
        return numba.njit(loop, cache=True, **options)

    @functools.wraps(loop)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return kernel()(*args, **kwargs)

    return call


def compiled_sums[**P, T](loop: Callable[P, T]) -> Callable[P, T]:
    """As `compiled`, but free to add in any order, so that sums use vector instructions."""
    return compiled(loop, ("reassoc", "contract"))
