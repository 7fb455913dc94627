"""The collision detector on the robot's own computer, which needs no console."""

import math

import numpy as np

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import Sample, Temperatures
from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import BlockRun, Blocks
from twindeck.twin.fidelity.residual import Residual, Residuals
from twindeck.twin.fidelity.torque_watch import TorqueWatch
from twindeck.twin.physics.model import Model

_GRAVITY = 9.81


class CollisionDetector:
    """A contact that is there when someone starts to drive may stay, so that they can back out. It may not grow."""

    def __init__(self, model: Model, watch: TorqueWatch) -> None:
        self._safety, self._task = model.cell.safety, model.cell.task
        self._watch = watch
        self._blocks = Blocks.of(model.arm)
        self._residuals = Residuals(model)
        self._tolerated = self._carried = 0.0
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

    def restart(self) -> None:
        """The samples from here on do not continue those before."""
        self._blocks.restart()

    def warm(self, temperatures: Temperatures) -> None:
        self._residuals.temperature = np.array(temperatures.values, float)

    def feel(self, sample: Sample, mode: str) -> Event | None:
        """Why the arm must hold, if it must."""
        if not self._blocks.add(sample.time, sample):
            return None
        if not (residual := self._residuals.of(*self._blocks.take())[0]):
            return None
        return self._judge(residual, mode)

    def first_objection(self, run: BlockRun) -> tuple[float, Event] | None:
        """When ``feel`` would first have held a policy, and why. A whole run at once takes much less time."""
        for residual in filter(None, self._residuals.of(run)):
            if event := self._judge(residual, "policy"):
                return residual.time, event
        return None

    def _judge(self, residual: Residual, mode: str) -> Event | None:
        watch, safety = self._watch, self._safety
        at_work = self._task is not None and self._task.may_press_at(residual.tool.tolist())
        watch.update(residual, at_work=at_work and mode == "policy")
        self.force = math.hypot(*watch.contact)
        load = max((each.size for each in watch.explanations if each.kind == "payload"), default=0.0)
        if mode not in ("policy", "teleop"):
            self._tolerated, self._carried = self.force, load
            return None
        self._tolerated = min(self._tolerated, self.force)
        self._carried = min(self._carried, load)
        touched = any(each.kind == "collision" for each in watch.explanations)
        if touched and self.force >= self._tolerated + safety.contact_force:
            return Code.COLLISION(f"{self.force:.0f}")
        # Pressing down on the tool looks like a payload, so only so much of one is believed.
        if load > self._carried + safety.unexpected_load:
            return Code.UNEXPECTED_LOAD(f"{load:.1f}", f"{_GRAVITY * load:.0f}")
        return None
