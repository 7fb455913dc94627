"""What each visual perturbation does to a look."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.look import CameraChange, Chessboard, Look, NewObject, TextureChange
from twindeck.twin.physics.scene_state import SceneState, geoms_of
from twindeck.twin.task.perturbations import Perturbation

_TO_SI = {"%": 0.01, "mm": 0.001, "°": math.pi / 180}


def changed_look(
    look: Look, change: Perturbation, arm: Arm, cameras: Collection[str], random: np.random.Generator
) -> Look:
    """A direction that is not given is drawn on the sphere. A camera's name is checked if there are ``cameras``."""
    kind = change.kind
    size = float(random.uniform(*change.ends)) * _TO_SI.get(kind.unit, 1.0)
    seed = int(random.integers(2**31))
    direction = random.standard_normal(3)
    if change.direction:
        direction = np.array(change.direction)
    vector: Any = tuple((size * direction / np.linalg.norm(direction)).tolist())
    (field,) = kind.fields
    if kind.on == "camera" and change.on and cameras and change.on not in cameras:
        raise InputError(f"there is no camera {change.on!r}; the cameras are {listed(cameras)}")
    if kind.on == "surface" and change.on:
        geoms_of(arm, change.on)  # a wrong name is refused now
    if size == kind.neutral:
        return look
    if kind.on == "camera":
        value = vector if kind.directed else size
        own: dict[str, Any] = {field: True if field == "frozen" else value}
        return replace(look, cameras=(*look.cameras, CameraChange(change.on, seed=seed, **own)))
    match field:
        case "light_level":
            return replace(look, light_level=look.light_level * size)
        case "light_turn":
            turn = rotations.product(
                rotations.quaternion_of_vector(vector), rotations.quaternion_of_vector(look.light_turn)
            )
            return replace(look, light_turn=tuple(rotations.rotation_vector(turn).tolist()))
        case "textures":
            return replace(look, textures=(*look.textures, TextureChange(size, seed, change.on)))
        case "chessboard":
            if change.on:
                SceneState(arm).frame(change.on)  # a wrong name is refused now
            return replace(look, chessboard=Chessboard(size, change.on))
        case "new_object":
            return replace(look, new_object=NewObject(size, seed))
    return replace(look, **{field: getattr(look, field) + size})
