"""Joint targets from a server, whose units nothing but the cell file vouches for."""

from collections.abc import Sequence

from twindeck.comms.events import Code
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.action_layout import ActionPart

_LEAST_OVERSHOOT = 1.0  # rad or m; a policy may well say -1 and 1 for a gripper that is shut and open


def check_targets(parts: Sequence[ActionPart], action: Floats, arm: Arm, measured: Floats, furthest: float) -> None:
    """Targets are cut to the joints' limits, which would hide those that are in another unit."""
    for part in parts:
        if part.action.type != "position":
            continue
        for joint, target in zip(part.joints, part.values(action).tolist(), strict=True):
            low, high = arm.low.item(joint), arm.high.item(joint)
            if joint not in arm.grippers:
                if abs(target - measured.item(joint)) > furthest:
                    raise DrivingFault(Code.POLICY_TARGET_FAR())
            elif max(low - target, target - high) > max(high - low, _LEAST_OVERSHOOT):
                raise DrivingFault(Code.POLICY_TARGET_OUT_OF_RANGE(arm.joints[joint]))
