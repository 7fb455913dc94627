"""A camera whose frames are the rows of an array in an HDF5 file."""

import io

import h5py
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from twindeck.twin.logs.joint_log import Clip

_MOST_BYTES = 64 * 1024**2


def array_frame(clip: Clip, time: float) -> NDArray[np.uint8]:
    """(height, width, RGB). Raises OSError or ValueError if it cannot be read."""
    with h5py.File(clip.path, "r") as file:
        array = file[clip.array]
        if array.nbytes > _MOST_BYTES * len(array):
            raise ValueError("the picture is too large")
        share = (time - clip.start) / (clip.end - clip.start) if clip.end > clip.start else 0.0
        row = array[int(np.clip(share * (len(array) - 1) + 1e-3, 0, len(array) - 1))]
    if np.ndim(row) == 3:
        return np.ascontiguousarray(row, np.uint8)
    with Image.open(io.BytesIO(bytes(row)), formats=("JPEG", "PNG")) as picture:
        if picture.width * picture.height * 3 > _MOST_BYTES:
            raise ValueError("the picture is too large")
        # The recorders hand RGB to OpenCV, which takes it for BGR, and their own readers undo that in the same way.
        return np.ascontiguousarray(np.asarray(picture.convert("RGB"))[..., ::-1])
