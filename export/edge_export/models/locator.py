"""The locator: finds sounding sources in the votes for each azimuth, whatever their class."""

import torch
from torch import nn

from edge_export.models.base import Model
from edge_export.models.layers import Memory
from spatial_edge.frontend.votes import CONTEXT, FEATURES
from spatial_edge.listening.locate import OUTPUTS, SECTORS


def _with_neighbours(x: torch.Tensor) -> torch.Tensor:
    """(batch, blocks, sectors, width) to three times the width, wrapping round the circle."""
    padded = torch.cat([x[:, :, -1:], x, x[:, :, :1]], 2)
    return torch.cat([padded[:, :, :-2], x, padded[:, :, 2:]], -1)


class Stage(nn.Module):
    """Looks at the neighbouring sectors, at the whole circle, and then at the past."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.nearby = nn.Linear(3 * width, width)
        self.overall = nn.Linear(2 * width, width, bias=False)
        self.memory = Memory(width)
        self.merge = nn.Linear(width, width)

    def forward(self, x: torch.Tensor, state: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        overall = torch.cat([x.mean(2, keepdim=True), x.amax(2, keepdim=True)], -1)
        seen = torch.relu(self.nearby(_with_neighbours(x)) + self.overall(overall))
        memory, state = self.memory(seen, state)
        return x + self.merge(seen) + memory, state


class Locator(Model):
    kind = "locator"

    def __init__(self, width: int = 48, depth: int = 4) -> None:
        super().__init__()
        self.settings = {"width": width, "depth": depth}
        self.embed = nn.Linear(FEATURES, width)
        self.context = nn.Linear(CONTEXT, width, bias=False)
        self.stages = nn.ModuleList(Stage(width) for _ in range(depth))
        self.decide = nn.Linear(width, width)
        self.head = nn.Linear(width, OUTPUTS)

    def example_inputs(self) -> dict[str, torch.Tensor]:
        return {
            "votes": torch.zeros(1, 1, FEATURES, SECTORS),
            "context": torch.zeros(1, 1, 1, CONTEXT),
            "state": torch.zeros(1, len(self.stages), SECTORS, self.settings["width"]),
        }

    def forward(
        self, votes: torch.Tensor, context: torch.Tensor, state: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Returns (batch, blocks, SECTORS, OUTPUTS) and the next state."""
        x = torch.relu(self.embed(votes.transpose(2, 3)) + self.context(context))
        states = []
        for index, stage in enumerate(self.stages):
            x, memory = stage(x, state[:, index])
            states.append(memory)
        return self.head(torch.relu(self.decide(x))), torch.stack(states, 1)
