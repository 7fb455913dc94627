"""What the 3D view adds for a base that moves: a camera that follows, the ground, its path, contacts and command."""

import math
from dataclasses import replace

import numpy as np

from twindeck.comms.phrases import Phrase, phrase
from twindeck.console import theme
from twindeck.console.model import base_path
from twindeck.console.model.session import Session
from twindeck.console.viewport.camera import OrbitCamera
from twindeck.console.viewport.floor_and_zones import CIRCLE, floor_lines, path_lines
from twindeck.twin.arrays import Floats
from twindeck.twin.history.base_columns import BASE_COMMAND, BASE_ESTIMATED, BASE_POSE, contact_columns
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import heading_of, tilt_of
from twindeck.twin.physics.feet import Feet
from twindeck.twin.physics.geometry import floor_height

_LEASH = 0.06  # of the camera's distance
_STEP = 0.1  # m by which the ground must differ from the grid for that to move
_UPRIGHT = 0.5  # rad
_ARROW_SECONDS = 1.0
_SLOWEST = 0.02  # m/s or rad/s


class MovingBase:
    """Call ``update`` before each picture. ``pose`` is then the base's, or the model's own while that is not known."""

    def __init__(self, arm: Arm, session: Session) -> None:
        self._session = session
        self._feet = Feet(arm)
        self._modelled = np.append(arm.model.body_pos[arm.base], arm.model.body_quat[arm.base])
        self._floor = self.ground = floor_height(arm.model)
        self._followed: Floats | None = None
        self.pose = self._modelled
        self.is_known = False

    def update(self) -> None:
        pose = self._session.values(BASE_POSE)
        self.is_known = bool(np.isfinite(pose).all() and pose[3:].any())
        self.pose = pose if self.is_known else self._modelled
        self._feet.place(self._session.joints("position"), self.pose[3:] / np.linalg.norm(self.pose[3:]))
        lowest = self.pose[2] - self._feet.height
        if tilt_of(self.pose) < _UPRIGHT and abs(lowest - self._floor) < _STEP:
            self.ground = self._floor
        elif tilt_of(self.pose) < _UPRIGHT and abs(lowest - self.ground) > _STEP:  # on stairs, or up a slope
            self.ground = lowest

    def centre_on(self, camera: OrbitCamera) -> None:
        """Moves a camera that takes in the model's own pose to where the base is, and turns it with the base."""
        self.update()
        turn = heading_of(self.pose) - heading_of(self._modelled)
        camera.centre = self.pose[:3] + rotations.matrix_of(rotations.about_z(turn)) @ (
            camera.centre - self._modelled[:3]
        )
        camera.azimuth += math.degrees(turn)
        self._followed = self.pose[:3]

    def follow(self, camera: OrbitCamera) -> None:
        """The orbit, the zoom and any panning stay the user's."""
        session = self._session
        point = base_path.followed_point(session.store, session.playback.time, _LEASH * camera.distance)
        point = point if point is not None and self.is_known else self.pose[:3]
        if self._followed is not None:
            camera.centre = camera.centre + point - self._followed
        self._followed = point

    def riding(self, camera: OrbitCamera) -> OrbitCamera:
        """The same camera in the frame that rides with the base, where the model stands as its file has it."""
        turn = heading_of(self.pose) - heading_of(self._modelled)
        centre = (camera.centre - self.pose[:3]) @ rotations.matrix_of(rotations.about_z(turn)) + self._modelled[:3]
        return replace(camera, centre=centre, azimuth=camera.azimuth - math.degrees(turn))

    def lines(self, camera: OrbitCamera) -> Floats:
        """The floor around what the camera looks at, and the path and the contacts on it."""
        session = self._session
        path = base_path.path(session.store, session.playback.time)
        path[:, 2] = self.ground
        floor = floor_lines(self.ground, camera.distance / 4, camera.centre[:2])
        rings = [
            path_lines(sole + share * self.ring(camera), theme.SCENE.text, 1.0)
            for sole in self.contacts()
            for share in (0.9, 1.0, 1.1)
        ]
        return np.concatenate([floor, path_lines(path, theme.SCENE.text, 0.25), *rings])

    def ring(self, camera: OrbitCamera) -> Floats:
        """Around a foot that is on the ground."""
        return np.asarray(CIRCLE * 0.015 * camera.distance)

    @property
    def has_contacts(self) -> bool:
        return bool(np.isfinite(self._session.values(contact_columns(self._feet.names))).any())

    def contacts(self) -> Floats:
        """(feet, 3): the soles of those that are on the ground."""
        down = self._session.values(contact_columns(self._feet.names)) > 0
        return np.asarray((self.pose[:3] + self._feet.soles())[down])

    @property
    def command_text(self) -> str:
        """Empty while the base is told to stand, or is told nothing."""
        forward, left, turn = self._session.values(BASE_COMMAND).tolist()
        parts = (math.hypot(forward, left), "m/s"), (abs(turn), "rad/s")
        return ", ".join(f"{size:.2f} {unit}" for size, unit in parts if size > _SLOWEST)

    def command(self, longest: float) -> Floats:
        """(points, 3) on the ground: where the velocity command leads in a second. Turning on the spot, an arc."""
        forward, left, turn = self._session.values(BASE_COMMAND).tolist()
        speed = math.hypot(forward, left)
        seconds = min(_ARROW_SECONDS, longest / max(speed, _SLOWEST))
        angles = heading_of(self.pose) + np.linspace(0, turn * seconds, 13)
        if speed > _SLOWEST:
            steps = np.exp(1j * angles) * complex(forward, left) * seconds / (len(angles) - 1)
            points = np.append(0, steps[:-1].cumsum())
        else:
            points = np.exp(1j * angles) * longest
        points += complex(*self.pose[:2])
        return np.column_stack([points.real, points.imag, np.full(len(points), self.ground)])

    @property
    def remark(self) -> Phrase | None:
        """What the picture alone would not tell."""
        if self._session.value(BASE_ESTIMATED) > 0:
            return phrase("Base estimated from the IMU and the joints")
        if self.is_known:
            return None
        return phrase("Base unknown: drawn upright, whether it is or not")
