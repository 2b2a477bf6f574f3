"""The classical feature groups beside openSMILE, decoding included, and their scaling."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import opensmile
import pandas as pd
import soundfile
import yaml

from benchmarks.timing import Limit, Row, cpu_seconds, wall_seconds
from emolab._runtime.files import data_folder
from emolab._runtime.parallel import Workers
from emolab.dsp.audio import LONGEST_UTTERANCE_SECONDS, RATE, read_audio
from emolab.features.extraction import extract, measure_all
from emolab.features.group import FeatureGroup
from emolab.features.selection import make_groups

PEERS = {"std+vq+int": ("eGeMAPSv02", 6.5), "vogt": ("ComParE_2016", 3)}
BEST_CLASSIC = Path(__file__).parents[1] / "experiments" / "best_classic.yaml"
#: Both sides take turns on this many shares of the corpus, so that they meet the same machine.
TURNS = 10


def measure() -> Iterator[Row | Limit]:
    files = sorted((data_folder() / "emodb" / "wav").glob("*.wav"))
    for features, (peer, target) in PEERS.items():
        groups = make_groups(features)
        theirs, ours = _beside_opensmile(groups, peer, files)
        yield Row(f"`{features}` on EmoDB, one core", f"openSMILE {peer}", theirs, ours, target)
        one, two = np.min(
            [[_through_the_cache(groups, files, jobs) for jobs in (1, 2)] for _ in range(3)], axis=0
        )
        yield Row(f"`{features}` on EmoDB, two cores", "one core", one, two, 1.8)
        yield Limit(
            f"`{features}`: time per second of a 10-minute utterance over that of EmoDB's clips",
            _longest_utterance(groups, files) / ours,
            1.5,
            "×",
        )

    experiment = yaml.safe_load(BEST_CLASSIC.read_text())
    groups = make_groups(experiment["features"], experiment["group"])
    theirs, ours = _beside_opensmile(groups, "ComParE_2016", files)
    count = sum(len(group.columns()) for group in groups)
    work = f"`best_classic`'s {count:,} features on EmoDB, one core"
    yield Row(work, "openSMILE ComParE_2016", theirs, ours, 4)


def _beside_opensmile(groups: list[FeatureGroup], peer: str, files: list[Path]) -> np.ndarray:
    smile = opensmile.Smile(opensmile.FeatureSet[peer])

    def seconds(share: list[Path]) -> tuple[float, float]:
        return (
            cpu_seconds(lambda: [smile.process_signal(*soundfile.read(file)) for file in share]),
            cpu_seconds(lambda: [measure_all(groups, read_audio(file)) for file in share]),
        )

    seconds(files[:1])  # Loads the libraries and the compiled kernels.
    return np.sum([seconds(files[turn::TURNS]) for turn in range(TURNS)], axis=0)


def _through_the_cache(groups: list[FeatureGroup], files: list[Path], jobs: int) -> float:
    segments = pd.DataFrame({"file": map(str, files), "start": np.nan, "end": np.nan})
    # Praat starts threads of its own, so one job is one core only if it is held to one.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:jobs])
    with tempfile.TemporaryDirectory() as cache:
        seconds = wall_seconds(
            lambda: extract(segments, groups, cache=Path(cache), workers=Workers(jobs))
        )
    os.sched_setaffinity(0, cores)
    return seconds


def _longest_utterance(groups: list[FeatureGroup], files: list[Path]) -> float:
    """CPU seconds for the whole corpus at the pace of one utterance of the longest kind."""
    joined = np.concatenate([read_audio(file) for file in files])
    longest = joined[: LONGEST_UTTERANCE_SECONDS * RATE]
    return cpu_seconds(lambda: measure_all(groups, longest)) * len(joined) / len(longest)
