"""Timestamps show where a stream has gaps. Jitter and clock resets are not gaps."""

from collections import deque
from collections.abc import Iterable, Iterator

#: Seconds. This is less than one packet of the usual codecs, and more than rounding can explain.
SHORTEST_GAP = 0.015
#: A gap delays all that follows it, while jitter or a wrong timestamp is over within so many items.
LOOKAHEAD = 50
#: The shortest gap where too few items follow to tell it from jitter, and the shortest late start.
JITTER = 0.1
#: A larger jump of the timestamps, forwards or backwards, means that the clock was reset.
LONGEST_GAP, LONGEST_OVERLAP = 3600.0, 0.5

#: A packet or a frame, with its timestamp (if it has one) and its duration in seconds.
type Timed[T] = tuple[T, float | None, float]


def with_gaps[T](items: Iterable[Timed[T]], origin: float | None) -> Iterator[tuple[float, T]]:
    """Each item, after the seconds of silence that belong before it.

    `origin` is the timestamp at which playback starts; None means the first item's.
    """
    explained = 0.0
    for ahead in _windows(_delays(items, origin)):
        item, delay = ahead[0]
        gap = 0.0
        if not -LONGEST_OVERLAP <= delay - explained <= SHORTEST_GAP:
            lasting = [delay - explained for _, delay in ahead]
            least, most = min(lasting), max(lasting)
            if least > LONGEST_GAP or most < -LONGEST_OVERLAP:
                explained = delay
            elif least > (SHORTEST_GAP if _lasts(lasting) else JITTER):
                gap = least
                explained += gap
        yield gap, item


def _lasts(delays: list[float]) -> bool:
    """Near the end few items are left, and then their delays must be equal but for rounding."""
    return len(delays) == LOOKAHEAD or (len(delays) > 4 and max(delays) - min(delays) < 0.002)


def _delays[T](items: Iterable[Timed[T]], origin: float | None) -> Iterator[tuple[T, float]]:
    """How much later each item's timestamp is than the durations before it imply."""
    elapsed = delay = 0.0
    for item, time, duration in items:
        if time is not None:
            origin = time - elapsed if origin is None else origin
            delay = time - origin - elapsed
        yield item, delay
        elapsed += duration


def _windows[T](items: Iterable[T]) -> Iterator[deque[T]]:
    """For each item, itself and those that follow, up to LOOKAHEAD in all."""
    window: deque[T] = deque()
    for item in items:
        window.append(item)
        if len(window) == LOOKAHEAD:
            yield window
            window.popleft()
    while window:
        yield window
        window.popleft()
