"""The search for copies in a large corpus, beside the extraction of its features."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import soxr

from benchmarks.timing import Limit, cpu_seconds
from emolab._runtime.files import data_folder
from emolab.diagnostics.duplicates import audio_identities
from emolab.diagnostics.inspection import Inspection, fingerprints
from emolab.dsp.audio import RATE, read_audio
from emolab.features.extraction import measure_all
from emolab.features.selection import make_groups

CLIPS = 18_000


def measure() -> Iterator[Limit]:
    files = sorted((data_folder() / "emodb" / "wav").glob("*.wav"))
    clips = [read_audio(file) for file in files]
    groups, inspection = make_groups("std+vq+int"), Inspection()
    measure_all([inspection, *groups], clips[0])  # Loads the compiled kernels.
    extraction = cpu_seconds(lambda: [measure_all(groups, read_audio(file)) for file in files])
    inspecting = cpu_seconds(lambda: [measure_all([inspection], clip) for clip in clips])

    # At another speed, or backwards, a clip is a recording of its own that is still like speech.
    rows = [
        measure_all([inspection], soxr.resample(clip, RATE, RATE * stretch)[::direction])
        for stretch in np.geomspace(0.7, 1.4, CLIPS // (2 * len(clips)) + 1)
        for direction in (1, -1)
        for clip in clips
    ]
    prints = fingerprints(pd.DataFrame(rows[:CLIPS], columns=inspection.column_names()))
    search = cpu_seconds(lambda: audio_identities(prints), repeats=3)
    yield Limit(
        f"Fingerprinting {CLIPS:,} clips and finding their copies, over extracting `std+vq+int`",
        (inspecting + search * len(clips) / CLIPS) / extraction,
        0.25,
        "×",
    )
    quarter = cpu_seconds(lambda: audio_identities(prints[: CLIPS // 4]), repeats=3)
    yield Limit("The search alone, over one among a quarter of the clips", search / quarter, 8, "×")
