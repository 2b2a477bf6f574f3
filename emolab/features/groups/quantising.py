"""The widening product of each feed-forward block, in 8 bits. Importing this module imports torch.

These products are a third of an encoder's work, and their inputs are normalised. With all products
in 8 bits, the features would differ between processors by more than a model file allows.
"""

import math

import scipy.linalg
import torch

from emolab.features.groups.packing import USUAL_FRAMES, can_pack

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
