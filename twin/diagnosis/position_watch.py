"""The diagnosis of a limb whose torques are not watched, from its positions and commands alone."""

import math
from collections.abc import Iterator

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.dead_time import DeadTime
from twindeck.twin.diagnosis.finding import Cause, Finding
from twindeck.twin.diagnosis.grasps import GraspWatch
from twindeck.twin.diagnosis.sag import Sag
from twindeck.twin.diagnosis.stalls import StallWatch
from twindeck.twin.fidelity.tracking import LAGS, Deviation, Posture, Tracking, units_of
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.model import Model

_SETTLING_SECONDS = 1.0
_RESTING_GROWTH = 3.0


class PositionWatch:
    """A delay and a load are allowed for once they are found, so that a second fault still shows."""

    def __init__(self, model: Model, limb: Limb, length: float) -> None:
        arm = model.arm
        self._limb = limb
        self._source = f"following {limb.name}"
        self._names = limb.names(arm)
        self._slides = arm.slides[limb.joints]
        self._tracking = Tracking(model, limb, length)
        self._dead_time = DeadTime(len(limb.joints), calibrated=self._tracking.calibrated)
        self._sag = Sag()
        self._weighs = self._tracking.calibrated and arm.has_masses
        self._stalls = StallWatch(units_of(model, limb))
        # A task's own criteria judge its grasps.
        grippers = () if model.cell.task and model.cell.task.objects else arm.groups[limb.group].grippers
        self.grippers = [GraspWatch(model, joint, length) for joint in grippers]
        self._onsets: dict[Cause, float] = {}
        self.seen: Deviation | None = None
        self.growth = 1.0
        """How many times further than in the calibration a healthy limb may now stray from its twin."""

    @property
    def lag(self) -> float:
        """Seconds beyond the calibrated delay."""
        return LAGS.item(self._dead_time.lag) if self.seen and self._tracking.calibrated else math.nan

    @property
    def late(self) -> Finding | None:
        lag = self._dead_time.lag
        return self._finding("latency", 1000 * LAGS.item(lag)) if lag else None

    @property
    def findings(self) -> Iterator[Finding]:
        """But for ``late``."""
        if stall := self._stalls.stall:
            cause: Cause = "slack" if stall.slack else "blocked"
            unit = "m" if self._slides[stall.joint] else ""
            yield Finding(self._source, stall.onset, cause, self._names[stall.joint], stall.size, unit=unit)
        if self._sag.mass:
            yield self._finding("payload", round(self._sag.mass, 3))
        for gripper in self.grippers:
            yield from gripper.findings

    def update(self, posture: Posture, position: Floats, command: Floats, tool: Floats) -> None:
        """The last three are at the block's end, and the first two of those are of all the robot's joints."""
        dead_time = self._dead_time
        self.seen = seen = self._tracking.follow(posture, dead_time.lag, self._sag.mass, creeps=not self._sag.in_doubt)
        dead_time.update(seen)
        has_fallen = self._stalls.stall is not None and self._stalls.stall.fallen
        weighs = self._weighs and not (dead_time.in_doubt or has_fallen)
        if weighs:
            self._sag.update(seen)
        self._stalls.update(
            seen, in_doubt=dead_time.in_doubt or (weighs and self._sag.in_doubt), may_clear=not dead_time.is_suspected
        )
        self._date("latency", dead_time.onset if dead_time.lag else None)
        self._date("payload", self._sag.onset if self._sag.mass else None)
        lag = LAGS.item(-1 if dead_time.in_doubt or self._stalls.all_wait else dead_time.lag)
        for each in self.grippers:
            each.update(posture.time, position.item(each.joint), command.item(each.joint), tool, lag)
        faded = self.growth * math.exp(-posture.span / _SETTLING_SECONDS)
        self.growth = max(faded, seen.haste, _RESTING_GROWTH if seen.resting else 1.0)

    def pause(self) -> None:
        """For a block that is not watched. What has been found stands until it is seen to be over."""
        if self.seen is not None:
            self.seen = None
            self.growth = 1.0
            self._tracking.restart()
            self._stalls.restart()
            for each in self.grippers:
                each.restart()

    def dismiss(self) -> None:
        """The torques are watched again, and have the say."""
        self.pause()
        self._stalls.stall = None
        self._dead_time.forget()
        self._sag.mass = 0.0
        self._onsets.clear()

    def _date(self, cause: Cause, onset: float | None) -> None:
        """A joint that seemed blocked a moment ago was the first sign of this, and its alarm takes the new cause."""
        stall = self._stalls.stall
        if onset is None:
            self._onsets.pop(cause, None)
        elif cause not in self._onsets:
            self._onsets[cause] = onset
            if stall is not None and not stall.fallen:
                self._onsets[cause] = stall.onset
                self._stalls.stall = None
            self._stalls.restart()

    def _finding(self, cause: Cause, estimate: float) -> Finding:
        return Finding(self._source, self._onsets[cause], cause, estimate=estimate, group=self._limb.name)
