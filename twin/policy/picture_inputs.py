"""Pictures among a policy's inputs: for each camera, one for each of its ``picture_steps``, with the oldest first."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twindeck.twin.physics.textures import Pixels
from twindeck.twin.policy.manifest import Inputs, Manifest
from twindeck.twin.policy.picture_format import PictureFormat


def video_input(camera: str) -> str:
    """Its name among a policy's inputs."""
    return f"camera {camera}"


def still(manifest: Manifest, pictures: Mapping[str, ArrayLike]) -> dict[str, list[ArrayLike]]:
    """The inputs of a policy whose cameras have shown these ``pictures`` all along."""
    return {video_input(camera): [pictures[camera]] * len(steps) for camera, steps in manifest.picture_steps.items()}


def videos_in(inputs: Inputs, manifest: Manifest) -> dict[str, list[Pixels]]:
    """By camera. Pictures are copied or rendered only here, which is off the control thread."""
    return {camera: [np.asarray(each) for each in inputs[video_input(camera)]] for camera in manifest.cameras}


def picture_arrays(
    videos: Mapping[str, Sequence[Pixels]], manifest: Manifest, formats: Mapping[str, PictureFormat]
) -> dict[str, NDArray[Any]]:
    """For each of the ``formats``, what the graph gets."""
    steps = manifest.picture_steps
    return {
        name: each.array(
            [videos[camera][steps[camera].index(step)] for step in each.given.steps for camera in each.given.cameras]
        )
        for name, each in formats.items()
    }
