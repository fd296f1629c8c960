"""A sound card as an endless stream that outlasts unplugging, stalls and overruns.

One thread owns the device and only fills the ring buffer. A position in the ring is a position in
time: whatever is lost leaves a gap of the same length.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import closing
from itertools import cycle
from queue import Empty, SimpleQueue

import numpy as np

from spatial_edge.arrays.spec import ArraySpec
from spatial_edge.capture.alsa import Device, Overrun
from spatial_edge.capture.ring import RingBuffer
from spatial_edge.capture.stream import CaptureFault, Stream
from spatial_edge.frontend.stft import BLOCK, BLOCK_SECONDS, RATE

BACKLOG = 32 * BLOCK  # 2 s, of which half may gather; a reader further behind jumps to the present
RETRY_BLOCKS = 6  # between attempts to open, 0.4 s
STALL_SECONDS = 1.0
STUCK_WAITS = 12  # 1.5 s
# Seconds after its block at which each nap ends. Some end early, so that the card sets the time.
NAP_ENDS = (-0.002, *[0.002] * 7)
STAMPS = 64  # reads over which the card's clock is compared with the system's


class LiveCapture(Stream):
    """Unless `patient`, a device that can never work is refused at once and not waited for."""

    def __init__(self, spec: ArraySpec, device: str | None, patient: bool = False) -> None:
        super().__init__()
        self._spec, self._name = spec, device
        self._ring = RingBuffer(BACKLOG, (len(spec.geometry) + 1,))
        self._lock = threading.Lock()
        self._news: SimpleQueue[None] = SimpleQueue()
        self._origins = deque([time.monotonic()], STAMPS)
        self.opened = ""  # what the device delivers, in words
        self._flowing = False
        self._stopping = False
        self._plays_silence = False
        self._crash: Exception | None = None
        self._device = self._open()
        if self.fault and self.fault.state == "unusable" and not patient:
            raise self.fault

    @property
    def origin(self) -> float:
        # A read can be late but never early, so the earliest estimate is the best.
        with self._lock:
            return min(self._origins)

    def blocks(self) -> Generator[np.ndarray | int, None, None]:
        thread = threading.Thread(target=self._capture, name="capture", daemon=True)
        thread.start()
        try:
            position = waits = 0
            while not self._crash:
                block = self._take(position)
                if isinstance(block, int) and not block:
                    patience = 1 if waits else self.patience()
                    self.pace.allow(position, patience)
                    try:
                        self._news.get(timeout=(patience + 1) * BLOCK_SECONDS)
                        waits, self.stuck = 0, False
                        continue
                    except Empty:
                        waits += 1
                    if waits > STUCK_WAITS:  # the thread hangs inside the driver
                        self.fault, self._flowing, self.stuck = self._stall(), False, True
                        self._mark_gap()
                position += block if isinstance(block, int) else BLOCK
                yield block
            raise self._crash
        finally:
            self._stopping = True
            thread.join(1.0)

    def _take(self, position: int) -> np.ndarray | int:
        ring = self._ring
        with self._lock:
            if position >= ring.oldest:
                ready = ring.written >= position + BLOCK
                return ring.read(position, position + BLOCK) if ready else 0
            if ring.written - ring.oldest < ring.capacity:
                return _whole_blocks(ring.oldest + BLOCK - 1) - position
            behind = _whole_blocks(ring.written) - position
        self.dropped += behind
        return behind

    def _open(self) -> Device | None:
        try:
            device = Device(self._spec, self._name, self._plays_silence)
        except CaptureFault as fault:
            self.fault = fault
            return None
        self.opened = (
            f"{device.name}, {device.channels} channels, {device.rate} Hz, {device.format}"
        )
        return device

    def _capture(self) -> None:
        try:
            while not self._stopping:
                if self._device:
                    with closing(self._device):
                        self._read_until_fault(self._device)
                for _ in range(RETRY_BLOCKS):
                    if self._stopping:
                        return
                    self._mark_gap()
                    self._announce()
                    time.sleep(BLOCK_SECONDS)
                self._device = self._open()
        except Exception as error:  # passed to the reader, or the daemon would sit there deaf
            self._crash = error

    def _read_until_fault(self, device: Device) -> None:
        heard = time.monotonic()
        overrun_at, nap_ends = None, cycle(NAP_ENDS)
        while not self._stopping:
            try:
                for samples in device.read(2 * BLOCK_SECONDS):
                    heard = time.monotonic()
                    if not self._flowing:
                        resumed = self._resume(heard - len(samples) / RATE)
                        self.dropped += 0 if overrun_at is None else resumed - overrun_at
                        overrun_at = None
                    self._write(samples, heard)
                    if self._stopping:
                        return
                if device.realigner and self._flowing:
                    self.warning = device.realigner.warning
                if time.monotonic() - heard > STALL_SECONDS and not device.has_news():
                    raise self._stall()
            except Overrun:
                self.overruns += 1
                overrun_at = self._ring.written if overrun_at is None else overrun_at
                self._flowing, heard = False, time.monotonic()
            except CaptureFault as fault:
                self._flowing = False
                # Only a board that has shown the need gets it, since it takes the card's output.
                if self._spec.needs_playback and not self._plays_silence:
                    self._plays_silence = fault.state == "stalled"
                    if self._plays_silence:
                        return
                self.fault = fault
                return
            if self.fault:
                self._mark_gap()
                self._announce()
            elif self._flowing and not self._ring.written % BLOCK:
                due = self.origin + self.pace.next_look / RATE
                self.pace.nap(due + next(nap_ends) - time.monotonic())

    def _stall(self) -> CaptureFault:
        return CaptureFault(
            "stalled",
            f"{self._spec.name} is open but delivers nothing. If this goes on, unplug it and plug "
            "it in again, and check its power.",
        )

    def _write(self, samples: np.ndarray, now: float) -> None:
        with self._lock:
            self._ring.write(samples)
            self._origins.append(now - self._ring.written / RATE)
        if self.pace.is_due(samples, self._ring.written):
            self._announce()

    def _resume(self, began: float) -> int:
        """Places audio that `began` at this time on the nearest block boundary."""
        position = round((began - self.origin) / BLOCK_SECONDS) * BLOCK
        with self._lock:
            ring = self._ring
            ring.skip(max(position, _whole_blocks(ring.written + BLOCK - 1)) - ring.written)
            self._origins.clear()
            self._origins.append(began - ring.written / RATE)
        self._flowing, self.fault = True, None
        return ring.written

    def _mark_gap(self) -> None:
        """Moves the stream on, a little short of the present, where audio may yet arrive."""
        position = _whole_blocks(int((time.monotonic() - self.origin) * RATE)) - 2 * BLOCK
        with self._lock:
            if position > self._ring.written:
                self._ring.skip(position - self._ring.written)

    def _announce(self) -> None:
        if self._news.empty():
            self._news.put(None)


def _whole_blocks(samples: int) -> int:
    return samples - samples % BLOCK
