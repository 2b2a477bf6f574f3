"""Applying a trained network, to one clip at a time so that no clip can affect another."""

import math
from collections.abc import Callable

import numpy as np
import torch

from emolab.neural.execution import one_thread
from emolab.neural.networks import Network
from emolab.neural.training import to_batch

#: 30 s. Attention over more frames would take memory with the square of their number.
MAX_FRAMES = 1500


def restore(build: Callable[[], Network], weights: dict[str, np.ndarray], device: str) -> Network:
    with one_thread(), torch.random.fork_rng(devices=[]):
        network = build()
        network.load_learned(weights)
        return network.to(device).eval()


@torch.no_grad()
def network_outputs(network: Network, clip: np.ndarray, device: str) -> np.ndarray:
    """For one clip (layers, frames, width). A clip without frames gets zeros."""
    if not clip.shape[1]:
        return np.zeros(network.outputs)
    frames, mask = to_batch([clip], torch.device(device))
    if network.trunk:
        windows = math.ceil(clip.shape[1] / MAX_FRAMES)
        parts = zip(frames.tensor_split(windows, 2), mask.tensor_split(windows, 1), strict=True)
        frames = torch.cat([network.trunk(*window) for window in parts], dim=2)
    return network.run_head(frames, mask)[0].cpu().numpy().astype(float)
