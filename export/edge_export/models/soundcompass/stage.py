"""What follows the clue: blocks that run along frequency and time, and the decoders."""

import torch
from torch import nn
from torch.nn import functional

from edge_export.models.attention import Attention
from edge_export.models.soundcompass.design import Design
from edge_export.models.soundcompass.mamba import Mamba
from spatial_edge.frontend.stft import FRAMES, USED_BINS

ACTIVITY_BANDS = 4


def convolve(layer: nn.Module, x: torch.Tensor) -> torch.Tensor:
    """A 2-D layer on (batch, bins, frames, maps)."""
    return layer(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class BothWays(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.on, self.back = (Mamba(design.width, design.expansion, design.heads) for _ in range(2))
        self.join = nn.Linear(2 * design.width, design.width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.join(torch.cat([self.on(x), self.back(x.flip(1)).flip(1)], -1))


class Pass(nn.Module):
    """A gated convolution, attention, and `feed`, along axis 2 of (batch, rows, steps, width)."""

    def __init__(self, design: Design, feed: nn.Module) -> None:
        super().__init__()
        width = design.width
        self.value, self.gate = (nn.Linear(3 * width, width) for _ in range(2))
        self.mix = nn.Linear(width, width)
        self.attention, self.feed = Attention(width, design.heads, design.head_width), feed
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(design.dropout)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        x = rows.flatten(0, 1)
        padded = functional.pad(self.norms[0](x), (0, 0, 1, 1))
        neighbours = torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], -1)
        gated = self.value(neighbours) * functional.mish(self.gate(neighbours))
        x = x + self.dropout(self.mix(gated))
        normed = self.norms[1](x)
        x = x + self.dropout(self.attention(normed, normed))
        return (x + self.dropout(self.feed(self.norms[2](x)))).reshape(rows.shape)


class ActivityDecoder(nn.Module):
    """(batch, places, frames, width) to (batch, blocks) logits: whether the source sounds."""

    def __init__(self, places: int, width: int) -> None:
        super().__init__()
        self.patterns = nn.Sequential(
            *(nn.Conv2d(width, width, 3, padding=1), nn.ReLU(), nn.MaxPool2d((4, FRAMES))),
            *(nn.Conv2d(width, width, 3, padding=1), nn.ReLU()),
            nn.MaxPool2d((places // 4 // ACTIVITY_BANDS, 1)),
        )
        self.gru = nn.GRU(
            ACTIVITY_BANDS * width, 3 * width, 2, batch_first=True, bidirectional=True
        )
        self.head = nn.Linear(6 * width, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        steps = convolve(self.patterns, x).transpose(1, 2).flatten(2)
        with torch.autocast(x.device.type, enabled=False):
            return self.head(self.gru(steps.float())[0])[..., 0]


class Stage(nn.Module):
    def __init__(self, mics: int, design: Design) -> None:
        super().__init__()
        width, folded, self.fold = design.width, design.fold * design.bin_width, design.fold
        self.narrow = nn.Linear(folded, width) if folded != width else nn.Identity()
        self.widen = nn.Linear(width, 2 * folded) if self.fold > 1 or folded != width else None
        self.passes = nn.ModuleList()
        for _ in range(design.blocks):
            hidden = max(design.expansion, 2) * width
            feed = nn.Sequential(nn.Linear(width, hidden), nn.Mish(), nn.Linear(hidden, width))
            self.passes.extend([Pass(design, feed), Pass(design, BothWays(design))])
        self.decode = nn.Conv2d(design.bin_width, 2 * 2 * mics, 3, padding=1)  # both parts at once
        self.activity = ActivityDecoder(USED_BINS // self.fold, width) if design.activity else None
        with torch.no_grad():
            self.decode.weight *= 0.1

    def forward(self, bins: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """(batch, bins, frames, bin_width) to (batch, bins, frames, 4 mics), and any activity."""
        bins = bins.transpose(1, 2)
        x = self.narrow(bins.reshape(*bins.shape[:2], USED_BINS // self.fold, -1))
        for one in self.passes:  # an even number, so it ends with frames first again
            x = one(x).transpose(1, 2)
        activity = [self.activity(x.transpose(1, 2))] if self.activity else []
        if self.widen:  # each bin gets its own detail back
            scale, shift = (part.reshape(bins.shape) for part in self.widen(x).chunk(2, -1))
            x = torch.relu(torch.addcmul(shift, 1 + scale, bins))
        return convolve(self.decode, x.transpose(1, 2)), *activity
