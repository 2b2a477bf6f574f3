"""Faster matrix products on a CPU, with packed or 8-bit weights.

oneDNN multiplies weights in a layout of its own. torch converts to that layout in every call, which
is much of the work for the few frames of one clip, so `pack` converts them once.

`quantise` rounds only the first product of each feed-forward block. These are a third of an
encoder's work, and their inputs are normalized. With all products in 8 bits, the features would
differ between processors by more than a model file allows.
"""

import math

import scipy.linalg
import torch

#: A hint for the layout; any number of frames can follow.
USUAL_FRAMES = 128


class Packed(torch.nn.Module):
    """A `Linear`, or a `Conv1d` over single frames, which takes its channels first."""

    def __init__(self, layer: torch.nn.Linear | torch.nn.Conv1d) -> None:
        super().__init__()
        weights = layer.weight.detach().flatten(1)
        self.weights = torch.ops.mkldnn._reorder_linear_weight(weights, USUAL_FRAMES)
        self.bias = layer.bias
        self.channels = 1 if isinstance(layer, torch.nn.Conv1d) else -1

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        rows = states.transpose(self.channels, -1).contiguous()
        rows = torch.ops.mkldnn._linear_pointwise(rows, self.weights, self.bias, "none", [], "")
        return rows.transpose(self.channels, -1)


def can_pack(dtype: torch.dtype) -> bool:
    """On x86 processors, for which torch's own compiler calls the same two operators."""
    return (
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        and (dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )


def pack(module: torch.nn.Module) -> None:
    """Replace the matrix products within `module`."""
    for name, child in module.named_children():
        if isinstance(child, torch.nn.Linear) or _is_pointwise(child):
            setattr(module, name, Packed(child))
        else:
            pack(child)


def _is_pointwise(layer: torch.nn.Module) -> bool:
    return isinstance(layer, torch.nn.Conv1d) and (
        (layer.kernel_size, layer.stride, layer.groups) == ((1,), (1,), 1)
    )


WIDENING = ("intermediate_dense", "fc1")
#: Weights get 7 bits, so that the 16-bit sums of processors without VNNI never saturate.
LARGEST_WEIGHT, LARGEST_INPUT, ZERO = 63, 127, 128
MIXED_UNITS = 32


class Quantised(torch.nn.Module):
    """A `Linear` with one scale for each output unit, and one for each frame."""

    def __init__(self, layer: torch.nn.Linear, *, packed: bool) -> None:
        super().__init__()
        # A rotation spreads the few very large units over their neighbours, and cancels out.
        size = math.gcd(layer.in_features, MIXED_UNITS)
        rotation = torch.tensor(scipy.linalg.hadamard(size) / math.sqrt(size), dtype=torch.float32)
        self.register_buffer("rotation", rotation)
        weights, scales = self._rounded(layer.weight.detach(), LARGEST_WEIGHT)
        if packed:
            shape = [USUAL_FRAMES, layer.in_features]
            weights = torch.ops.onednn.qlinear_prepack(weights.to(torch.int8), shape)
        self.register_buffer("weights", weights)
        self.register_buffer("scales", scales.flatten())
        self.bias, self.packed = layer.bias, packed

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        inputs, scales = self._rounded(states, LARGEST_INPUT)
        if self.packed:
            zeros = torch.zeros(len(self.scales), dtype=torch.int64)
            sums = torch.ops.onednn.qlinear_pointwise(
                *(inputs.add_(ZERO).to(torch.uint8), 1.0, ZERO),
                *(self.weights, self.scales, zeros, None),
                *(1.0, 0, torch.float32, "none", [], ""),
            )
        else:
            sums = inputs @ self.weights.T * self.scales
        return sums.mul_(scales).add_(self.bias)

    def _rounded(self, rows: torch.Tensor, largest: int) -> tuple[torch.Tensor, torch.Tensor]:
        rotated = (rows.reshape(-1, len(self.rotation)) @ self.rotation).reshape(rows.shape)
        scales = rotated.abs().amax(-1, keepdim=True).clamp_min(1e-20) / largest
        return rotated.div_(scales).round_(), scales


def quantise(model: torch.nn.Module, device: str) -> None:
    """Without oneDNN, the same whole numbers are multiplied as floats."""
    packed = device == "cpu" and can_pack(torch.float32)
    for name, layer in list(model.named_modules()):
        if name.rpartition(".")[2] in WIDENING:
            model.set_submodule(name, Quantised(layer, packed=packed))
