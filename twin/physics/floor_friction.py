"""The friction between a base's feet or wheels and the ground, changed in a compiled model."""

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import ground_pairs

_CONTACT = ("geom_priority", "geom_condim", "geom_friction", "geom_solref", "geom_solimp")


class FloorFriction:
    """MuJoCo takes a contact's friction from its explicit pair, or the geom of higher priority, or the rougher one.

    So a foot that is to slip takes on the contact that it has with the floor, and outranks the floor. Nothing that
    is fixed changes, and so neither does the friction of what lies on it.
    """

    def __init__(self, arm: Arm) -> None:
        self._model = model = arm.model
        self._nominal = {name: np.array(getattr(model, name)) for name in (*_CONTACT, "pair_friction")}
        planes = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        widths = np.where(planes, np.inf, model.geom_rbound)
        pairs = sorted(ground_pairs(model, arm.base), key=lambda pair: widths[pair[1]])
        if not arm.walks:  # its arm may touch a table, but does not stand on it
            pairs = [pair for pair in pairs if not arm.moves(arm.ids[0], model.geom_bodyid[pair[0]])]
        self._floors = dict(pairs)
        ends = list(zip(model.pair_geom1.tolist(), model.pair_geom2.tolist(), strict=True))
        self._explicit = {
            foot: [index for index, each in enumerate(ends) if each[0] == foot and each in pairs]
            + [index for index, each in enumerate(ends) if each[1] == foot and each[::-1] in pairs]
            for foot in self._floors
        }
        self._carried_by = {
            foot: [arm.moves(joint, model.geom_bodyid[foot]) for joint in arm.ids] for foot in self._floors
        }

    @property
    def coefficient(self) -> float:
        """Of sliding, as the model had it: that of the lowest of the shapes that can touch the floor."""
        if not self._floors:
            return 1.0
        data = mujoco.MjData(self._model)
        mujoco.mj_kinematics(self._model, data)
        foot = min(self._floors, key=lambda geom: data.geom_xpos[geom, 2])
        if self._explicit[foot]:
            return float(self._nominal["pair_friction"][self._explicit[foot][0], 0])
        return float(self._nominal["geom_friction"][self._deciding(foot, self._floors[foot]), 0].max())

    def scale(self, floor: float, traction: Floats) -> None:
        """Factors: one for the whole floor, and one of at most 1 for what each joint carries."""
        model = self._model
        for name, values in self._nominal.items():
            getattr(model, name)[:] = values
        for foot, ground in self._floors.items():
            factor = floor * traction[self._carried_by[foot]].min(initial=1.0)
            if factor != 1:
                model.pair_friction[self._explicit[foot], :2] *= factor
                self._outrank(foot, ground)
                model.geom_friction[foot, 0] *= factor

    def _outrank(self, foot: int, ground: int) -> None:
        model = self._model
        deciding = self._deciding(foot, ground)
        for array in (model.geom_condim, model.geom_friction):
            array[foot] = array[deciding].max(axis=0)
        for array in (model.geom_solref, model.geom_solimp):
            array[foot] = array[deciding].mean(axis=0)
        model.geom_priority[foot] = self._nominal["geom_priority"].max() + 1

    def _deciding(self, foot: int, ground: int) -> list[int]:
        ranks = self._nominal["geom_priority"]
        return [geom for geom in (foot, ground) if ranks[geom] == ranks[[foot, ground]].max()]
