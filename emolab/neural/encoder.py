"""Running a pretrained speech encoder: a front end, and then a stack of transformer layers."""

import functools
import threading
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.functional import gelu, layer_norm
from torch.nn.utils.rnn import pad_sequence
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from emolab.dsp.audio import RATE
from emolab.neural.checkpoints import CONFORMERS, WAVEFORM_TYPES, Checkpoint
from emolab.neural.cpu_kernels import can_pack, pack, quantise
from emolab.neural.execution import explaining_out_of_memory, one_thread
from emolab.neural.loading import load_network, load_processor

#: One frame of w2v-BERT is a pair of spectra.
MIN_BERT_SAMPLES = 560
#: The size of a batch on a GPU, padding included.
BATCH_SAMPLES = 120 * RATE

# WavLM's code in transformers causes this for every padded batch.
warnings.filterwarnings("ignore", "Support for mismatched key_padding_mask")

#: The conformers' position embeddings keep a cache that is not thread-safe.
_positions_lock = threading.Lock()
#: Nor is loading a model.
_loading_lock = threading.Lock()


class LayerStack(torch.nn.Module):
    """The transformer layers of an encoder, without the lowest `skipped` ones."""

    def __init__(self, model: Any, skipped: int = 0) -> None:
        super().__init__()
        self.kind = model.config.model_type
        encoder = model if self.kind == "whisper" else model.encoder
        self.layers = torch.nn.ModuleList(encoder.layers[skipped:])
        self.positions: Any = None
        if self.kind in CONFORMERS:
            self.positions = encoder.embed_positions
        elif self.kind == "wavlm":  # all layers use the position bias of the first
            self.positions = encoder.layers[0].attention

    def forward(self, states: torch.Tensor, mask: torch.Tensor | None) -> list[torch.Tensor]:
        """The output of each layer for `states` (batch, frames, width).

        `mask` (batch, frames) is false for padding. It is None if there is none.
        """
        arguments, outputs = self._layer_arguments(states, mask), []
        for layer in self.layers:
            output = layer(states, **arguments)
            states = output[0] if isinstance(output, tuple) else output
            outputs.append(states)
        return outputs

    def _layer_arguments(self, states: torch.Tensor, mask: torch.Tensor | None) -> dict[str, Any]:
        batch, frames, _ = states.shape
        if self.kind == "wavlm":
            bias = self.positions.compute_bias(frames, frames).repeat(batch, 1, 1)
            return {"attention_mask": mask, "position_bias": bias}
        arguments: dict[str, Any] = {"attention_mask": None}
        if mask is not None:
            added_to_scores = states.new_zeros(mask.shape).masked_fill(~mask, -torch.inf)
            arguments["attention_mask"] = added_to_scores[:, None, None].expand(-1, 1, frames, -1)
        if self.positions is not None:
            with _positions_lock:
                arguments["relative_position_embeddings"] = self.positions(states)
        return arguments


def hidden_states(
    checkpoint: Checkpoint,
    windows: Iterable[np.ndarray],
    layers: range,
    *,
    precision: str,
    device: str,
    normalize: bool = True,
) -> Iterator[np.ndarray]:
    """For each window of up to 30 s, the outputs of `layers` as float32 (layers, frames, width).

    Layer 0 is the front end. With `normalize`, each frame is scaled to mean 0 and variance 1, as
    the next layer would do on reading it.
    """
    with _loading_lock, one_thread():
        extractor, model = _load_for_inference(checkpoint, max(layers[-1], 1), precision, device)
    # Padding is wasted work on a CPU, and the convolutions of this conformer would read it.
    alone = device == "cpu" or checkpoint.kind == "wav2vec2-conformer"
    for batch in _batches(windows, 0 if alone else BATCH_SAMPLES):
        advice = "Use a smaller encoder, fewer layers, or device=cpu."
        with one_thread(), torch.inference_mode(), explaining_out_of_memory(device, advice):
            inputs = [_front_end(extractor, model, window) for window in batch]
            lengths = [len(frames) for frames in inputs]
            outputs = [pad_sequence(inputs, batch_first=True)]
            if layers[-1]:
                mask = padding_mask(lengths, device) if len(batch) > 1 else None
                outputs += LayerStack(model)(outputs[0], mask)
            states = torch.stack([outputs[number] for number in layers], dim=1).float()
            states = layer_norm(states, states.shape[-1:]) if normalize else states
            results = [
                window[:, :length].cpu().numpy()
                for window, length in zip(states, lengths, strict=True)
            ]
        yield from results


def padding_mask(lengths: list[int], device: str | torch.device) -> torch.Tensor:
    """Shape (batch, frames); true for the frames that are not padding."""
    return (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(device)


def _batches(windows: Iterable[np.ndarray], max_samples: int) -> Iterator[list[np.ndarray]]:
    batch: list[np.ndarray] = []
    for window in windows:
        if batch and (len(batch) + 1) * max(map(len, [*batch, window])) > max_samples:
            yield batch
            batch = []
        batch.append(window)
    if batch:
        yield batch


def _front_end(extractor: Any, model: Any, samples: np.ndarray) -> torch.Tensor:
    """The input of the first layer, of shape (frames, width).

    Each clip goes through alone, because padding would change the front ends' normalization.
    """

    def model_input(samples: np.ndarray, **options: Any) -> torch.Tensor:
        batch = extractor(samples, sampling_rate=RATE, return_tensors="pt", **options)
        return batch[extractor.model_input_names[0]].to(model.device, model.dtype)

    kind = model.config.model_type
    if kind == "whisper":  # `WhisperEncoder.forward` accepts nothing but 30 s
        states = gelu(model.conv2(gelu(model.conv1(model_input(samples, padding=False)))))[0].T
        return (states + model.embed_positions.weight[: len(states)]).contiguous()
    if kind == "wav2vec2-bert":
        samples = np.pad(samples, (0, max(0, MIN_BERT_SAMPLES - len(samples))))
        # Without padding, an odd last spectrum is dropped.
        return model.feature_projection(model_input(samples, pad_to_multiple_of=None))[0][0]
    projected = model.feature_projection(model.feature_extractor(model_input(samples)).mT)
    states = projected[0] if isinstance(projected, tuple) else projected
    if kind not in CONFORMERS:
        states = states + model.encoder.pos_conv_embed(states)
        if kind == "data2vec-audio" or not model.config.do_stable_layer_norm:
            states = model.encoder.layer_norm(states)
    return states[0]


def load_encoder(checkpoint: Checkpoint, depth: int, precision: str = "float32") -> Any:
    """The front end and the first `depth` layers."""
    if checkpoint.kind != "whisper":
        return load_network(transformers.AutoModel, checkpoint, precision, num_hidden_layers=depth)
    return load_network(
        WhisperEncoder,
        checkpoint,
        precision,
        attn_implementation="sdpa",
        encoder_layers=depth,
        key_mapping={r"^(model\.)?encoder\.": ""},
    )


@functools.lru_cache(maxsize=4)
def _load_for_inference(
    checkpoint: Checkpoint, depth: int, precision: str, device: str
) -> tuple[Any, Any]:
    """Cached at module level, so that forked workers share the weights."""
    extractor = load_processor(transformers.AutoFeatureExtractor, checkpoint)
    model = load_encoder(checkpoint, depth, precision)
    if precision == "int8":
        quantise(model, device)
    # The code of the waveform models reads some of their layers' weights directly.
    if device == "cpu" and checkpoint.kind not in WAVEFORM_TYPES and can_pack(model.dtype):
        pack(model)
    return extractor, model.to(device)
