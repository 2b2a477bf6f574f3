"""The `whisper` group beside the stock encoder, and `experiment=best` beside 0.1.0's."""

from collections.abc import Iterator
from unittest import mock

import numpy as np
import torch
import transformers

from benchmarks.timing import Row, cpu_seconds
from emolab import catalog
from emolab._runtime.files import data_folder
from emolab.dsp.audio import RATE, read_audio
from emolab.features.extraction import measure_all
from emolab.features.group import Utterance
from emolab.features.groups.encoders import Encoder
from emolab.features.selection import make_groups

#: The stock encoder would take ten minutes or more for the whole corpus.
EVERY = 20


def measure() -> Iterator[Row]:
    files = sorted((data_folder() / "emodb" / "wav").glob("*.wav"))[::EVERY]
    clips = [read_audio(file) for file in files]
    yield _beside_the_stock_encoder(clips)
    yield _beside_the_first_best(clips)


def _beside_the_first_best(clips: list[np.ndarray]) -> Row:
    def seconds(features: str, settings: dict) -> float:
        with mock.patch("emolab.features.groups.encoders.cpu_has_bfloat16", return_value=False):
            groups = make_groups(features, settings)
            measure_all(groups, clips[0])
        return cpu_seconds(lambda: [measure_all(groups, clip) for clip in clips])

    with mock.patch("emolab.neural.encoder.can_pack", return_value=False):
        medium = {"model": "openai/whisper-medium", "layer_step": 3}
        first = seconds("std+vq+int+mel+rocket+whisper", {"whisper": medium})
    best = catalog.read("experiment", "best")
    return Row(
        f"`experiment=best`'s features on {len(clips)} EmoDB clips, both without bfloat16",
        "0.1.0's set-up and arithmetic",
        first,
        seconds(best["features"], best["group"]),
        target=2.5,
    )


def _beside_the_stock_encoder(clips: list[np.ndarray]) -> Row:
    """That pads every clip to 30 s."""
    group = Encoder()
    precision = group.definition()["precision"]
    folder, dtype = group.checkpoint.folder, getattr(torch, precision)
    transformers.logging.disable_progress_bar()
    front_end = transformers.WhisperFeatureExtractor.from_pretrained(folder)
    encoder = transformers.WhisperModel.from_pretrained(folder, dtype=dtype).encoder
    torch.set_num_threads(1)

    @torch.inference_mode()
    def stock(clip: np.ndarray) -> object:
        spectra = front_end(clip, sampling_rate=RATE, return_tensors="pt").input_features
        return encoder(spectra.to(dtype), output_hidden_states=True)

    # The first call reads the weights from disk.
    stock(clips[0])
    group(Utterance(clips[0]))
    return Row(
        f"`whisper` on {len(clips)} EmoDB clips, both in {precision}",
        "the stock encoder",
        cpu_seconds(lambda: [stock(clip) for clip in clips]),
        cpu_seconds(lambda: [group(Utterance(clip)) for clip in clips]),
        target=8,
    )
