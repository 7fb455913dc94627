"""A simulator's ``qpos`` and ``qvel``, which begin with the seven and the six numbers of the base's free joint."""

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.meaning.garbage import sampled

_FEWEST_JOINTS = 3  # with fewer, it is more likely a tool's pose and a gripper


def joints_after_free_joint(position: Floats) -> int:
    """How many there are, or 0 if its fourth to seventh columns are no quaternion."""
    if position.ndim != 2 or position.shape[1] < 7 + _FEWEST_JOINTS:
        return 0
    sizes = np.linalg.norm(sampled(position[:, 3:7], 200), axis=1)
    sizes = sizes[np.isfinite(sizes)]
    return position.shape[1] - 7 if len(sizes) and np.percentile(np.abs(sizes - 1), 90) < 2e-3 else 0


def base_signals(position: Floats, velocity: Floats | None) -> dict[str, Floats]:
    """Under names that leave the quaternion's order and the velocities' frames open, since simulators differ."""
    parts = {"base_pose": position[:, :7]} | ({} if velocity is None else {"base_velocity": velocity[:, :6]})
    return {f"{name}_{index}": column for name, part in parts.items() for index, column in enumerate(part.T)}
