"""A model's lights, as the camera's shader takes them."""

import math
from functools import lru_cache
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics import rotations
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.scene_state import SceneState

MOST_LIGHTS = 7
"""Beside the headlight, as in MuJoCo."""
_KIND = mujoco.mjtLightType
_DEFAULT_DIRECTION = np.array([-0.3, 0.4, -0.866])
_DEFAULT_DIFFUSE = 0.5
_DEFAULT_AMBIENT = 0.15


def light_poses(scene: SceneState) -> tuple[Floats, Floats]:
    """Positions and directions. One that the model has follow a moving base about stays put, as a room's would."""
    model = scene.arm.model
    positions, directions = _aimed(model, scene.data)
    if scene.arm.floating:
        follows = model.light_mode != mujoco.mjtCamLight.mjCAMLIGHT_FIXED
        positions[follows], directions[follows] = (each[follows] for each in _as_modelled(model))
    return positions, directions


def _aimed(model: Any, data: Any) -> tuple[Floats, Floats]:
    if model.nlight:
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
    return data.light_xpos.copy(), data.light_xdir.copy()


@lru_cache(4)
def _as_modelled(model: Any) -> tuple[Floats, Floats]:
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return _aimed(model, data)


class Lights:
    """The headlight shines from the camera. A model with no light of its own gets one from above."""

    def __init__(self, model: Any) -> None:
        active = np.flatnonzero(model.light_active.astype(bool) & (model.light_type != _KIND.mjLIGHT_IMAGE))
        active = active[:MOST_LIGHTS]
        is_distant = model.light_type[active] == _KIND.mjLIGHT_DIRECTIONAL
        self._ids = ids = np.concatenate([active[is_distant], active[~is_distant]])
        self.distant = 1 + (int(is_distant.sum()) if len(ids) else 1)
        """How many of the first have only a direction."""
        headlight = model.vis.headlight
        self._ambient = headlight.ambient * bool(headlight.active) + model.light_ambient[ids].sum(axis=0, dtype=float)
        self._rows = rows = np.zeros((1 + max(len(ids), 1), 4, 4))
        rows[0, 0, 2] = 1
        rows[0, 1, :3] = headlight.diffuse * bool(headlight.active)
        for row, light in zip(rows[1:], ids, strict=False):
            is_spot = model.light_type[light] == _KIND.mjLIGHT_SPOT
            row[0, 3] = math.cos(math.radians(model.light_cutoff[light])) if is_spot else -2
            row[1] = *model.light_diffuse[light], model.light_exponent[light] if is_spot else 0
            row[3, :3] = model.light_attenuation[light] if model.light_attenuation[light].any() else (1, 0, 0)
        if not len(ids):
            rows[1, 1, :3] = _DEFAULT_DIFFUSE
            self._ambient += _DEFAULT_AMBIENT

    def seen_from(self, eye: Floats, positions: Floats, directions: Floats, look: Look) -> Floats:
        """``eye`` is the optical frame's pose. The other two are those of all the model's lights."""
        turn = rotations.matrix_of(rotations.quaternion_of_vector(look.light_turn)).T @ eye[:3, :3]
        rows = self._rows.copy()
        if len(self._ids):
            rows[1:, 0, :3] = directions[self._ids] @ turn
            rows[1:, 2, :3] = positions[self._ids] @ turn - eye[:3, 3] @ eye[:3, :3]
        else:
            rows[1, 0, :3] = _DEFAULT_DIRECTION @ turn
        gains = look.light_gains
        rows[:, 1, :3] *= gains
        return np.vstack([[*self._ambient * gains, look.light_level], rows.reshape(-1, 4), [*gains, 0]])
