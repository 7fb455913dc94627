"""How near the arm is to itself, the cell and the keep-out zones, and which joint motions bring it nearer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.spec.cell import Box

_NOTHING = np.zeros(0)
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


class Obstacle(NamedTuple):
    name: str
    keep_out: bool = False


class Clearance(Kinematics):
    """Loose parts are not obstacles: touching them is the job."""

    def __init__(self, mjcf: str, keep_out: Sequence[Box]) -> None:
        zones: list[Any] = []

        def add_zones(spec: Any) -> None:
            _part_from_base(spec, spec.worldbody)
            box = mujoco.mjtGeom.mjGEOM_BOX
            for zone in keep_out:
                size = np.maximum(zone.half_size, 1e-3)
                zones.append(spec.worldbody.add_geom(type=box, pos=zone.centre, size=size, contype=1, conaffinity=1))

        super().__init__(Arm(mjcf, edit=add_zones))
        model, chain = self.arm.model, self.arm.ids[: self.arm.chain]
        self._options, self._root = model.opt, self.data.subtree_com[model.body_rootid[self.arm.tool_body]]
        model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_OVERRIDE
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE  # its bounding boxes ignore the override
        self._moved = np.array([[self.arm.moves(joint, body) for joint in chain] for body in model.geom_bodyid], float)
        self._obstacles = [
            Obstacle((model.geom(geom).name or model.body(body).name).replace("_", " "))
            for geom, body in enumerate(model.geom_bodyid)
        ]
        for zone, geom in zip(keep_out, zones, strict=True):
            self._obstacles[geom.id] = Obstacle(zone.name, keep_out=True)

    def distances(self, within: float) -> Floats:
        """Every gap (m) smaller than ``within`` at the present pose. An overlap is negative."""
        self._options.o_margin = within
        mujoco.mj_collision(self.arm.model, self.data)
        return np.array(self.data.contact.dist) if self.data.ncon else _NOTHING

    def gradients(self) -> Floats:
        """(gaps, chain): how fast each of the last ``distances`` opens for unit speed of each joint.

        Call ``jacobian`` first, which brings the joints' motion axes up to date.
        """
        contact = self.data.contact
        normal = contact.frame[:, :3]
        lever = contact.pos - self._root
        moment = lever[:, _NEXT] * normal[:, _LAST] - lever[:, _LAST] * normal[:, _NEXT]
        axes = self.data.cdof[self._chain]
        relative = self._moved[contact.geom2] - self._moved[contact.geom1]
        return np.array((moment @ axes[:, :3].T + normal @ axes[:, 3:].T) * relative)

    def rates(self, velocity: Floats) -> list[float]:
        """``gradients`` times a velocity. For the usual handful of gaps, plain numbers are quicker than arrays."""
        contact, (ox, oy, oz), found = self.data.contact, self._root.tolist(), []
        sides = self._moved.take(contact.geom, axis=0)
        relative = ((sides[:, 1] - sides[:, 0]) * velocity).dot(self.data.cdof.take(self._chain, axis=0)).tolist()
        for (x, y, z), (nx, ny, nz), (a, b, c, u, v, w) in zip(
            contact.pos.tolist(), contact.frame[:, :3].tolist(), relative, strict=True
        ):
            x, y, z = x - ox, y - oy, z - oz
            found.append(nx * (u + b * z - c * y) + ny * (v + c * x - a * z) + nz * (w + a * y - b * x))
        return found

    def obstacle(self, gap: int) -> Obstacle | None:
        """What the arm is near at one of the last ``distances``. None if that is the arm itself."""
        still = [geom for geom in self.data.contact.geom[gap] if not self._moved[geom].any()]
        return self._obstacles[still[0]] if still else None


def _part_from_base(spec: Any, body: Any, base: tuple[str, ...] = ()) -> None:
    """Neighbouring links may overlap. MuJoCo knows that of all but the first, whose neighbour is fixed to the world."""
    for child in body.bodies:
        if not child.joints:
            _part_from_base(spec, child, (*base, child.name))
        elif child.name:
            for name in filter(None, base):
                spec.add_exclude(bodyname1=name, bodyname2=child.name)
