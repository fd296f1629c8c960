"""Multi-head attention from plain linear layers, which both formats can quantize."""

import torch
from torch import nn


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, head_width: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value = (nn.Linear(width, heads * head_width) for _ in range(3))
        self.out = nn.Linear(heads * head_width, width)

    def forward(
        self, x: torch.Tensor, seen: torch.Tensor, bias: torch.Tensor | None = None
    ) -> torch.Tensor:
        """(batch, steps, width) looks at (batch, others, width). `bias` is added to the logits."""
        parts = self.query(x), self.key(seen), self.value(seen)
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        # Written out: on a CPU, PyTorch's fused kernel trains these sizes five times slower.
        logits = query * query.shape[-1] ** -0.5 @ key.mT
        mixed = (logits if bias is None else logits + bias.to(logits.dtype)).softmax(-1) @ value
        return self.out(mixed.transpose(1, 2).flatten(2))


def barring(hidden: torch.Tensor) -> torch.Tensor:
    """The `bias` that keeps attention from the places flagged."""
    return hidden.float() * -1e4
