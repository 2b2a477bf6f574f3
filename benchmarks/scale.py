"""Vogt & André's system on a corpus of AIBO's size and shape, cut from EmoDB's audio."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

import emolab
from benchmarks.processes import EMOLAB, cost, run
from benchmarks.timing import Limit

SYSTEM = [
    *("dataset=aibo5", "dataset.path=aibo", "features=vogt", "discretization=mdl"),
    *("selector=cfs", "balancing=smote", "classifier=naive_bayes"),
]
# AIBO's classes, their shares, and the EmoDB class that stands in for each.
CLASSES = {
    "A": (0.09, "anger"),
    "E": (0.21, "fear"),
    "N": (0.56, "neutral"),
    "P": (0.07, "happiness"),
    "R": (0.07, "boredom"),
}


def write_corpus(root: Path, clips: int) -> None:
    """Distinct clips of about 1.7 s: random cuts at random speeds, in faint noise."""
    rng, table = np.random.default_rng(0), emolab.load_corpus("emodb").table
    sources = {
        code: [soundfile.read(file)[0] for file in table["file"][table["label"] == label]]
        for code, (_, label) in CLASSES.items()
    }
    (root / "wav").mkdir(parents=True)
    lines = []
    for number, code in enumerate(
        rng.choice(list(CLASSES), clips, p=[s for s, _ in CLASSES.values()])
    ):
        source = sources[code][rng.integers(len(sources[code]))]
        times = np.arange(rng.uniform(0, 0.3) * len(source), len(source), rng.uniform(0.85, 1.2))
        clip = 0.8 * np.interp(times[:30_000], np.arange(len(source)), source)
        name = f"{'Ohm' if number < 0.547 * clips else 'Mont'}_{number % 25:02}_{number:05}_00"
        soundfile.write(root / "wav" / f"{name}.wav", clip + rng.normal(0, 0.003, len(clip)), 16000)
        lines.append(f"{name} {code} 1.0\n")
    (root / "chunk_labels_5cl_corpus.txt").write_text("".join(lines))


def measure() -> Iterator[Limit]:
    seconds = {}
    for clips in (1_800, 18_000):
        with tempfile.TemporaryDirectory() as folder:
            write_corpus(Path(folder, "aibo"), clips)
            run([*EMOLAB, "selector=none"], folder)  # creates the store
            seconds[clips], gigabytes, _ = cost([*EMOLAB, *SYSTEM], folder)
    work = "18,000 clips, `vogt`, MDL, CFS, SMOTE, Naive Bayes, cold"
    yield Limit(f"{work}: memory", gigabytes, 2, "GB")
    growth = seconds[18_000] / seconds[1_800]
    yield Limit(
        f"The same: its {seconds[18_000]:.0f} s over the time for 1,800 clips", growth, 10, "×"
    )
