"""What each joint of a walker does when nobody drives."""

import numpy as np
from numpy.typing import NDArray

from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import BaseSafety
from twindeck.twin.spec.validation import blamed_on


def safe_states(arm: Arm, safety: BaseSafety) -> NDArray[np.str_]:
    """A gripper holds. A joint that two groups share, such as a waist, balances unless all of them are named."""
    states = np.full(len(arm.joints), "balance")
    states[arm.grippers] = "hold"
    unnamed = (joint for group in arm.groups if group.name not in safety.safe_states for joint in group.joints)
    spared = {*unnamed, *arm.grippers}
    with blamed_on("safety.base.safe_states"):
        for name, state in safety.safe_states.items():
            joints = arm.joints_named([name])
            states[joints if name in arm.joints else [joint for joint in joints if joint not in spared]] = state
    return states
