"""Which shapes of a scene touch, or nearly do."""

import mujoco

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.scene_state import SceneState


class NearContacts(SceneState):
    """It changes the options of the ``arm``'s model. ``margin`` is in m."""

    def __init__(self, arm: Arm, margin: float) -> None:
        super().__init__(arm)
        options = arm.model.opt
        options.o_margin = margin
        options.enableflags |= mujoco.mjtEnableBit.mjENBL_OVERRIDE
        options.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE  # its bounding boxes ignore the override

    def normals(self) -> list[tuple[list[int], Floats]]:
        """Each pair of geoms as they are placed, with the direction in which the first pushes the second."""
        mujoco.mj_collision(self.arm.model, self.data)
        return list(zip(self.data.contact.geom.tolist(), self.data.contact.frame[:, :3].copy(), strict=True))
