"""Weights laid out once for oneDNN's matrix product. Importing this module imports torch.

torch does that anew in every call, which for a clip's few frames is much of the work.
"""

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
