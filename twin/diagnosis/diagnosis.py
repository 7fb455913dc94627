"""Every watch on one robot, and what they have found between them. The monitor and the agent both run it."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.camera import CameraWatch
from twindeck.twin.diagnosis.encoders import EncoderWatch
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.diagnosis.lag import LagWatch
from twindeck.twin.diagnosis.stream import StreamWatch
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.fidelity.drift import FURTHEST
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.torque_watch import TorqueWatch
from twindeck.twin.physics.model import Model


class Diagnosis:
    """A watch exists only where the calibration has learned what is normal for it.

    ``usual_lag`` is how many seconds a healthy arm is behind the positions that ``watch_motion`` is told to expect.
    """

    def __init__(self, model: Model, usual_lag: float = 0.0) -> None:
        healthy = model.healthy
        self._task = model.cell.task
        arm = model.arm
        self._joints = arm.joints[: arm.chain]
        self._chain = arm.chain
        self.torque = TorqueWatch.for_model(model)
        self.lag = LagWatch(healthy.lag, usual_lag) if healthy.lag else None
        self._encoders = EncoderWatch(self._joints, healthy.encoder_jump) if healthy.encoder_jump else None
        self.camera = CameraWatch(arm, healthy.part_shift)
        self.stream = StreamWatch(self._joints)
        self._worn: Finding | None = None
        self._now = -math.inf

    @property
    def drift(self) -> Floats:
        return self.torque.drift.shares if self.torque else np.zeros(self._chain)

    @property
    def pressing(self) -> bool:
        return self.torque is not None and self.torque.pressing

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
        """Each of its blocks then goes to ``watch_efforts``, unless others update ``torque``, and ``watch_motion``."""
        self._without_effort = self.stream.joints_without_effort(run)
        self._encoder_evidence = iter(self._encoders.evidence(run) if self._encoders else ())

    def watch_efforts(
        self, now: float, residual: Residual | None, tool: Floats, *, by_policy: bool, alarmed: bool
    ) -> None:
        self.stream.measured(now, next(self._without_effort))
        if self.torque is not None and residual is not None:
            at_work = by_policy and self._task is not None and self._task.may_press_at(tool.tolist())
            self.torque.update(residual, frozen=alarmed, at_work=bool(at_work))
            self._watch_drift(now)

    def watch_motion(
        self, now: float, position: Floats, command: Floats, tool: Floats, rotation: Floats, expected: Floats | None
    ) -> None:
        """With the state at a block's end. ``expected`` is where the joints should be, if that is known."""
        self._now = now
        if self._encoders is not None:
            self._encoders.update(next(self._encoder_evidence))
        if self.lag is not None:
            self.lag.update(now, position[: self._chain], None if expected is None else expected[: self._chain])
        self.camera.move(now, tool, rotation, position, command, self.pressing)

    def findings(self) -> list[Finding]:
        """Likelier roots first."""
        found = (
            *self.stream.findings,
            *self._in_encoders(),
            self.camera.silent(self._now),
            *self._in_motion(),
            self._worn,
            self.camera.moved,
        )
        return [each for each in found if each]

    def arm_findings(self) -> list[Finding]:
        """Without those about the stream, the camera and slow wear."""
        return [*self._in_encoders(), *self._in_motion()]

    def _in_encoders(self) -> list[Finding]:
        return self._encoders.findings if self._encoders else []

    def _in_motion(self) -> Iterator[Finding]:
        """A lag, and then whatever explains the torques."""
        if self.lag is not None and self.lag.finding is not None:
            yield self.lag.finding
        if self.torque is None:
            return
        for each in self.torque.explanations:
            at_tool = each.kind == "collision" and each.place == self._chain - 1
            joint = None if at_tool or each.place < 0 else self._joints[each.place]
            # Friction is told as a factor, as an engineer would put it: twice the usual is 2.
            size = 1 + each.size if each.kind == "friction" else each.size
            yield Finding("torque", each.onset, each.kind, joint, size, each.rival, direction=each.direction)

    def _watch_drift(self, now: float) -> None:
        shares = self.drift.tolist()
        share = max(shares, key=abs)
        joint = shares.index(share)
        if abs(share) < FURTHEST * (0.7 if self._worn else 0.85):
            self._worn = None
        else:
            onset = self._worn.onset if self._worn else now
            self._worn = Finding("drift", onset, "friction", self._joints[joint], 1 + share, variant="drift")
