"""The twin's pictures, made to look as a real camera's did."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twindeck.twin.arrays import Indices, Mask
from twindeck.twin.physics.renderer import Renderer
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.policy.adaptation import Appearance
from twindeck.twin.spec.camera_geometry import Size
from twindeck.twin.world.rendered_cameras import Exposure

_SAMPLES = 2


def body_names(mjcf: str) -> list[str]:
    """By the numbers that a rendering's layers have, so the last stands for nothing."""
    model = SceneState.of(mjcf).arm.model
    return [*(model.body(index).name for index in range(model.nbody)), ""]


def is_scenery(mjcf: str) -> Mask:
    """In the same order."""
    model = SceneState.of(mjcf).arm.model
    return np.append((model.body_weldid == 0) & (model.body_mocapid[model.body_rootid] < 0), True)


def bodies_shown(exposure: Exposure, size: Size) -> Indices:
    return Renderer.of(exposure.mjcf).layers(exposure.pose, exposure.look.placed(exposure.geometry), size)[1]


class RecordedLook:
    """Each pixel is multiplied by the factors of what it shows. So a scenario's changes come on top."""

    def __init__(self, appearance: Appearance, mjcf: str) -> None:
        self._appearance = appearance
        self._gains = np.array([appearance.bodies.get(name, appearance.gain) for name in body_names(mjcf)], np.float32)
        self._is_scenery = is_scenery(mjcf)
        self._scenery: dict[Size, NDArray[Any]] = {}

    def picture(self, exposure: Exposure, size: Size) -> Pixels:
        import cv2

        appearance = self._appearance
        fine = size[0] * _SAMPLES, size[1] * _SAMPLES
        look = dataclasses.replace(exposure.look, noise=0.0)
        drawn = Renderer.of(exposure.mjcf).picture(exposure.pose, exposure.geometry, look, fine, samples=1)
        bodies = bodies_shown(exposure, fine)
        gains = self._gains.take(bodies, axis=0)
        if appearance.scenery:
            if fine not in self._scenery:
                self._scenery[fine] = cv2.resize(appearance.scenery_gains, fine, interpolation=cv2.INTER_AREA)
            np.copyto(gains, self._scenery[fine], where=self._is_scenery[bodies, None])
        values = cv2.resize(np.minimum(drawn * gains, 255), size, interpolation=cv2.INTER_AREA)
        sources = (appearance.noise, appearance.size), (exposure.look.noise, exposure.geometry.size)
        noise = math.sqrt(sum(level**2 * math.prod(size) / math.prod(own) for level, own in sources))
        values += noise * np.random.default_rng(exposure.noise_seed).standard_normal(values.shape, np.float32)
        return np.asarray(np.rint(values).clip(0, 255), np.uint8)
