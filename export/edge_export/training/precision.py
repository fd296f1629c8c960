"""bfloat16 for the heavy layers, on hardware that has it: elsewhere it is emulated, and slow."""

import numpy as np
import torch


def half_precision(device: torch.device) -> torch.autocast:
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def halved(values: np.ndarray) -> np.ndarray:
    """As float16, for a pool of examples. PyTorch converts several times faster than numpy."""
    return torch.from_numpy(values).half().numpy()
