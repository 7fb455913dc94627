"""The collision detector on the robot's own computer, which needs no console."""

import math
from collections.abc import Iterable, Iterator, Sequence

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import Percept, Sample, Temperatures
from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.fidelity.blocks import BlockRun, Blocks
from twindeck.twin.fidelity.declared_contacts import DeclaredContacts
from twindeck.twin.fidelity.residual import LimbResiduals, Residual
from twindeck.twin.fidelity.rest_watch import RestWatch
from twindeck.twin.fidelity.torque_watch import TorqueWatch
from twindeck.twin.physics.limbs import limbs_of
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Safety

_GRAVITY = 9.81


class _LimbDetector:
    """A contact that is there when someone starts to drive may stay, so that they can back out. It may not grow."""

    def __init__(self, joints: Indices, watch: TorqueWatch | RestWatch, safety: Safety) -> None:
        self.joints = joints
        self.watch = watch
        self._safety = safety
        self._tolerated = self._carried = 0.0
        self.force = 0.0

    def judge(self, residual: Residual, supports: Floats | None, mode: str) -> Event | None:
        watch, safety = self.watch, self._safety
        watch.update(residual, supports=supports if mode == "policy" else None)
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


class CollisionDetector:
    """``watches`` has one for each limb, or None. ``force``, ``joints`` and ``way_out`` are of the last to be hit."""

    def __init__(self, model: Model, watches: Sequence[TorqueWatch | RestWatch | None]) -> None:
        self.watches = watches
        self._limbs = {
            index: _LimbDetector(limb.joints, watch, model.cell.safety)
            for index, (limb, watch) in enumerate(zip(limbs_of(model.arm), watches, strict=True))
            if watch is not None
        }
        self._hit = next(iter(self._limbs.values()))
        self._blocks = Blocks.of(model.arm)
        self._residuals = LimbResiduals(model)
        self._contacts = DeclaredContacts(model)

    @classmethod
    def of(cls, model: Model) -> "CollisionDetector | None":
        """None until a calibration has learned the robot's healthy torques."""
        watches = [TorqueWatch.for_model(model, limb) for limb in limbs_of(model.arm)]
        return cls(model, watches) if any(watches) else None

    @property
    def force(self) -> float:
        return self._hit.force

    @property
    def joints(self) -> Indices:
        return self._hit.joints

    @property
    def way_out(self) -> Floats:
        return self._hit.watch.way_out

    def restart(self) -> None:
        """The samples from here on do not continue those before."""
        self._blocks.restart()

    def warm(self, temperatures: Temperatures) -> None:
        self._residuals.warm(temperatures)

    def see(self, percept: Percept) -> None:
        self._contacts.see(percept.time, percept)

    def feel(self, sample: Sample, mode: str) -> Event | None:
        """Why the robot must hold, if it must."""
        if not self._blocks.add(sample.time, sample):
            return None
        events = [event for _, event in self._objections(self._blocks.take()[0], mode)]
        return events[-1] if events else None

    def first_objection(self, run: BlockRun, percepts: Iterable[Percept]) -> tuple[float, Event] | None:
        """When ``feel`` would first have held a policy, and why. A whole run at once takes much less time."""
        for percept in percepts:
            self.see(percept)
        return next(self._objections(run, "policy"), None)

    def _objections(self, run: BlockRun, mode: str) -> Iterator[tuple[float, Event]]:
        for end, residuals in zip(run.ends.tolist(), self._residuals.of(run), strict=True):
            time = run.time.item(end)
            supports = self._contacts.supports(time, run.position[end], residuals)
            for index, limb in self._limbs.items():
                if (residual := residuals[index]) and (event := limb.judge(residual, supports[index], mode)):
                    self._hit = limb
                    yield time, event
