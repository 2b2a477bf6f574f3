"""Heads as a user would write them."""

import torch


class Mean(torch.nn.Module):
    def __init__(self, layers, width, outputs, bias=True):
        super().__init__()
        self.linear = torch.nn.Linear(width, outputs, bias)

    def forward(self, frames, mask):
        shares = mask / mask.sum(1, keepdim=True)
        return self.linear(torch.einsum("bltw,bt->bw", frames, shares))


class NotFinite(Mean):
    def forward(self, frames, mask):
        return super().forward(frames, mask) / 0


class WrongShape(Mean):
    def forward(self, frames, mask):
        return self.linear(frames)


class Huge(Mean):
    def forward(self, frames, mask):
        return torch.empty(2**55)
