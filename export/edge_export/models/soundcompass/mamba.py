"""Mamba-2 (Dao and Gu, 2024), in its dual form: attention whose weights decay with distance.

That form is a few matrix products, so it needs no kernel of its own, and it exports.
"""

import torch
from torch import nn
from torch.nn import functional

STATE, TAPS = 16, 4


class Mamba(nn.Module):
    """Causal along axis 1 of (batch, steps, width)."""

    def __init__(self, width: int, expansion: int, heads: int) -> None:
        super().__init__()
        inner = expansion * width
        self.sizes, self.heads = [inner, STATE, STATE], heads
        self.gate, self.stream = nn.Linear(width, inner), nn.Linear(width, sum(self.sizes))
        self.step = nn.Linear(width, heads)
        self.taps = nn.Parameter(torch.empty(sum(self.sizes), TAPS).uniform_(-0.5, 0.5))
        self.log_rate = nn.Parameter(torch.zeros(heads, 1))
        self.skip = nn.Parameter(torch.ones(heads, 1, 1))
        self.norm, self.out = nn.RMSNorm(inner, 1e-5), nn.Linear(inner, width)
        with torch.no_grad():
            self.step.bias.copy_(torch.linspace(-3.5, -1, heads))  # spans of 30 to 3 steps

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        steps = x.shape[1]
        padded = functional.pad(self.stream(x), (0, 0, TAPS - 1, 0))
        taps = self.taps.to(padded.dtype)
        stream = padded[:, :steps] * taps[:, 0]
        for tap in range(1, TAPS):
            stream = torch.addcmul(stream, padded[:, tap : tap + steps], taps[:, tap])
        values, write, read = functional.silu(stream).split(self.sizes, -1)
        values = values.unflatten(-1, (self.heads, -1)).transpose(1, 2)
        step = functional.softplus(self.step(x).float()).transpose(1, 2)
        decayed = (step * self.log_rate.exp()).cumsum(-1)
        # The bound keeps products clear of subnormal numbers, which are slow.
        kept = (decayed[:, :, None] + (-decayed)[..., None]).to(values.dtype).clamp(-30, 0).exp()
        earlier = torch.ones(steps, steps, dtype=values.dtype, device=x.device).tril()
        weights = (read @ write.transpose(1, 2) * earlier)[:, None] * kept
        mixed = weights @ (values * step[..., None]) + self.skip * values
        return self.out(self.norm(mixed.transpose(1, 2).flatten(2) * functional.silu(self.gate(x))))
