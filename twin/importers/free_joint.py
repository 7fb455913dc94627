"""A simulator's ``qpos`` and ``qvel``, in which the base and each loose object have seven and six numbers."""

from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.meaning.garbage import sampled

_FEWEST_JOINTS = 3  # with fewer, it is more likely a tool's pose and a gripper
_POSE = 7
_TWIST = 6


@dataclass(frozen=True)
class FreeJoints:
    """So many come ``before`` the robot's ``joints``, the last of which is its base's, and so many ``after`` them."""

    before: int
    joints: int
    after: int

    @classmethod
    def found(cls, position: Floats) -> "FreeJoints | None":
        """None unless it begins with one."""
        if position.ndim != 2:
            return None
        rows = sampled(position, 200)
        before = after = 0
        while rows.shape[1] >= _POSE + _FEWEST_JOINTS and _is_quaternion(rows[:, 3:_POSE]):
            before += 1
            rows = rows[:, _POSE:]
        while rows.shape[1] >= _POSE + _FEWEST_JOINTS and _is_quaternion(rows[:, -4:]):
            after += 1
            rows = rows[:, :-_POSE]
        return cls(before, rows.shape[1], after) if before else None

    def columns(self, width: int) -> slice | None:
        """The joints', in an array that is as wide as the positions, the velocities or the joints alone."""
        for size in (0, _TWIST, _POSE):
            if width == self._width(size):
                return slice(size * self.before, size * self.before + self.joints)
        return None

    def signals(self, position: Floats, velocities: list[Floats]) -> dict[str, Floats]:
        """Under names that leave the quaternion's order and the velocities' frames open, since simulators differ."""
        whole = [(position, _POSE, "pose")]
        whole += [(each, _TWIST, "velocity") for each in velocities if each.shape[1] == self._width(_TWIST)][:1]
        names = [f"object_{index + 1}" for index in range(self.before + self.after - 1)]
        names.insert(self.before - 1, "base")
        found: dict[str, Floats] = {}
        for array, size, what in whole:
            free = np.delete(array, slice(size * self.before, size * self.before + self.joints), axis=1)
            found |= {f"{names[index // size]}_{what}_{index % size}": column for index, column in enumerate(free.T)}
        return found

    def _width(self, size: int) -> int:
        return self.joints + size * (self.before + self.after)


def _is_quaternion(columns: Floats) -> bool:
    sizes = np.linalg.norm(columns, axis=1)
    sizes = sizes[np.isfinite(sizes)]
    return len(sizes) > 0 and bool(np.percentile(np.abs(sizes - 1), 90) < 2e-3)
