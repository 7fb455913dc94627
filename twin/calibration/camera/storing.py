"""Puts a located camera and its joint zeros into a calibration, and leaves the rest of that as it is."""

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from twindeck.comms.phrases import phrase
from twindeck.twin.arrays import rounded
from twindeck.twin.calibration.camera.locating import CameraLocation
from twindeck.twin.calibration.camera.poses import quaternions
from twindeck.twin.errors import InputError
from twindeck.twin.physics.calibrated import moving_mass
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration, CameraQuality, JointZero
from twindeck.twin.spec.calibration_text import left_out_lines, noted
from twindeck.twin.spec.camera_geometry import CameraGeometry


def zeros_of(model: Model, located: CameraLocation) -> list[JointZero]:
    """Those that the views determine, counted from the model's files."""
    arm = model.arm
    before = {each.joint: each.value for each in (model.calibration and model.calibration.zeros) or ()}
    found = []
    for joint, width in located.zeros.intervals.items():
        value, interval = rounded(np.array([before.get(joint, 0.0) + located.zeros.changes.get(joint, 0.0), width]))
        if abs(value) > 1:
            raise InputError(f"the zero of {joint} is off by {value:.2f}: check the model, and the joints' order")
        found.append(JointZero(joint, value, interval, "m" if arm.slides[arm.joints.index(joint)] else "rad"))
    return found


def with_zeros(model: Model, located: CameraLocation) -> Calibration:
    stock = model.stock
    calibration = model.calibration or Calibration(1, stock.joints, stock.chain, moving_mass(stock))
    zeros = {each.joint: each for each in (*(calibration.zeros or ()), *zeros_of(model, located))}
    found = replace(calibration, zeros=tuple(zeros[joint] for joint in stock.joints if joint in zeros) or UNSET)
    if not (found.residual and found.residual.surfaces) or found.zeros == calibration.zeros:
        return found
    found = replace(found, residual=replace(found.residual, surfaces=()) if found.residual.friction else UNSET)
    return noted(found, phrase("The learned surface is dropped, since the joints' zeros have changed. Fit again."))


def with_camera(model: Model, located: CameraLocation, name: str, on: str, source: str) -> Calibration:
    """A camera that was located without pictures keeps the lens that it had."""
    if located.warning:
        raise InputError(located.warning)
    calibration = with_zeros(model, located)
    x, y, z = rounded(located.camera[:3, 3])
    qx, qy, qz, qw = rounded(quaternions(located.camera))
    if located.size is not None:
        fx, fy, cx, cy, *distortion = rounded(located.lens)
        lens = tuple(distortion) if any(distortion) else ()
        camera = CameraGeometry(name, on, (x, y, z), (qw, qx, qy, qz), located.size, (fx, fy, cx, cy), lens)
        offset = located.time_offset[0] if located.time_offset else _offset_of(model, name)
        camera = replace(camera, time_offset=round(offset, 4))
    elif name in model.cameras:
        camera = replace(model.cameras[name], on=on, position=(x, y, z), orientation=(qw, qx, qy, qz))
    else:
        raise InputError(f"pose tracks say nothing of the lens of {name}: state it in the cell file, with a rough pose")
    along, about, length, angle = rounded(np.array([*located.widest, *located.held_out]))
    notes = (*located.notes, *left_out_lines(located.left_out))
    quality = CameraQuality(name, source[:200], located.views, (along, about), (length, angle), notes)
    cameras = {each.name: each for each in (*(calibration.cameras or ()), camera)}
    qualities = {each.camera: each for each in (*(calibration.camera_quality or ()), quality)}
    return replace(calibration, cameras=tuple(cameras.values()), camera_quality=tuple(qualities.values()))


def _offset_of(model: Model, name: str) -> float:
    return model.cameras[name].time_offset if name in model.cameras else 0.0
