"""The joint groups as serial chains that share no joint, each of which is calibrated and diagnosed by itself."""

from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Indices
from twindeck.twin.physics.arm import Arm


@dataclass(frozen=True, eq=False)
class Limb:
    name: str  # its group's, or empty where the robot has only one
    group: int  # its place in ``Arm.groups``
    joints: Indices  # places in ``Arm.joints``, base outwards

    def names(self, arm: Arm) -> tuple[str, ...]:
        return tuple(arm.joints[joint] for joint in self.joints)


def limbs_of(arm: Arm) -> tuple[Limb, ...]:
    """A joint that several groups have, such as a torso's, belongs to the first of them.

    Wheels are no limb, unless the robot has nothing else.
    """
    taken: set[int] = set()
    owned: dict[int, Indices] = {}
    for index, group in enumerate(arm.groups):
        own = [joint for joint in group.joints if joint not in taken]
        if own and not (group.rolls and owned):
            owned[index] = np.array(own)
        taken.update(own)
    return tuple(Limb(arm.groups[index].name if len(owned) > 1 else "", index, own) for index, own in owned.items())
