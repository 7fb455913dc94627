"""Every watch on one robot, and what they have found between them. The monitor and the agent both run it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.base_diagnosis import BaseDiagnosis
from twindeck.twin.diagnosis.camera import CameraWatch
from twindeck.twin.diagnosis.fallback import FallbackWatch
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.diagnosis.limb_watch import LimbWatch
from twindeck.twin.diagnosis.stream import StreamWatch
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.fidelity.parking import arms_of
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.physics.limbs import limbs_of
from twindeck.twin.physics.model import Model


class Diagnosis:
    """With ``no_twin``, ``watch_motion`` is told to expect the commands, which even a healthy limb trails."""

    def __init__(self, model: Model, *, no_twin: bool = False) -> None:
        arm = model.arm
        self.limbs = [LimbWatch(model, limb, model.following_lag_of(limb) if no_twin else 0) for limb in limbs_of(arm)]
        self.fallbacks = [FallbackWatch(model, each) for each in self.limbs] if arms_of(arm) and not no_twin else []
        self.base = BaseDiagnosis(model) if arm.floating and not no_twin else None
        self.camera = CameraWatch(model)
        self.stream = StreamWatch(arm)
        self.drift = np.full(len(arm.joints), np.nan)
        """The share by which each joint's friction has crept from the calibration. A gripper's is not known."""
        self.drift[arm.moving] = 0
        self._late: Finding | None = None
        self._now = -math.inf

    @property
    def pressing(self) -> bool:
        return any(limb.pressing for limb in self.limbs)

    @property
    def lag(self) -> float:
        """The latest limb's, in seconds."""
        lags = [*(limb.lag.lag for limb in self.limbs if limb.lag), *(each.positions.lag for each in self.fallbacks)]
        if self.base is not None:
            lags.append(self.base.balance.lag)
        return max((lag for lag in lags if not math.isnan(lag)), default=math.nan)

    def note(
        self, message: Percept | EpisodeStarted | EpisodeEnded, place: Callable[[float], float] = lambda time: time
    ) -> None:
        """``place`` puts one of the robot's times on the timeline."""
        now = place(message.time)
        if isinstance(message, Percept):
            self.camera.see(now, place(message.captured), message)
        elif isinstance(message, EpisodeStarted):
            self.camera.begin_episode(now)
        else:
            self.camera.end_episode(now, struck=message.criteria.get("no_strike") is False)

    def begin(self, run: BlockRun) -> None:
        """Each of its blocks then goes to ``watch_efforts``, unless others watch the torques, and ``watch_motion``."""
        self._unread = self.stream.unread_joints(run)
        for limb in self.limbs:
            limb.begin(run)

    def watch_efforts(
        self, now: float, residuals: Sequence[Residual | None], supports: Sequence[Floats | None]
    ) -> None:
        """Both have an entry for each limb."""
        self.stream.measured(now, next(self._unread))
        for each, residual, own in zip(self.limbs, residuals, supports, strict=True):
            if each.torque is not None and residual is not None:
                each.torque.update(residual, supports=own)
                self.drift[each.limb.joints] = each.torque.drift

    def watch_motion(
        self,
        now: float,
        position: Floats,
        command: Floats,
        tools: Sequence[tuple[Floats, Floats]],
        expected: Floats | None,
    ) -> None:
        """With the state at a block's end. ``expected`` is where the joints should be, if that is known."""
        self._now = now
        for limb in self.limbs:
            limb.watch_motion(now, position, command, expected)
        self._late = self._one_lag()
        self.camera.move(now, tools, position, command, [limb.pressing for limb in self.limbs])

    def findings(self) -> list[Finding]:
        """Likelier roots first."""
        found = (
            *self.stream.findings,
            *self._in_encoders(),
            self.camera.silent(self._now),
            *self._in_motion(),
            *(finding for each in self.fallbacks for finding in each.findings),
            self.camera.moved,
            *self._of_the_base(),
        )
        return [each for each in found if each]

    def arm_findings(self) -> list[Finding]:
        """Without those about the stream, the camera and slow wear."""
        return [*self._in_encoders(), *(each for each in self._in_motion() if each.variant != "drift")]

    def _of_the_base(self) -> list[Finding | None]:
        """But for a lag, which it may share with an arm."""
        if self.base is None:
            return []
        return [*(each for each in self.base.causes if each.cause != "latency"), self.base.falls.finding]

    def _in_encoders(self) -> list[Finding]:
        return [each for limb in self.limbs if limb.encoders for each in limb.encoders.findings]

    def _in_motion(self) -> list[Finding]:
        """A lag, and then whatever explains the torques."""
        in_torques = [each for limb in self.limbs for each in limb.in_torques()]
        return [self._late, *in_torques] if self._late else in_torques

    def _one_lag(self) -> Finding | None:
        """Limbs that are late together have one cause. One that is late alone is named."""
        late = {each.limb.name: found for each in self.fallbacks if (found := each.positions.late)}
        late |= {each.limb.name: each.lag.finding for each in self.limbs if each.lag and each.lag.finding}
        if self.base and (own := next((each for each in self.base.causes if each.cause == "latency"), None)):
            late = {"": own} | late
        if not late:
            return None
        name, finding = next(iter(late.items()))
        first = self._late or finding
        return replace(finding, source=first.source, onset=first.onset, group=name if len(late) == 1 else "")
