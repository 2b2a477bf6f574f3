"""`ridge` on a synthetic table of MSP-Podcast's size. It needs 45 GB of disk."""

from collections.abc import Iterator

from benchmarks.tables import RIDGE, costs
from benchmarks.timing import Limit


def measure() -> Iterator[Limit]:
    [found] = costs(RIDGE, rows=200_000, width=18_000, speakers=3000, split=True)
    work = "200,000 × 18,000 with a test split, `ridge`, on two cores"
    yield Limit(work, found.seconds / 60, 30, "min")
    yield Limit("The same: memory", found.gigabytes, 12, "GB")
