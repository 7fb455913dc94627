"""Rendered views of a chessboard by a camera whose pose, lens and joint zeros are known."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from twindeck.twin.arrays import Floats
from twindeck.twin.calibration.camera.poses import inverse, posed, quaternions, step_between, stepped
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.look import CameraChange, Chessboard, Look
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.renderer import Renderer
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.camera_geometry import CameraGeometry

SQUARE = 0.025
BOARD = f"chess:9x6:{SQUARE}"
_START = np.array([2.84, -1.64, 2.05, -1.98, -1.57, -1.87])
_DISTANCES = 0.3, 0.55
_TURNS = np.radians([35, 35, 70])
_FACING = np.diag([1.0, -1.0, -1.0, 1.0])


@dataclass(frozen=True)
class BoardRig:
    """A UR5e. The board's z points away from the camera, and ``joints`` are the true ones in each view."""

    model: Model
    camera: Floats
    board: Floats
    geometry: CameraGeometry
    joints: Floats

    @classmethod
    def drawn(cls, model: Model, random: np.random.Generator, views: int, *, on_tool: bool) -> "BoardRig":
        kinematics = Kinematics(model.stock)
        home = _tool_pose(kinematics, _START)
        carried = stepped(
            posed(np.eye(3), np.array([0, 0, 0.08])), random.uniform(-1, 1, 6) * np.repeat([0.2, 0.04], 3)
        )
        ahead = posed(np.eye(3), np.array([0, 0, 0.4]))
        if on_tool:
            camera = carried
            board = posed(np.eye(3), np.array([0, 0, -0.1])) @ home @ carried @ posed(np.eye(3), np.array([0, 0, 0.2]))
        else:
            board = carried @ _FACING
            camera = home @ board @ inverse(ahead)
        fx = random.uniform(560, 640)
        lens = fx, fx * random.uniform(0.998, 1.002), random.normal(319.5, 5), random.normal(239.5, 5)
        distortion = random.uniform(-0.2, 0.1), random.uniform(0, 0.1)
        x, y, z, w = quaternions(camera)
        mount = "tool" if on_tool else ""
        geometry = CameraGeometry("camera", mount, tuple(camera[:3, 3]), (w, x, y, z), (640, 480), lens, distortion)
        sights = _sights(random)
        tools = (
            board @ inverse(each) @ inverse(camera) if on_tool else camera @ each @ inverse(board) for each in sights
        )
        reached = (joints for joints in (_reach(kinematics, tool) for tool in tools) if joints is not None)
        return cls(model, camera, board, geometry, np.array([next(reached) for _ in range(views)]))

    def tool_poses(self, joints: Floats) -> Floats:
        kinematics = Kinematics(self.model.stock)
        return np.array([_tool_pose(kinematics, each) for each in joints])

    def picture(self, joints: Floats, random: np.random.Generator) -> Image.Image:
        """Blurred by 0.7 px, with noise of 3 grey levels and dark corners."""
        mjcf = self.model.stock.mjcf
        scene = SceneState.of(mjcf)
        scene.place(joints, 0 * joints, {}, {})
        board = self.board if self.geometry.on else self.tool_poses(joints[None])[0] @ self.board
        chessboard = Chessboard(SQUARE, pose=tuple((board @ _FACING)[:3].ravel()))
        look = Look(noise=3, vignette=0.3, cameras=(CameraChange(blur=0.7),), chessboard=chessboard)
        return Image.fromarray(Renderer.of(mjcf).picture(scene, self.geometry, look, random=random, samples=3))

    def write_pictures(self, folder: Path, random: np.random.Generator) -> list[str]:
        names = [f"{index:02}.jpg" for index in range(len(self.joints))]
        for name, joints in zip(names, self.joints, strict=True):
            self.picture(joints, random).save(folder / name, quality=90)
        return names


def write_table(path: Path, names: list[str], columns: str, rows: Floats) -> Path:
    lines = (",".join([name, *(f"{each:.9g}" for each in row)]) for name, row in zip(names, rows, strict=True))
    path.write_text("\n".join([f"image,{columns}", *lines, ""]), encoding="utf-8")
    return path


def pose_rows(poses: Floats) -> Floats:
    return np.column_stack([poses[:, :3, 3], quaternions(poses)])


def _sights(random: np.random.Generator) -> Iterator[Floats]:
    """Poses of the board in the camera's frame, all over the picture."""
    while True:
        distance = random.uniform(*_DISTANCES)
        room = np.array([0.5 * distance - 0.14, 0.38 * distance - 0.12]).clip(0)
        turn = random.uniform(-_TURNS, _TURNS)
        rolled = stepped(np.eye(4), np.array([0, 0, turn[2], 0, 0, 0]))
        yield stepped(rolled, np.array([*turn[:2], 0, *random.uniform(-room, room), distance]))


def _tool_pose(kinematics: Kinematics, joints: Floats) -> Floats:
    point = kinematics.move(joints)
    return posed(kinematics.tool_rotation, point)


def _reach(kinematics: Kinematics, tool: Floats) -> Floats | None:
    joints = _START.copy()
    for _ in range(25):
        miss = step_between(_tool_pose(kinematics, joints), tool)[[3, 4, 5, 0, 1, 2]]
        if math.hypot(*miss) < 1e-3:
            return joints
        joints += np.linalg.lstsq(kinematics.jacobian(), miss)[0].clip(-0.3, 0.3)
    return None
