"""Running a pretrained speech encoder. Importing this module imports torch."""

import contextlib
import functools
import os
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.functional import gelu, layer_norm
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from emolab.dsp.audio import RATE
from emolab.errors import UserError
from emolab.neural.checkpoints import Checkpoint, disable_progress_thread
from emolab.neural.cpu_kernels import can_pack, pack, quantise

LOCAL_AND_INERT = {"local_files_only": True, "trust_remote_code": False}
#: w2v-BERT's frames are pairs of spectra.
FEWEST_BERT_SAMPLES = 560


def hidden_states(
    checkpoint: Checkpoint, samples: np.ndarray, depth: int, *, precision: str, device: str
) -> np.ndarray:
    """The outputs of the first `depth` layers, for up to 30 s: float32 (layers, frames, width).

    Each frame is scaled to mean 0 and variance 1, as the next layer would do on reading it.
    """
    with _one_thread(), torch.inference_mode():
        front_end, model = _load(checkpoint, depth, precision, device)
        run = RUNNERS.get(model.config.model_type, _waveform_layers)
        states = torch.cat(list(run(front_end, model, samples))).float()
        return layer_norm(states, states.shape[-1:]).cpu().numpy()


def _whisper_layers(front_end: Any, model: Any, samples: np.ndarray) -> Iterator[torch.Tensor]:
    """`WhisperEncoder.forward`, which itself accepts nothing but 30 s."""
    spectra = front_end(samples, sampling_rate=RATE, padding=False, return_tensors="pt")
    states = spectra.input_features.to(model.device, model.dtype)
    states = gelu(model.conv2(gelu(model.conv1(states)))).mT
    states = (states + model.embed_positions.weight[: states.shape[1]]).contiguous()
    for layer in model.layers:
        states = layer(states, None)
        yield states


def _bert_layers(front_end: Any, model: Any, samples: np.ndarray) -> Iterator[torch.Tensor]:
    samples = np.pad(samples, (0, max(0, FEWEST_BERT_SAMPLES - len(samples))))
    # Unpadded, an odd last frame is dropped, and no mask is needed.
    spectra = front_end(samples, sampling_rate=RATE, pad_to_multiple_of=None, return_tensors="pt")
    output = model(spectra.input_features.to(model.device, model.dtype), output_hidden_states=True)
    yield from output.hidden_states[1:]


def _waveform_layers(front_end: Any, model: Any, samples: np.ndarray) -> Iterator[torch.Tensor]:
    waveform = front_end(samples, sampling_rate=RATE, return_tensors="pt").input_values
    output = model(waveform.to(model.device, model.dtype), output_hidden_states=True)
    yield from output.hidden_states[1:]


RUNNERS = {"whisper": _whisper_layers, "wav2vec2-bert": _bert_layers}


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Sums then have one order whatever `jobs` is, and no thread pool exists at a fork."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@functools.lru_cache(maxsize=4)
def _load(checkpoint: Checkpoint, depth: int, precision: str, device: str) -> tuple[Any, Any]:
    """The front end and the first `depth` layers.

    Kept at module level, so that forked workers share the weights.
    """
    # The report of unused weights, such as a decoder's, would only alarm.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    disable_progress_thread()
    # transformers does not wait for its loading threads to end, and workers are forked next.
    os.environ.setdefault("HF_DEACTIVATE_ASYNC_LOAD", "1")
    folder = checkpoint.folder
    try:
        front_end = transformers.AutoFeatureExtractor.from_pretrained(folder, **LOCAL_AND_INERT)
        # Naming the attention keeps a config from asking for a kernel, which is code, from the hub.
        kind = transformers.AutoModel
        options: dict[str, Any] = {"attn_implementation": "eager", "num_hidden_layers": depth}
        if isinstance(front_end, transformers.WhisperFeatureExtractor):
            kind = WhisperEncoder
            options = {
                "attn_implementation": "sdpa",
                "encoder_layers": depth,
                "key_mapping": {r"^(model\.)?encoder\.": ""},
            }
        model, report = kind.from_pretrained(
            folder,
            dtype=torch.bfloat16 if precision == "bfloat16" else torch.float32,
            weights_only=True,  # so that no code in a pytorch_model.bin runs
            output_loading_info=True,
            **options,
            **LOCAL_AND_INERT,
        )
    except pickle.UnpicklingError as error:
        raise UserError(
            f"The model in {folder} cannot be loaded: its weights file is damaged, is in an old "
            "format that torch cannot read safely, or holds objects other than tensors."
        ) from error
    except Exception as error:  # a damaged file surfaces as almost any error
        raise UserError(f"The model in {folder} cannot be loaded: {error}") from error
    # transformers fills gaps with random numbers. The mask embedding serves only in pretraining.
    if missing := set(report["missing_keys"]) - {"masked_spec_embed"}:
        raise UserError(f"The model in {folder} lacks weights, such as {min(missing)}.")
    if precision == "int8":
        quantise(model, device)
    # The waveform models' code reads some of its layers' weights directly.
    if device == "cpu" and model.config.model_type in RUNNERS and can_pack(model.dtype):
        pack(model)
    try:
        return front_end, model.to(device)
    except (AssertionError, RuntimeError) as error:
        raise UserError(f"Cannot use the device {device}: {error}") from error
