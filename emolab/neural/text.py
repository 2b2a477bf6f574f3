"""Running a pretrained text encoder."""

import copy
import functools
import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import nn
from torch.nn.functional import layer_norm

from emolab.errors import UserError
from emolab.neural.checkpoints import Checkpoint
from emolab.neural.cpu_kernels import can_pack, pack
from emolab.neural.execution import explaining_out_of_memory, one_thread
from emolab.neural.loading import load_network, load_processor
from emolab.neural.networks import Trunk, make_trainable
from emolab.neural.training import length_groups, to_batch

MAX_TOKENS = 512
#: Of a batch, padding included.
BATCH_TOKENS = {"cpu": 256, "gpu": 8192}
#: The types whose code is known to call its linear layers, and never to read their weights.
PACKABLE = ("bert", "roberta", "xlm-roberta", "distilbert")

#: A tokenizer keeps its truncation settings as state.
_tokenizer_lock = threading.Lock()


class TokenStack(nn.Module):
    """A text encoder that gives the output of each of its layers."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor | None) -> Sequence[torch.Tensor]:
        """`tokens` has the shape (batch, tokens, 1), like frames of width 1."""
        mask = None if mask is None else mask.long()
        output = self.model(
            input_ids=tokens[..., 0], attention_mask=mask, output_hidden_states=True
        )
        return output.hidden_states[1:]


def tokenize(checkpoint: Checkpoint, text: str) -> list[np.ndarray]:
    """Windows that the model can take, of shape (1, tokens, 1)."""
    # Some models number their positions from 2.
    limit = min(MAX_TOKENS, checkpoint.config.get("max_position_embeddings", 10**6) - 2)
    with _tokenizer_lock:
        tokens = _tokenizer(checkpoint)(
            [text], truncation=True, max_length=limit, return_overflowing_tokens=True
        )
    return [np.array(window, np.int64)[None, :, None] for window in tokens["input_ids"]]


def token_states(
    checkpoint: Checkpoint,
    windows: Sequence[np.ndarray],
    layers: range,
    *,
    precision: str,
    device: str,
) -> list[np.ndarray]:
    """For each window, the normalized outputs of `layers` as float32 (layers, tokens, width)."""
    results: dict[int, np.ndarray] = {}
    lengths = np.array([window.shape[1] for window in windows], dtype=int)
    order = np.argsort(lengths, kind="stable")
    budget = BATCH_TOKENS["cpu" if device == "cpu" else "gpu"]
    with one_thread(), explaining_out_of_memory(device, "Use a smaller encoder, or device=cpu."):
        for group in length_groups(lengths[order], budget):
            stack = _load_for_inference(checkpoint, precision, device)
            tokens, mask = to_batch([windows[n] for n in order[group]], torch.device(device))
            with torch.inference_mode():
                outputs = stack(tokens[:, 0], mask)
                states = torch.stack([outputs[number - 1] for number in layers], dim=1).float()
                states = layer_norm(states, states.shape[-1:]).cpu().numpy()
            results |= {
                n: one[:, : lengths[n]] for n, one in zip(order[group], states, strict=True)
            }
    return [results[n] for n in range(len(windows))]


def text_trunk(
    checkpoint: Checkpoint, trained: range, outputs: Sequence[int], lora_rank: int | None
) -> Trunk:
    """A fresh copy of the encoder, in which only the layers `trained` can change."""
    model = copy.deepcopy(_pretrained(checkpoint)).requires_grad_(False)
    lists = [module for module in model.modules() if isinstance(module, nn.ModuleList)]
    layers = next((modules for modules in lists if len(modules) == checkpoint.layers), None)
    if layers is None:
        raise UserError(f"The layers of {checkpoint.source} cannot be fine-tuned one by one.")
    make_trainable(nn.ModuleList(layers[trained[0] - 1 : trained[-1]]), lora_rank)
    return Trunk(TokenStack(model), [number - 1 for number in outputs]).eval()


@functools.lru_cache(maxsize=2)
def _tokenizer(checkpoint: Checkpoint) -> Any:
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # its threads do not survive a fork
    return load_processor(transformers.AutoTokenizer, checkpoint)


def _load(checkpoint: Checkpoint, precision: str = "float32") -> Any:
    is_pair = checkpoint.config.get("is_encoder_decoder")
    loader = transformers.AutoModelForTextEncoding if is_pair else transformers.AutoModel
    return load_network(loader, checkpoint, precision)


@functools.lru_cache(maxsize=1)
def _pretrained(checkpoint: Checkpoint) -> Any:
    # Loading draws random numbers, and a fit must not depend on whether this was cached.
    with torch.random.fork_rng(devices=[]):
        return _load(checkpoint)


@functools.lru_cache(maxsize=2)
def _load_for_inference(checkpoint: Checkpoint, precision: str, device: str) -> TokenStack:
    model = _load(checkpoint, precision)
    if device == "cpu" and checkpoint.kind in PACKABLE and can_pack(model.dtype):
        pack(model)
    return TokenStack(model.to(device))
