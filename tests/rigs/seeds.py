"""Training draws fresh random numbers in each run; a test must not."""

import numpy as np
import torch


def seed_training(monkeypatch):
    fresh = np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed=0: fresh(seed))
    torch.manual_seed(0)
