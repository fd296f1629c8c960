"""What every exportable network has in common."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn


class Model(nn.Module):
    """`forward` takes batches and returns a tuple; `settings` are the constructor's arguments."""

    kind: ClassVar[str]
    settings: dict[str, Any]
    exportable: bool = True

    def example_inputs(self) -> dict[str, torch.Tensor]:
        """The named inputs of one call on the device. State, if there is any, comes last."""
        raise NotImplementedError


class EagerNetwork:
    """A PyTorch model behind the device's `Network` interface, as the reference for exports."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.input_shapes = [tuple(value.shape) for value in model.example_inputs().values()]

    def __call__(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        device = next(self.model.parameters()).device
        with torch.inference_mode():
            outputs = self.model(*(torch.as_tensor(value, device=device) for value in inputs))
        return [output.cpu().numpy() for output in outputs]
