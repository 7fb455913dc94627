"""The collision detector on the robot's own computer, which needs no console."""

import math

import numpy as np

from twindeck.comms.messages import Sample, Temperatures
from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import Blocks
from twindeck.twin.fidelity.residual import Residuals
from twindeck.twin.fidelity.torque_watch import TorqueWatch
from twindeck.twin.physics.model import Model

_GRAVITY = 9.81


class CollisionDetector:
    """A contact that is there when someone starts to drive may stay, so that they can back out. It may not grow."""

    def __init__(self, model: Model, watch: TorqueWatch) -> None:
        arm, self._safety, self._task, self._watch = model.arm, model.cell.safety, model.cell.task, watch
        self._blocks = Blocks.of(arm)
        self._residuals, self._tolerated, self._carried = Residuals(model), 0.0, 0.0
        self.force = 0.0

    @classmethod
    def of(cls, model: Model) -> "CollisionDetector | None":
        """None until a calibration has learned the robot's healthy torques."""
        watch = TorqueWatch.for_model(model)
        return None if watch is None else cls(model, watch)

    @property
    def way_out(self) -> Floats:
        return self._watch.way_out

    @property
    def watch(self) -> TorqueWatch:
        return self._watch

    def warm(self, temperatures: Temperatures) -> None:
        self._residuals.temperature = np.array(temperatures.values, float)

    def feel(self, sample: Sample, mode: str) -> str:
        """Why the arm must hold, if it must."""
        if not self._blocks.add(sample.time, sample) or not (residual := self._residuals.of(*self._blocks.take())[0]):
            return ""
        watch, safety = self._watch, self._safety
        low = self._task is not None and residual.tool[2] < self._task.clear_height
        watch.update(residual, at_work=bool(low) and mode == "policy")
        self.force, driving = math.hypot(*watch.contact), mode in ("policy", "teleop")
        load = max((each.size for each in watch.explanations if each.kind == "payload"), default=0.0)
        if not driving:
            self._tolerated, self._carried = self.force, load
            return ""
        self._tolerated, self._carried = min(self._tolerated, self.force), min(self._carried, load)
        touched = any(each.kind == "collision" for each in watch.explanations)
        if touched and self.force >= self._tolerated + safety.contact_force:
            return f"collision of about {self.force:.0f} N"
        # Pressing down on the tool looks like a payload, so only so much of one is believed.
        if load > self._carried + safety.unexpected_load:
            return f"a load of about {load:.1f} kg, or a downward push of {_GRAVITY * load:.0f} N"
        return ""
