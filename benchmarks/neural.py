"""The `whisper` group beside the stock encoder, which pads every clip to 30 s."""

from collections.abc import Iterator

import numpy as np
import torch
import transformers

from benchmarks.timing import Row, cpu_seconds
from emolab.dsp.audio import RATE, read_audio
from emolab.features.group import Utterance
from emolab.features.groups.whisper import Whisper
from emolab.locations import data_folder

#: The stock encoder would take ten minutes or more for the whole corpus.
EVERY = 20


def measure() -> Iterator[Row]:
    files = sorted((data_folder() / "emodb" / "wav").glob("*.wav"))[::EVERY]
    clips = [read_audio(file) for file in files]
    group = Whisper()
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
    yield Row(
        f"`whisper` on {len(clips)} EmoDB clips, both in {precision}",
        "the stock encoder",
        cpu_seconds(lambda: [stock(clip) for clip in clips]),
        cpu_seconds(lambda: [group(Utterance(clip)) for clip in clips]),
        target=8,
    )
