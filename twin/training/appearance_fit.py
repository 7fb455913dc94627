"""How a cell looks in real pictures, so that the gate can show it that way. The adapter takes no part in this.

The twin tells which pixels show the robot. Of the others, those that depart from the scenery show the objects.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from twindeck.twin.arrays import Mask
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.policy.adaptation import MOST_GAIN, Appearance
from twindeck.twin.training.paired_pictures import PairedPictures
from twindeck.twin.world.recorded_look import body_names, is_scenery

_Colours = NDArray[np.float32]
_FEWEST_PIXELS = 50  # of a body, in all pictures together
_DARK = 4.0  # levels of 255, below which a colour is mostly noise
_DEPARTS = 5.0  # times the usual distance from the scenery
_LEAST_DEPARTURE = 0.1
_BRIGHTNESS_WEIGHT = 0.4  # against hue, since an object's sides are in shade
_AROUND = np.ones((1, 3, 3), bool)
_OUTLYING = 0.99


def fitted_appearance(pictures: PairedPictures, mjcf: str, *, fixed: bool) -> Appearance:
    """Only a ``fixed`` camera has scenery that stays in its pixels."""
    real = pictures.real.astype(np.float32)
    bare = np.maximum(pictures.bare, 1).astype(np.float32)
    bodies = pictures.bare_bodies
    ratios = real / bare
    usual_gain = np.median(ratios.reshape(-1, 3), axis=0)
    gains = np.tile(usual_gain, (len(body_names(mjcf)), 1))
    for body in np.unique(bodies):
        inside = ndimage.binary_erosion(bodies == body, _AROUND)
        if inside.sum() >= _FEWEST_PIXELS:
            gains[body] = np.median(ratios[inside], axis=0)
    scenery: Mask = ~ndimage.binary_dilation(~is_scenery(mjcf)[bodies], _AROUND)
    plain = gains[bodies]
    with_objects = _usual_ratios(ratios, scenery, np.median(plain, axis=0))
    departure = _distance(real, bare * (with_objects if fixed else plain))
    departs = departure > max(_DEPARTS * float(np.median(departure)), _LEAST_DEPARTURE)
    departed = real[ndimage.binary_erosion(departs & scenery, _AROUND)]
    for body, (modelled, seen) in _object_colours(pictures, departed, usual_gain).items():
        gains[body] = seen / modelled
        scenery &= ~ndimage.binary_dilation(_distance(real, seen) < _distance(real, bare * plain), _AROUND)
    # A spot that always looks like an object stays, since it may mislead the policy.
    of_scenery = _usual_ratios(ratios, scenery, with_objects)
    # A moving camera's scenery cannot be kept. Its pattern then counts as noise.
    residuals = (real - bare * (of_scenery if fixed else plain))[scenery]
    return Appearance(
        _stored(usual_gain),
        {name: _stored(gain) for name, gain in zip(body_names(mjcf), gains, strict=True) if name},
        _deviation(residuals),
        pictures.size,
        of_scenery.clip(0, MOST_GAIN).astype("<f2").tobytes() if fixed else b"",
    )


def _usual_ratios(ratios: _Colours, shown: Mask, otherwise: _Colours) -> _Colours:
    """For each pixel, the median of those that are ``shown``."""
    count = shown.sum(axis=0)
    ordered = np.sort(np.where(shown[..., None], ratios, np.inf), axis=0)
    middle = np.take_along_axis(ordered, (count // 2)[None, :, :, None], axis=0)[0]
    return np.asarray(np.where(count[..., None] > 0, middle, otherwise))


def _object_colours(
    pictures: PairedPictures, departed: _Colours, gain: _Colours
) -> dict[int, tuple[_Colours, _Colours]]:
    """By body: in the twin, and in reality. Each ``departed`` colour is of the object that it is most like."""
    of_objects = (pictures.usual_bodies != pictures.bare_bodies) & ~np.isin(pictures.usual_bodies, pictures.bare_bodies)
    modelled = {
        int(body): _typical(pictures.usual[pictures.usual_bodies == body])
        for body in np.unique(pictures.usual_bodies[of_objects])
    }
    if not modelled:
        return {}
    nearest = np.argmin([_distance(departed, gain * colour) for colour in modelled.values()], axis=0)
    found = {}
    for index, (body, colour) in enumerate(modelled.items()):
        own = departed[nearest == index]
        found[body] = colour, _typical(own) if len(own) >= _FEWEST_PIXELS else gain * colour
    return found


def _typical(colours: Pixels | _Colours) -> _Colours:
    return np.asarray(np.maximum(np.median(colours, axis=0), 1), np.float32)


def _distance(first: _Colours, second: _Colours) -> NDArray[Any]:
    """Between the logarithms of colours."""
    difference = np.log((first + _DARK) / (second + _DARK))
    brightness = difference.mean(axis=-1, keepdims=True)
    return np.asarray(np.linalg.norm(difference - (1 - _BRIGHTNESS_WEIGHT) * brightness, axis=-1))


def _deviation(residuals: _Colours) -> float:
    """With the few largest held down, which are edges of objects."""
    sizes = np.abs(residuals)
    return min(float(np.sqrt(np.mean(sizes.clip(0, np.quantile(sizes, _OUTLYING)) ** 2))), 255) if sizes.size else 0.0


def _stored(gain: _Colours) -> tuple[float, float, float]:
    red, green, blue = gain.clip(0, MOST_GAIN).tolist()
    return red, green, blue
