"""The training loop that every network shares: bounded by time, and resumable after a kill."""

import ctypes
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from edge_export.models.base import Model
from edge_export.models.checkpoint import read_tensors, save_checkpoint, write_tensors
from edge_export.training import team
from edge_export.training.optimizer import Optimizer
from spatial_edge.errors import UserError

WARM_UP_STEPS = 40
COOLING_SHARE = 0.6  # the rate falls to nothing over this last share of the time
SAVE_SECONDS = 15.0
VALIDATE_SECONDS = 240.0
MAX_GRADIENT_NORM = 3.0
TRIM_STEPS = 20


class Task(Protocol):
    model: Model
    learning_rate: float
    weight_decay: float

    def loss(self, device: torch.device) -> torch.Tensor:
        """The loss of a new batch."""

    def validate(self, device: torch.device) -> dict[str, float]:
        """Figures on held-out data. The one named `score` picks the checkpoint; higher wins."""


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    best: float = float("-inf")


def _return_free_memory() -> None:
    """Pooled examples pin the gaps that PyTorch's aligned blocks leave in glibc's heap, which then
    cannot be used again. Left alone, that can cost 20 MB a step."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class Run:
    """A task being trained in a folder, which holds its best checkpoint and its latest state."""

    def __init__(self, task: Task, folder: Path) -> None:
        self.task = task
        self.device = team.own_device()
        self.model = task.model.to(self.device)
        self.optimizer = Optimizer(self.model.named_parameters(), task.weight_decay)
        self.checkpoint = folder / f"{self.model.kind}.safetensors"
        self.resume_file = folder / f"{self.model.kind}.resume"
        self.progress = self._begin()
        self.loss = team.shared(self.model, lambda: task.loss(self.device))
        self.curves = None
        if team.leads():
            folder.mkdir(parents=True, exist_ok=True)
            # Hides what a killed run drew after it last saved.
            curves, first_step = folder / "curves" / self.model.kind, self.progress.steps + 1
            self.curves = SummaryWriter(str(curves), purge_step=first_step)

    def _begin(self) -> Progress:
        """Every process starts from the leader's saved state, or else from its new weights."""
        tensors = {name: value.cpu() for name, value in self._tensors().items()}
        header = self._header(Progress())
        if team.leads() and self.resume_file.exists():
            tensors, header = read_tensors(self.resume_file)
        tensors, header = team.leaders((tensors, header))
        for name, value in self._tensors().items():
            if name not in tensors or tensors[name].shape != value.shape:
                raise self._other_run(name)
            value.copy_(tensors[name])
        for name, value in header.get("settings", {}).items():
            if value != self.model.settings.get(name):
                raise self._other_run(f"its {name}")
        return Progress(**header["progress"])

    def _other_run(self, what: str) -> UserError:
        return UserError(
            f"{self.resume_file} is from a run with other labels or options ({what} differs). "
            "Repeat that run's command, or give another --out."
        )

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {**self.model.state_dict(), **self.optimizer.state}

    def _header(self, progress: Progress) -> dict[str, Any]:
        return {"progress": asdict(progress), "settings": self.model.settings}

    def save(self) -> None:
        if self.curves:
            write_tensors(self.resume_file, self._tensors(), self._header(self.progress))
            self.curves.flush()

    def close(self) -> None:
        if self.curves:
            self.curves.close()

    def step(self, budget: float) -> float:
        began = time.monotonic()
        self.model.train()
        loss = self.loss()
        loss.backward()
        if torch.nn.utils.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM).isfinite():
            self.progress.steps += 1
            warmth = min(self.progress.steps / WARM_UP_STEPS, 1.0)
            left = min((1 - self.progress.seconds / budget) / COOLING_SHARE, 1.0)
            self.optimizer.step(self.task.learning_rate * warmth * left, self.progress.steps)
            if self.curves:
                self.curves.add_scalar("loss", loss.item(), self.progress.steps)
        self.model.zero_grad()
        if self.progress.steps % TRIM_STEPS == 0:
            _return_free_memory()
        self.progress.seconds += team.leaders(time.monotonic() - began)
        return loss.item()

    def validate(self) -> None:
        if not self.curves:
            return
        self.model.eval()
        with torch.no_grad():
            figures = self.task.validate(self.device)
        for name, value in figures.items():
            self.curves.add_scalar(f"held/{name}", value, self.progress.steps)
        steps, minutes = self.progress.steps, round(self.progress.seconds / 60, 1)
        shown = "  ".join(f"{name} {value:.3f}" for name, value in figures.items())
        tqdm.write(f"{minutes} min, step {steps}: {shown}")
        sys.stdout.flush()
        if figures["score"] > self.progress.best or not self.checkpoint.exists():
            self.progress.best = figures["score"]
            save_checkpoint(self.model, self.checkpoint, steps=steps, minutes=minutes, **figures)


def _train(run: Run, budget: float) -> None:
    saved = validated = done = run.progress.seconds
    quiet = None if team.leads() else True
    layout = "{l_bar}{bar}| {n:.0f}/{total:.0f} s{postfix}"
    with tqdm(
        desc=run.model.kind, total=budget, initial=done, bar_format=layout, disable=quiet
    ) as bar:
        while run.progress.seconds < budget:
            loss, now = run.step(budget), run.progress.seconds
            bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            bar.update(min(now, budget) - bar.n)
            if now - validated > VALIDATE_SECONDS and now < budget:
                run.validate()
                validated = now
            if now - saved > SAVE_SECONDS:
                run.save()
                saved = now
                if bar.disable and not quiet:  # a log file gets lines in place of the bar
                    state = f"step {run.progress.steps}, loss {loss:.3f}"
                    print(f"{now:.0f}/{budget:.0f} s: {state}", file=sys.stderr)


def fit(task: Task, minutes: float, folder: Path) -> Path:
    """Trains until the folder's run has had `minutes` in all. Returns its best checkpoint."""
    run = Run(task, folder)
    steps, done = run.progress.steps, run.progress.seconds / 60
    say = print if team.leads() else lambda *_, **__: None
    if team.leaders(done >= minutes and run.checkpoint.exists()):
        say(f"This run has had {done:.1f} minutes already. Give more --minutes to go on.")
        run.close()
        return run.checkpoint
    together = f" in {team.size()} processes" if team.size() > 1 else ""
    resuming = f", resuming at step {steps} after {done:.1f} minutes" if steps else ""
    say(f"Training the {run.model.kind} on {run.device}{together}{resuming}.", flush=True)
    try:
        _train(run, minutes * 60)
        run.save()
        run.validate()
    finally:
        run.save()
        run.close()
    return run.checkpoint
