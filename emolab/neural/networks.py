"""The trainable networks: a head that pools frames, on top of optional encoder layers."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn.functional import layer_norm

from emolab.errors import UserError, import_extra
from emolab.neural.checkpoints import Checkpoint
from emolab.neural.encoder import LayerStack, load_encoder

ATTENTION_WIDTH = 64
#: Keeps the gradient of a standard deviation finite where a clip has a single frame.
MIN_VARIANCE = 1e-5
#: Keeps a nearly constant unit from being amplified without limit.
MIN_RELATIVE_SPREAD = 0.1


class PoolingHead(nn.Module):
    """A weighted sum of the layers, a projection, pooling over time, and a linear output.

    The layer weights are those of SUPERB (Yang et al., 2021), and `attentive` is the attentive
    statistics pooling of Okabe et al. (2018).
    """

    def __init__(
        self, layers: int, width: int, outputs: int, pooling: str, projection: int, dropout: float
    ) -> None:
        super().__init__()
        self.layer_weights = nn.Parameter(torch.zeros(layers))
        self.projection = nn.Linear(width, projection)
        self.attention = None
        if pooling == "attentive":
            self.attention = nn.Sequential(
                nn.Linear(projection, ATTENTION_WIDTH), nn.Tanh(), nn.Linear(ATTENTION_WIDTH, 1)
            )
        pooled = projection * (2 if self.attention else 1)
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(pooled, outputs))

    def forward(self, frames: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """(batch, layers, frames, width) and (batch, frames) -> (batch, outputs)."""
        mixed = (self.layer_weights.softmax(0) @ frames.flatten(2)).unflatten(1, frames.shape[2:])
        hidden = self.projection(mixed)
        scores = self.attention(hidden)[..., 0] if self.attention else hidden.new_zeros(mask.shape)
        weights = scores.masked_fill(~mask, -torch.inf).softmax(1)[:, None]
        mean = weights @ hidden
        if not self.attention:
            return self.output(mean[:, 0])
        variance = weights @ (hidden - mean) ** 2
        return self.output(torch.cat([mean, (variance + MIN_VARIANCE).sqrt()], dim=2)[:, 0])


class Trunk(nn.Module):
    """The encoder layers that are fine-tuned. `outputs` are the positions of those the head reads.

    It always runs in evaluation mode: dropout in several threads would not be repeatable.
    """

    def __init__(self, stack: nn.Module, outputs: Sequence[int]) -> None:
        super().__init__()
        self.stack, self.outputs = stack, outputs

    def forward(self, inputs: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """(batch, 1, frames, width) -> (batch, layers, frames, width), with normalized frames."""
        outputs = self.stack(inputs[:, 0], None if mask.all() else mask)
        states = torch.stack([outputs[position] for position in self.outputs], dim=1).float()
        return layer_norm(states, states.shape[-1:])


class Network(nn.Module):
    """An optional trunk, a fixed standardisation of its frames, and a head.

    `shape` is the number of layers that the head reads, and their width.
    """

    def __init__(
        self, head: nn.Module, shape: tuple[int, int], outputs: int, trunk: Trunk | None
    ) -> None:
        super().__init__()
        self.head, self.outputs, self.trunk = head, outputs, trunk
        self.register_buffer("offset", torch.zeros(shape[0], 1, shape[1]))
        self.register_buffer("scale", torch.ones(shape[0], 1, shape[1]))

    def standardise_like(self, clip_means: torch.Tensor) -> None:
        """Give each unit's mean over time a mean of 0 and a variance of 1 across these clips.

        The clips differ little compared with their frames, and the head would learn slowly.
        """
        spread = clip_means.std(0, correction=0)
        self.scale[:, 0] = 1 / spread.clamp_min(MIN_RELATIVE_SPREAD * spread.mean() + 1e-4)
        self.offset[:, 0] = -clip_means.mean(0) * self.scale[:, 0]

    def run_head(self, frames: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        outputs = self.head(torch.addcmul(self.offset, frames, self.scale), mask)
        expected = (len(frames), self.outputs)
        if getattr(outputs, "shape", None) != expected:
            raise UserError(
                f"{type(self.head).__name__}.forward must return a tensor of shape (batch, "
                f"outputs), here {expected}, not {tuple(getattr(outputs, 'shape', ()))}."
            )
        return outputs

    def learned_tensors(self) -> dict[str, torch.Tensor]:
        """All that training changes, by name. The rest comes from the pretrained checkpoint."""
        parameters = {name: p for name, p in self.named_parameters() if p.requires_grad}
        head = self.head.state_dict(prefix="head.", keep_vars=True)
        return {"offset": self.offset, "scale": self.scale, **head, **parameters}

    @torch.no_grad()
    def load_learned(self, values: dict[str, Any]) -> None:
        tensors = self.learned_tensors()
        if tensors.keys() != values.keys():
            raise ValueError(f"the weights do not fit the network: {min(tensors.keys() ^ values)}")
        for name, tensor in tensors.items():
            tensor.copy_(torch.as_tensor(values[name]))


def speech_trunk(
    checkpoint: Checkpoint, trained: range, outputs: Sequence[int], lora_rank: int | None
) -> Trunk:
    """A fresh copy of the layers `trained`. `outputs` are layer numbers, counted from 1."""
    stack = copy.deepcopy(_pretrained_stack(checkpoint, trained)).requires_grad_(False)
    # WavLM's attention reads its weights directly, and would ignore an adapter.
    make_trainable(stack.layers, lora_rank, lambda name: stack.kind != "wavlm" or "feed" in name)
    return Trunk(stack, [trained.index(number) for number in outputs]).eval()


def make_trainable(
    layers: nn.Module, lora_rank: int | None, takes_adapter: Callable[[str], bool] = bool
) -> None:
    """Unfreeze the layers, or else add LoRA adapters (Hu et al., 2022) to their linear maps."""
    if not lora_rank:
        layers.requires_grad_(True)
        return
    peft = import_extra("peft", extra="neural")
    linear = [name for name, module in layers.named_modules() if isinstance(module, nn.Linear)]
    config = peft.LoraConfig(
        r=lora_rank, lora_alpha=2 * lora_rank, target_modules=list(filter(takes_adapter, linear))
    )
    peft.inject_adapter_in_model(config, layers)


@functools.lru_cache(maxsize=1)
def _pretrained_stack(checkpoint: Checkpoint, trained: range) -> LayerStack:
    # Loading draws random numbers, and a fit must not depend on whether this was cached.
    with torch.random.fork_rng(devices=[]):
        return LayerStack(load_encoder(checkpoint, trained[-1]), skipped=trained[0] - 1)
