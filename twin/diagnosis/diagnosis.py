"""Every watch on one robot, and what they have found between them."""

import math
from collections.abc import Iterator

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.camera import CameraWatch
from twindeck.twin.diagnosis.encoders import EncoderWatch
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.diagnosis.lag import LagWatch
from twindeck.twin.diagnosis.stream import StreamWatch
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.fidelity.drift import FURTHEST
from twindeck.twin.fidelity.physical import Agreement
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.task import SuccessRecord
from twindeck.twin.fidelity.torque_watch import TorqueWatch
from twindeck.twin.physics.model import Model


class Diagnosis:
    """A watch exists only where the calibration has learned what is normal for it."""

    def __init__(self, model: Model) -> None:
        healthy, self._task, arm = model.healthy, model.cell.task, model.arm
        self._joints, self._chain = arm.joints[: arm.chain], arm.chain
        self.torque = TorqueWatch.for_model(model)
        self.lag = LagWatch(healthy.lag) if healthy.lag else None
        self._encoders = EncoderWatch(self._joints, healthy.encoder_jump) if healthy.encoder_jump else None
        self.camera, self.stream = CameraWatch(arm, healthy.part_shift), StreamWatch(self._joints)
        self._worn: Finding | None = None
        self._now = -math.inf

    @property
    def drift(self) -> Floats:
        return self.torque.drift.shares if self.torque else np.zeros(self._chain)

    @property
    def pressing(self) -> bool:
        return self.torque is not None and self.torque.pressing

    def begin(self, run: BlockRun) -> None:
        """Each of its blocks is then given to ``update``."""
        self._numb = iter(self.stream.numb_joints(run))
        self._clues = iter(self._encoders.clues(run) if self._encoders else ())

    def update(self, residual: Residual | None, seen: Agreement, *, by_policy: bool, alarmed: bool) -> None:
        self._now, chain = seen.time, self._chain
        self.stream.measured(seen.time, next(self._numb))
        if self._encoders is not None:
            self._encoders.update(next(self._clues))
        if self.torque is not None and residual is not None:
            at_work = by_policy and self._task is not None and seen.tool[2] < self._task.clear_height
            self.torque.update(residual, frozen=alarmed, at_work=bool(at_work))
            self._watch_drift()
        if self.lag is not None:
            self.lag.update(seen.time, seen.position[:chain], seen.twin[0][-1, :chain] if seen.twin else None)
        self.camera.move(seen.time, seen.tool, seen.tool_rotation, seen.position, seen.command, self.pressing)

    def findings(self) -> list[Finding]:
        """Likelier roots first."""
        others = self.camera.silent(self._now), self.lag and self.lag.finding
        found = [*self.stream.findings, *(self._encoders.findings if self._encoders else ()), *others]
        return [each for each in (*found, *self._in_torques(), self._worn, self.camera.moved) if each]

    def _in_torques(self) -> Iterator[Finding]:
        for each in self.torque.explanations if self.torque else ():
            at_tool = each.kind == "collision" and each.place == self._chain - 1
            joint = None if at_tool or each.place < 0 else self._joints[each.place]
            # Friction is told as a factor, as an engineer would put it: twice the usual is 2.
            yield Finding("torque", each.onset, each.kind, joint, each.size + (each.kind == "friction"), each.rival)

    def _watch_drift(self) -> None:
        shares = self.drift.tolist()
        joint = shares.index(share := max(shares, key=abs))
        if abs(share) < FURTHEST * (0.7 if self._worn else 0.85):
            self._worn = None
        else:
            onset = self._worn.onset if self._worn else self._now
            self._worn = Finding("drift", onset, "friction", self._joints[joint], 1 + share, variant="drift")


def policy_regression(name: str, records: dict[str, SuccessRecord], limit: float, onset: float) -> Finding | None:
    """For a policy whose task layer is in alarm: it fails in the twin too, or another version did well here."""
    record = records[name]
    twin_failures = sum(not each.success for each in record.twin)
    in_twin = twin_failures >= 2 and twin_failures > (1 - limit) * len(record.twin)
    if not record.robot or not (in_twin or _follows_a_good_policy(name, records, limit)):
        return None
    rate, variant = 100 * record.metrics()["success_rate"], "in twin" if in_twin else ""
    return Finding("policy", onset, "policy_regression", None, rate, None if in_twin else "part_moved", variant, name)


def policy_strays(name: str, records: dict[str, SuccessRecord], limit: float, onset: float) -> Finding | None:
    """For a policy whose behavioural layer is in alarm on an arm that is sound: it began with this version."""
    if not _follows_a_good_policy(name, records, limit):
        return None
    return Finding("policy", onset, "policy_regression", variant="strays", subject=name)


def _follows_a_good_policy(name: str, records: dict[str, SuccessRecord], limit: float) -> bool:
    others = [each.robot for key, each in records.items() if key != name and each.robot]
    new = records[name].total <= len(records[name].robot)
    return new and any(sum(episode.success for episode in each) >= limit * len(each) for each in others)
