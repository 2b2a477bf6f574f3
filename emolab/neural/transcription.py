"""Speech recognition with Whisper, by greedy decoding."""

import functools
import math
import threading
import zlib
from typing import Any

import numpy as np
import torch
import transformers

from emolab.dsp.audio import RATE
from emolab.errors import UserError, unknown
from emolab.neural.checkpoints import Checkpoint
from emolab.neural.cpu_kernels import can_pack, pack
from emolab.neural.execution import explaining_out_of_memory, one_thread
from emolab.neural.loading import load_network, load_processor

WINDOW_SAMPLES = 30 * RATE
#: Whisper's limit for one window.
MAX_TOKENS = 224
#: Whisper's own tests (Radford et al., 2023) for a window without speech, and for a looping text.
NO_SPEECH_PROBABILITY, MIN_LOG_PROBABILITY, MAX_COMPRESSION_RATIO = 0.6, -1.0, 2.4
#: A shorter text may repeat itself, as in "no, no, no", without being a loop.
MIN_LOOP_TOKENS = 48

_loading_lock = threading.Lock()


def transcribe(
    checkpoint: Checkpoint, samples: np.ndarray, language: str | None, device: str
) -> str:
    """The words, without those of any window in which Whisper seems to have invented them."""
    with one_thread(), explaining_out_of_memory(device, "Use a smaller group.text.asr model."):
        with _loading_lock:
            extractor, tokenizer, model = _load(checkpoint, device)
        texts = []
        for window in np.array_split(samples, math.ceil(len(samples) / WINDOW_SAMPLES)):
            spectra = extractor(window, sampling_rate=RATE, return_tensors="pt").input_features
            texts.append(_decode(model, tokenizer, spectra.to(device), language))
    return " ".join(filter(None, texts))


@torch.inference_mode()
def _decode(model: Any, tokenizer: Any, spectra: torch.Tensor, language: str | None) -> str:
    config, states, cache = model.generation_config, model.model.encoder(spectra)[0], None

    def next_logits(tokens: list[int]) -> torch.Tensor:
        nonlocal cache
        output = model.model.decoder(
            input_ids=torch.tensor([tokens], device=states.device),
            encoder_hidden_states=states,
            cache=cache,
            use_cache=True,
        )
        cache = output.cache
        return model.proj_out(output.last_hidden_state[:, -1])[0]

    logits = next_logits([config.decoder_start_token_id])
    no_speech = logits.softmax(0)[config.no_timestamps_token_id - 1].item()
    prompt = [*_language_and_task(config, logits, language), config.no_timestamps_token_id]
    logits = next_logits(prompt)
    logits[config.begin_suppress_tokens] = -torch.inf
    tokens: list[int] = []
    log_probability = 0.0
    while len(tokens) < MAX_TOKENS:
        logits = logits[: config.eos_token_id + 1]  # the special tokens follow this one
        logits[[token for token in config.suppress_tokens if token < len(logits)]] = -torch.inf
        best, token = logits.log_softmax(0).max(0)
        log_probability += best.item()
        if token == config.eos_token_id:
            break
        tokens.append(int(token))
        if len(tokens) >= MIN_LOOP_TOKENS and _is_loop(tokenizer.decode(tokens)):
            return ""
        logits = next_logits(tokens[-1:])
    is_unsure = log_probability / (len(tokens) + 1) < MIN_LOG_PROBABILITY
    return (
        "" if no_speech > NO_SPEECH_PROBABILITY and is_unsure else tokenizer.decode(tokens).strip()
    )


def _language_and_task(config: Any, logits: torch.Tensor, language: str | None) -> list[int]:
    if not getattr(config, "is_multilingual", False):
        return []
    languages = {name.strip("<|>"): token for name, token in config.lang_to_id.items()}
    if language is not None and language not in languages:
        raise unknown("language code in group.text.language", language, languages)
    candidates = [languages[language]] if language else list(languages.values())
    return [candidates[int(logits[candidates].argmax())], config.task_to_id["transcribe"]]


def _is_loop(text: str) -> bool:
    return len(text.encode()) > MAX_COMPRESSION_RATIO * len(zlib.compress(text.encode()))


@functools.lru_cache(maxsize=1)
def _load(checkpoint: Checkpoint, device: str) -> tuple[Any, Any, Any]:
    loader = transformers.WhisperForConditionalGeneration
    model = load_network(loader, checkpoint, attn_implementation="sdpa").to(device)
    if getattr(model.generation_config, "no_timestamps_token_id", None) is None:
        raise UserError(f"The model {checkpoint.source} lacks Whisper's generation_config.json.")
    if device == "cpu" and can_pack(torch.float32):
        pack(model)
    processors = (transformers.AutoFeatureExtractor, transformers.AutoTokenizer)
    extractor, tokenizer = (load_processor(kind, checkpoint) for kind in processors)
    return extractor, tokenizer, model
