"""The processes that train one network together under torchrun. One may be alone."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

T = TypeVar("T")


def own_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


@contextmanager
def joined() -> Iterator[None]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or distributed.is_initialized():
        yield
        return
    if (device := own_device()).type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def leads() -> bool:
    """Only the first process reads and writes the run's folder, validates, and prints."""
    return int(os.environ.get("RANK", 0)) == 0


def leaders(value: T) -> T:
    """The first process's `value`, in every process."""
    values = [value]
    if size() > 1:
        distributed.broadcast_object_list(values)
    return values[0]


class _Objective(nn.Module):
    def __init__(self, model: nn.Module, loss: Callable[[], torch.Tensor]) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self) -> torch.Tensor:
        return self.loss()


def shared(model: nn.Module, loss: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
    """`loss`, with its gradients averaged over the team. Every model must start out alike."""
    if size() == 1:
        return loss
    return DistributedDataParallel(
        _Objective(model, loss),
        init_sync=False,
        forward_sync_buffers=False,
        find_unused_parameters=True,
    )
