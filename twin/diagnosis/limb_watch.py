"""The watches on one arm or finger. Each exists only where the calibration has learned what is normal for it."""

import math
from collections.abc import Iterator

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.encoders import COARSEST_JUMP, EncoderWatch
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.diagnosis.lag import LagWatch
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.fidelity.torque_watch import TorqueWatch
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.model import Model


class LimbWatch:
    def __init__(self, model: Model, limb: Limb, usual_lag: float) -> None:
        self.limb = limb
        self._names = limb.names(model.arm)
        least_jump = model.learned(limb).encoder_jump
        if least_jump and model.learned(limb).noise is None and max(least_jump) > COARSEST_JUMP:
            least_jump = ()
        self.torque = TorqueWatch.for_model(model, limb)
        self.lag = LagWatch(model.healthy.lag, usual_lag) if model.healthy.lag else None
        self.encoders = EncoderWatch(self._names, limb.joints, least_jump) if least_jump else None

    @property
    def pressing(self) -> bool:
        return self.torque is not None and self.torque.pressing

    def begin(self, run: BlockRun) -> None:
        self._encoder_evidence = iter(self.encoders.evidence(run) if self.encoders else ())
        if self.lag is not None and len(run.time) == 1:
            self.lag.update(run.time.item(0), run.position[0], None)

    def watch_motion(self, now: float, position: Floats, command: Floats, expected: Floats | None) -> None:
        joints = self.limb.joints
        if self.encoders is not None:
            self.encoders.update(next(self._encoder_evidence))
        if self.lag is not None:
            known = expected is not None and not math.isnan(sum((position + command + expected)[joints].tolist()))
            self.lag.update(now, position[joints], expected[joints] if known and expected is not None else None)

    def in_torques(self) -> Iterator[Finding]:
        for each in self.torque.explanations if self.torque else ():
            at_tool = each.kind == "collision" and each.place == len(self._names) - 1
            joint = None if at_tool or each.place is None else self._names[each.place]
            # Friction is told as a factor, as an engineer would put it: twice the usual is 2.
            size = 1 + each.size if each.kind == "friction" else each.size
            group = "" if joint else self.limb.name
            source = f"{'drift' if each.gradual else 'torque'} {self.limb.name}"
            unplaced = each.kind == "collision" and each.place is None
            variant = "somewhere" if unplaced else "drift" if each.gradual else ""
            yield Finding(
                source, each.onset, each.kind, joint, size, each.rival, variant, direction=each.direction, group=group
            )
