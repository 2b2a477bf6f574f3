"""Running an audio classifier or regressor that somebody else has trained."""

import functools
import math
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import transformers
from torch import nn

from emolab.dsp.audio import RATE
from emolab.errors import UserError
from emolab.neural.checkpoints import AUDEERING, Checkpoint
from emolab.neural.cpu_kernels import can_pack, pack
from emolab.neural.execution import explaining_out_of_memory, one_thread
from emolab.neural.loading import load_network, load_processor

WINDOW_SAMPLES = 30 * RATE
#: A shorter clip is padded, because convolutional front ends cannot read it.
MIN_SAMPLES = RATE // 10
#: The types whose code is known to call its linear layers, and never to read their weights.
PACKABLE = ("wav2vec2", "hubert", "data2vec-audio", "wav2vec2-bert", "whisper")


class MeanPoolingRegressor(transformers.Wav2Vec2PreTrainedModel):
    """The layout of audEERING's model of arousal, dominance and valence (Wagner et al., 2023).

    The last layer's mean over time goes through a dense layer with tanh, and a linear output.
    """

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.wav2vec2 = transformers.Wav2Vec2Model(config)
        self.classifier = nn.ModuleDict(
            {"dense": nn.Linear(width, width), "out_proj": nn.Linear(width, config.num_labels)}
        )
        self.post_init()

    def forward(self, input_values: torch.Tensor) -> Any:
        mean = self.wav2vec2(input_values).last_hidden_state.mean(dim=1)
        hidden = self.classifier["dense"](mean).tanh()
        return types.SimpleNamespace(logits=self.classifier["out_proj"](hidden))


@functools.lru_cache(maxsize=1)
def load_classifier(checkpoint: Checkpoint, device: str) -> Callable[[np.ndarray], np.ndarray]:
    """A function from samples to the model's outputs, which are averaged over windows of 30 s."""
    is_audeering = AUDEERING in (checkpoint.config.get("architectures") or ())
    loader = MeanPoolingRegressor if is_audeering else transformers.AutoModelForAudioClassification
    options = {"attn_implementation": "sdpa"} if checkpoint.kind in ("wav2vec2", "whisper") else {}
    with one_thread():
        extractor = load_processor(transformers.AutoFeatureExtractor, checkpoint)
        model = load_network(loader, checkpoint, **options).to(device)
        if device == "cpu" and checkpoint.kind in PACKABLE and can_pack(torch.float32):
            pack(model)
    if (rate := getattr(extractor, "sampling_rate", RATE)) != RATE:
        raise UserError(f"The model {checkpoint.source} takes audio at {rate} Hz, not at 16 kHz.")

    def window_outputs(samples: np.ndarray) -> torch.Tensor:
        samples = np.pad(samples, (0, max(0, MIN_SAMPLES - len(samples))))
        inputs = extractor(samples, sampling_rate=RATE, return_tensors="pt").to(device)
        # A mask of ones only costs time. A front end that pads, as w2v-BERT's does, needs its mask.
        if "attention_mask" in inputs and inputs["attention_mask"].all():
            del inputs["attention_mask"]
        return model(**inputs).logits[0]

    def outputs(samples: np.ndarray) -> np.ndarray:
        windows = np.array_split(samples, math.ceil(len(samples) / WINDOW_SAMPLES) or 1)
        with torch.inference_mode(), explaining_out_of_memory(device, "Set device=cpu."):
            return torch.stack(list(map(window_outputs, windows))).mean(0).double().cpu().numpy()

    return outputs
