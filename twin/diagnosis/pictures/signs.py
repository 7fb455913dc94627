"""What one picture says of each cause, before anything is known to last."""

import math
from dataclasses import dataclass, replace

import numpy as np

from twindeck.twin.arrays import Mask, direction_of
from twindeck.twin.diagnosis.finding import Cause, Finding
from twindeck.twin.diagnosis.pictures.alignment import Alignment
from twindeck.twin.diagnosis.pictures.healthy_view import HealthyView
from twindeck.twin.diagnosis.pictures.lighting import LightChange
from twindeck.twin.diagnosis.pictures.mount import CameraMount
from twindeck.twin.diagnosis.pictures.photo import CELL, Photo

LEAST_BLUR = 0.9  # pixels, at the size at which it is watched
_LEAST_MOVE = 2.0  # mm
_LEAST_TURN = 0.2  # degrees
_LEAST_SHIFT = 0.25  # pixels
_LEAST_SHIFT_UNLOCATED = 0.8
_LEAST_COVER = 0.05
_LEAST_COVER_UNLOCATED = 0.4  # since less may be the robot
_LEAST_TEXTURE = 20  # %; light alone leaves about half of that
_LIGHT_VARIANTS = ("", "warmth", "tint")
_UNEVEN_SHARE = 0.12
_UNEVEN_PATCHES = 3


@dataclass(frozen=True)
class Sign:
    """``share`` is of the cause's limit. It is NaN where another cause is in the way."""

    share: float
    finding: Finding | None = None


ABSENT = Sign(0.0)
MASKED = Sign(math.nan)


def _finding(cause: Cause, estimate: float | None, variant: str = "") -> Finding:
    """It gets its camera and its onset once it has lasted."""
    return Finding("", 0.0, cause, estimate=estimate, variant=variant)


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def of_move(mount: CameraMount, alignment: Alignment, scale: float) -> Sign:
    """``scale`` is the camera's own pixels for each one that is watched."""
    shift, turn = mount.displacement(alignment.motion)
    millimetres = math.hypot(*shift)
    degrees = math.hypot(*turn)
    if mount.located:
        share = min(math.hypot(millimetres / _LEAST_MOVE, degrees / _LEAST_TURN), alignment.shift / _LEAST_SHIFT)
        finding = _finding("camera_moved", _rounded(millimetres), "on robot" if mount.rides else "")
        finding = replace(finding, direction=direction_of(shift), degrees=_rounded(degrees), axis=direction_of(turn))
    else:
        share = alignment.shift / _LEAST_SHIFT_UNLOCATED
        finding = _finding("camera_moved", _rounded(scale * alignment.shift), "pixels")
        finding = replace(finding, degrees=round(abs(float(turn[2])), 1), unit="pixels")
    return Sign(share, finding) if alignment.agreed or share < 1 else MASKED


def of_lost_view(mount: CameraMount) -> Sign:
    unit = "" if mount.located else "pixels"
    return Sign(2.0, replace(_finding("camera_moved", None, "lost"), rival="picture_blocked", unit=unit))


def of_blur(sigma: float, scale: float, limit: float) -> Sign:
    return Sign(sigma / (LEAST_BLUR * limit), _finding("picture_blurred", _rounded(scale * sigma)))


def of_cover(mount: CameraMount, share: float, photo: Photo) -> Sign:
    finding = replace(_finding("picture_blocked", round(100 * share)), rival="light_changed" if photo.is_dark else None)
    return Sign(share / (_LEAST_COVER if mount.located else _LEAST_COVER_UNLOCATED), finding)


def of_freeze(seconds: float) -> Sign:
    return Sign(2.0, _finding("picture_frozen", math.ceil(seconds)))


def of_light(light: LightChange) -> Sign:
    change, shares, slow = light
    warmth = math.tanh(change[1])
    tint = math.expm1(change[2] + math.log(1 - warmth**2) / 2)
    level = math.exp(change[0]) / ((1 - warmth**2) * (1 + tint)) ** (1 / 3)
    parts = round(100 * (level - 1)), round(100 * warmth), round(100 * tint)
    worst = int(np.where(shares >= min(shares.max(), 1), np.abs(parts), -1).argmax())
    variant = "drift" if slow and not worst else _LIGHT_VARIANTS[worst]
    return Sign(float(shares.max()), replace(_finding("light_changed", parts[worst], variant), light=parts))


def with_texture(sign: Sign, texture: float) -> Sign:
    """New paint over most of the view passes for a change of light, and is told along with it."""
    if sign.finding is None or texture < _LEAST_TEXTURE:
        return sign
    return replace(sign, finding=replace(sign.finding, texture=round(min(texture, 100))))


def of_scenery(view: HealthyView) -> dict[Cause, Sign]:
    """Shades that have changed far and wide, while the robot stood as before, are the light's doing."""
    patches = view.background.patches()
    if not patches:
        return {"new_object": ABSENT}
    share = float(view.background.new.mean())
    percent = math.ceil(100 * share)
    if (share > _UNEVEN_SHARE or len(patches) >= _UNEVEN_PATCHES) and view.background.solid.mean() < share / 3:
        return {"light_changed": Sign(2.0, _finding("light_changed", percent, "uneven")), "new_object": ABSENT}
    if share > 2 * _UNEVEN_SHARE or len(patches) > 2 * _UNEVEN_PATCHES:
        return {"new_object": Sign(2.0, replace(_finding("new_object", percent, "all over"), unit="%"))}
    return {"new_object": _of_object(view, patches[0])}


def _of_object(view: HealthyView, patch: Mask) -> Sign:
    """A cube shows about one and a half times its side squared."""
    mount = view.mount
    middle = (np.argwhere(patch).mean(axis=0)[::-1] + 0.5) * CELL
    (point,) = mount.scenery(view.pose, middle[None])
    depth = float((point - view.pose[:3, 3]) @ view.pose[:3, 2])
    side = 1000 * depth / mount.focal * CELL * math.sqrt(patch.sum() / 1.5)
    finding = _finding("new_object", _rounded(side), "on robot" if mount.rides else "")
    x, y = (point[:2] if mount.rides else middle / mount.size).round(2).tolist()
    return Sign(2.0, replace(finding, spot=(x, y)))
