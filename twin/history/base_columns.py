"""The columns of a frame that tell of a base that moves."""

from collections.abc import Sequence

import numpy as np

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.fidelity.base_track import BaseRun
from twindeck.twin.physics import quaternions

_POSE = ("x", "y", "z", "qw", "qx", "qy", "qz")
_TRAVEL = ("forward", "left", "turn")
BASE_POSE = tuple(f"base.{name}" for name in _POSE)
BASE_STATE = (*BASE_POSE, *(f"base.{name}" for name in ("vx", "vy", "vz", "wx", "wy", "wz")))
"""As ``physics/base.py`` has it."""
BASE_TRAVEL = tuple(f"base.{name}" for name in _TRAVEL)
BASE_COMMAND = tuple(f"base.{name}_command" for name in _TRAVEL)
BASE_TILT = "base.tilt"
BASE_ESTIMATED = "base.estimated"
"""1 where the position comes from the IMU and the legs or wheels."""
TWIN_BASE_POSE = tuple(f"base.twin_{name}" for name in _POSE)


def contact_columns(feet: Sequence[str]) -> list[str]:
    return [f"contact.{foot}" for foot in feet]


def base_columns(feet: Sequence[str]) -> tuple[str, ...]:
    return *BASE_STATE, *BASE_TRAVEL, BASE_TILT, BASE_ESTIMATED, *contact_columns(feet)


def base_rows(run: BaseRun, samples: Indices) -> Floats:
    """The values of ``base_columns`` at those samples."""
    state = run.state[samples]
    estimated = np.where(np.isnan(run.age[samples]), np.nan, run.estimated[samples])
    return np.column_stack(
        [state, quaternions.travels(state), quaternions.tilts(state[:, 3:7]), estimated, run.contacts[samples]]
    )
