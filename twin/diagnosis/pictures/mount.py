"""A camera's lens and place, as far as the twin knows them, and what they tell of each picture."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import msgspec
import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.diagnosis.pictures.photo import CELL, Photo, enlarged, grown
from twindeck.twin.physics import rotations
from twindeck.twin.physics.base import advanced
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.sight_lines import SightLines, pixel_grid, rays_through
from twindeck.twin.spec.camera_geometry import CameraGeometry, Size, centred_intrinsics

GRID = 2 * CELL
"""Pixels between the rays that find the robot and the depth."""
_STEP_SECONDS = 0.01
_USUAL_FIELD_OF_VIEW = 45.0
_OBJECT_MARGIN = 0.035  # m, for perception's errors and an object's shadow
_STIRS = 0.002  # rad or m


@dataclass(frozen=True)
class RobotMoment:
    """``objects`` has each pose that is known, as x, y, z, w, x, y, z."""

    joints: Floats
    speed: Floats
    objects: Mapping[str, Floats]
    all_placed: bool  # whether the twin knows of everything that the task moves
    base: Floats  # its state, which is all zeros if it is fixed or unknown


@dataclass(frozen=True)
class Sighting:
    """One picture, with what the twin says of it. Masks have a value for each cell."""

    time: float
    photo: Photo
    joints: Floats  # and then the base's pose
    moving: bool  # whether the robot has moved since the last one
    all_placed: bool
    pose: Floats
    twist: Floats  # the camera's velocity (m/s) and rate of turn (rad/s), in the world
    robot: Mask
    hidden: Mask  # by what moves, with a margin
    lately_hidden: Mask  # now or in the last one, since a picture may be late


class CameraMount:
    """Without a ``geometry``, the lens is a usual one, it looks at a wall, and nothing is known to be in the way."""

    def __init__(self, geometry: CameraGeometry | None, model: Model | None, size: Size) -> None:
        self.size = size
        self.setting = hashlib.sha256(msgspec.json.encode([geometry, size, model and model.stock.mjcf])).hexdigest()
        """What was learned holds for as long as this is the same."""
        self._lines = SightLines(model.arm.mjcf, geometry) if geometry and model else None
        self.located = self._lines is not None
        self.rides = self._lines is not None and self._lines.rides
        self.travels = self._lines is not None and self._lines.travels
        """On a moving base, a loose mount looks like an error in the base's pose, and scenery comes and goes."""
        usual = CameraGeometry("", "", (0, 0, 0), (1, 0, 0, 0), size, centred_intrinsics(size, _USUAL_FIELD_OF_VIEW))
        self._lens = lens = (geometry or usual).resized(size)
        self.matrix = lens.matrix
        self.coefficients = lens.coefficients
        self.focal = lens.intrinsics[0]
        self.rotation = rotations.matrix_of(np.array(lens.orientation, float))
        """Of the optical frame, in the frame that it is on."""
        self.grid = pixel_grid(size, GRID)
        self.pixels = pixel_grid(size, 1).astype(np.float32)
        self._rays = rays_through(lens, self.grid)
        self._last: tuple[Floats, Mask] | None = None

    def sighting(self, time: float, photo: Photo, moment: RobotMoment) -> Sighting:
        pose = np.eye(4)
        twist: Floats = np.zeros(6)
        shape = self.grid.shape[:2]
        robot = objects = enlarged(np.zeros(shape, bool), GRID // CELL)
        if (lines := self._lines) is not None:
            earlier = moment.joints - _STEP_SECONDS * moment.speed
            before = lines.place(earlier, {}, advanced(moment.base, -_STEP_SECONDS)) if self.rides else None
            pose = lines.place(moment.joints, moment.objects, moment.base)
            if before is not None:
                turn = cv2.Rodrigues(pose[:3, :3] @ before[:3, :3].T)[0].ravel()
                twist = np.append(pose[:3, 3] - before[:3, 3], turn).astype(float) / _STEP_SECONDS
            robot = enlarged(lines.on_robot(pose, self._rays).reshape(shape), GRID // CELL)
            objects = enlarged(lines.near_objects(pose, self._rays, _OBJECT_MARGIN).reshape(shape), GRID // CELL)
        hidden = grown(robot, 1) | objects
        joints = np.append(moment.joints, moment.base[:7])
        last_joints, was_hidden = self._last or (joints, hidden)
        self._last = joints, hidden
        moving = bool(np.abs(joints - last_joints).max() > _STIRS)
        lately = grown(hidden if self.rides else hidden | was_hidden, 1)
        all_placed = moment.all_placed and self.located and not self.travels
        return Sighting(time, photo, joints, moving, all_placed, pose, twist, robot, hidden, lately)

    def scenery(self, pose: Floats, pixels: Floats) -> Floats:
        """(n, 3): the points of the world that those pixels show."""
        if not len(pixels):
            return np.zeros((0, 3))
        rays = rays_through(self._lens, pixels)
        depths = self._lines.depths(pose, rays) if self._lines else np.ones(len(rays))
        return np.asarray((rays * depths[:, None]) @ pose[:3, :3].T + pose[:3, 3])

    def project(self, points: Floats, pose: Floats, motion: Floats) -> tuple[Floats, Floats]:
        """The pixels (n, 2) and their derivatives (n, 2, 6) by ``motion``.

        That is how the scene has moved in the optical frame: a rotation vector, and then a shift.
        """
        local = (points - pose[:3, 3]) @ pose[:3, :3]
        local[:, 2] = np.maximum(local[:, 2], 0.3 * np.hypot(local[:, 0], local[:, 1]) + 1e-3)  # far out of view
        pixels, slopes = cv2.projectPoints(local, motion[:3], motion[3:], self.matrix, self.coefficients)
        return pixels.reshape(-1, 2).astype(float), slopes[:, :6].reshape(-1, 2, 6).astype(float)

    def displacement(self, motion: Floats) -> tuple[Floats, Floats]:
        """The camera's own: mm in the frame that it is on, and a rotation vector in degrees in its optical frame."""
        turn = cv2.Rodrigues(motion[:3])[0]
        return -1000 * self.rotation @ turn.T @ motion[3:], -motion[:3] * 180 / math.pi
