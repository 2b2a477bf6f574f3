"""What every benchmark shares: clocks, and the row that it reports."""

import resource
import time
from collections.abc import Callable
from dataclasses import dataclass

from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Row:
    """Our time beside a peer's on the same work; `target` is the ratio to reach."""

    work: str
    peer: str
    peer_seconds: float
    our_seconds: float
    target: float

    @property
    def cells(self) -> list[str]:
        ratio = self.peer_seconds / self.our_seconds
        return [
            self.work,
            f"{self.our_seconds:.3g} s",
            f"{self.peer}: {self.peer_seconds:.3g} s",
            f"{ratio:.{2 if ratio < 10 else 0}f}×",
            f"{self.target:g}×",
            "met" if ratio >= self.target else "missed",
        ]


@dataclass(frozen=True)
class Limit:
    """A measurement that has a ceiling instead of a peer."""

    work: str
    measured: float
    ceiling: float
    unit: str

    @property
    def cells(self) -> list[str]:
        unit = self.unit if self.unit == "×" else f" {self.unit}"
        verdict = "met" if self.measured <= self.ceiling else "missed"
        measured, ceiling = f"{self.measured:.3g}{unit}", f"{self.ceiling:g}{unit}"
        return [self.work, measured, "", "", f"under {ceiling}", verdict]


def cpu_seconds(work: Callable[[], object], *, repeats: int = 1) -> float:
    """The least CPU time of `work`, child processes included, with one BLAS thread."""

    def clock() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    with threadpool_limits(1):
        return _least(clock, work, repeats)


def wall_seconds(work: Callable[[], object], *, repeats: int = 1) -> float:
    """The least elapsed time of `work`."""
    return _least(time.perf_counter, work, repeats)


def _least(clock: Callable[[], float], work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)
