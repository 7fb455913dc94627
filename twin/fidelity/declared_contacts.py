"""In which directions the contacts that a task allows can push on each limb's tool."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from twindeck.comms.messages import Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import filled
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.tracked_objects import TrackedObjects
from twindeck.twin.physics.limbs import limbs_of
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.near_contacts import NearContacts
from twindeck.twin.physics.scene_state import geoms_of

UPWARDS = np.array([[0.0, 0.0, 1.0]])
_EVERY_WAY = [*np.eye(3), *-np.eye(3)]
_NEAR = 0.003  # m
_FIXTURE = ""


class DeclaredContacts:
    """An object that is only carried pushes in no direction, so the limb that has it stays fully watched."""

    def __init__(self, model: Model) -> None:
        self._task = task = model.cell.task
        self._objects = TrackedObjects(model)
        self._scene: NearContacts | None = None
        if task is None or not (task.allowed_contacts or self._objects.names):
            return
        arm = self._objects.scene_arm()
        self._scene = NearContacts(arm, _NEAR)
        self._allowed = [(geoms_of(arm, first), geoms_of(arm, second)) for first, second in task.contacts]
        self._owners: list[int | str] = [_FIXTURE] * arm.model.ngeom
        """Of each geom: a limb's number, or a free object's name."""
        for geom, body in enumerate(arm.model.geom_bodyid.tolist()):
            if (root := arm.model.body(arm.model.body_rootid[body]).name) in self._objects.names and root in arm.loose:
                self._owners[geom] = root
            for index, limb in enumerate(limbs_of(arm)):
                if arm.moves(arm.ids[limb.joints[0]], body):
                    self._owners[geom] = index

    def see(self, time: float, percept: Percept) -> None:
        self._objects.add(time, percept)

    def touches(self, time: float, position: Floats) -> bool:
        """Whether any limb is at an allowed contact whose place is known."""
        return self._scene is not None and bool(self._touching(self._scene, time, position))

    def supports(self, time: float, position: Floats, residuals: Sequence[Residual | None]) -> list[Floats | None]:
        """For each limb, unit vectors (n, 3). None for one that is not at its work."""
        touching = self._touching(self._scene, time, position) if self._scene else {}
        found: list[Floats | None] = []
        for index, residual in enumerate(residuals):
            own = np.reshape(touching[index], (-1, 3)) if index in touching else None
            if self._task is not None and residual is not None and self._task.may_press_at(residual.tool.tolist()):
                own = UPWARDS if own is None else np.vstack([UPWARDS, own])
            found.append(own)
        return found

    def _touching(self, scene: NearContacts, time: float, position: Floats) -> dict[int | str, list[Floats]]:
        """A limb is pushed by what it touches, and by whatever holds up an object that it touches."""
        self._objects.place(scene, self._objects.at(time))
        scene.place(filled(position, scene.arm.rest), np.zeros_like(position), {}, {})
        pushes: defaultdict[int | str, list[tuple[int | str, Floats]]] = defaultdict(list)
        for geoms, normal in scene.normals():
            first, second = (self._owners[geom] for geom in geoms)
            on_robot = isinstance(first, int) or isinstance(second, int)
            if first != second and (not on_robot or self._is_allowed(*geoms)):
                pushes[second].append((first, normal))
                pushes[first].append((second, -normal))
        found: dict[int | str, list[Floats]] = {}
        for limb in [each for each in pushes if isinstance(each, int)]:
            found[limb] = []
            for other, normal in pushes[limb]:
                for source, direction in pushes[other] if other in self._objects.names else [(other, normal)]:
                    if source != limb:
                        found[limb] += _EVERY_WAY if isinstance(source, int) else [direction]
        return found

    def _is_allowed(self, one: int, other: int) -> bool:
        return any((first[one] and second[other]) or (first[other] and second[one]) for first, second in self._allowed)
