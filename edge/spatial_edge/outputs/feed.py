"""What the audio socket and the live page share: listeners, each with a target of their own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from spatial_edge.errors import UserError
from spatial_edge.outputs.base import Control, Output
from spatial_edge.outputs.fanout import Fanout
from spatial_edge.render.follow import Target, parse_target
from spatial_edge.render.refine import Refiner
from spatial_edge.results import Message, Step

BEAM = "beam:"  # begins the id under which the pipeline steers for one listener
_beams = count(1)


class Listener:
    """Follows `text`, or the node's setting if that is empty. Steers a beam until it is closed."""

    def __init__(self, control: Control, text: str, direct: bool = False) -> None:
        self._control, self._text = control, text
        self._refine = Refiner(direct)
        self._beam = f"{BEAM}{next(_beams)}"
        self._wish: str | None = None
        self._target = self._parse(text or control.settings.follow)
        control.catch_up()  # or the first audio would be late, and a player would stay so

    def hear(self, step: Step) -> tuple[Target, Step]:
        """The step with the audio of every event, and of a bearing under the id `str(target)`."""
        if (wish := self._text or self._control.settings.follow) != self._wish:
            self._wish, self._target = wish, self._target if self._text else self._parse(wish)
            if self._target.kind == "bearing":
                self._control.steer(self._beam, self._target.azimuth, self._target.elevation)
            else:
                self.close()
        audio = []
        for piece in step.audio:
            if not piece.id.startswith(BEAM):
                audio.append(piece)
            elif piece.id == self._beam and self._target.kind == "bearing":
                audio.append(replace(piece, id=str(self._target)))
        step = Step(
            step.time, step.level_dbfs, step.sources, step.events, (*audio,), heard=step.heard
        )
        return self._target, self._refine(step, self._target.steered_id)

    def close(self) -> None:
        self._control.release(self._beam)

    def _parse(self, text: str) -> Target:
        try:
            target = parse_target(text, self._control.settings.zones, self._control.labels)
        except UserError:
            if self._text:
                raise
            return Target("talker")  # its zone or label has gone this very moment
        if target.kind in ("bearing", "zone") and self._control.array.shape == "point":
            if not self._text:
                return Target("all")  # a setting must not end a stream that is running
            raise UserError("one mic has no direction. Follow a label, the talker or all.")
        return target


class Feed(Output):
    def __init__(self, control: Control) -> None:
        self.control = control
        self.steps: Fanout[Step] = Fanout()

    @property
    def is_listened_to(self) -> bool:
        return bool(self.steps.sinks)

    def on_step(self, step: Step, messages: Sequence[Message]) -> None:
        self.steps.put(step)

    def close(self) -> None:
        self.steps.close()
