"""A simulated cell's cameras: what each one sees of the true state."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.look import Chessboard, Look, NewObject
from twindeck.twin.physics.optics import mount_pose
from twindeck.twin.physics.props import board_pose, free_spot
from twindeck.twin.physics.renderer import Renderer, ScenePose
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.spec.camera_geometry import CameraGeometry, Size


@dataclass(frozen=True)
class Exposure:
    """All that decides one picture. Any thread may render it, at any later time."""

    mjcf: str
    pose: ScenePose
    geometry: CameraGeometry
    look: Look
    noise_seed: tuple[int, ...]

    def picture(self, size: Size | None = None) -> Pixels:
        random = np.random.default_rng(self.noise_seed) if self.look.noise else None
        return Renderer.of(self.mjcf).picture(self.pose, self.geometry, self.look, size, random)


class RenderedCameras:
    """It remembers what a look does not: a frozen camera's last picture, and where things were put."""

    def __init__(self, scene: SceneState, home: Floats, seed: int) -> None:
        self._home = home
        self._scene = scene
        self._seed = seed
        self._count = 0
        self._last: dict[str, Exposure] = {}
        self._placed: dict[NewObject, NewObject] = {}
        self._boards: dict[str, Floats] = {}

    def expose(self, cameras: Mapping[str, CameraGeometry], name: str, look: Look) -> Exposure:
        if name not in cameras:
            raise InputError(f"there is no camera {name!r} with a known pose; those are {listed(cameras)}")
        if name in self._last and any(each.frozen for each in look.changes_of(name)):
            return self._last[name]
        if (new := look.new_object) is not None and new.position is None:
            look = dataclasses.replace(look, new_object=self._placed_object(new, cameras))
        if (board := look.chessboard) is not None and not board.pose:
            look = dataclasses.replace(look, chessboard=self._placed_board(board, cameras))
        self._count += 1
        pose = ScenePose.of(self._scene, cameras[name])
        self._last[name] = Exposure(self._scene.arm.mjcf, pose, cameras[name], look, (self._seed, self._count))
        return self._last[name]

    def _placed_object(self, new: NewObject, cameras: Mapping[str, CameraGeometry]) -> NewObject:
        if new not in self._placed:
            position = free_spot(self._scene, cameras.values(), new.size, np.random.default_rng(new.seed))
            self._placed = {new: dataclasses.replace(new, position=position)}
        return self._placed[new]

    def _placed_board(self, board: Chessboard, cameras: Mapping[str, CameraGeometry]) -> Chessboard:
        """It is put there while the robot is at home."""
        if board.on not in self._boards:
            at_home = SceneState(self._scene.arm)
            base = self._scene.base.state() if self._scene.base else None
            at_home.place(self._home, 0 * self._home, {}, {}, base)
            self._boards[board.on] = board_pose(at_home, cameras.values(), board.on)
        pose = mount_pose(board.on, self._scene) @ self._boards[board.on]
        return dataclasses.replace(board, pose=tuple(pose[:3].ravel().tolist()))
