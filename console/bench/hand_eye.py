"""Camera calibration: on rendered views whose answer is known, and against OpenCV's methods on a real arm's tracks."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from twindeck.console.bench.board_views import BOARD, BoardRig, pose_rows, write_table
from twindeck.console.bench.figure import Figure
from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.calibration.camera.board_views import GivenLens
from twindeck.twin.calibration.camera.boards import Board
from twindeck.twin.calibration.camera.locating import CameraLocation, ObservedViews, locate_camera, stretches
from twindeck.twin.calibration.camera.poses import (
    angle_between,
    inverse,
    nearest_rotations,
    posed,
    step_between,
    stepped,
)
from twindeck.twin.calibration.camera.sightings import TargetSightings
from twindeck.twin.calibration.camera.tables import paired_tracks, pictured_views
from twindeck.twin.calibration.camera.tool_motion import PoseMotion, tool_poses
from twindeck.twin.gate.progress import ignore_progress
from twindeck.twin.physics.model import Model

_RIGS = 5
_VIEWS = 25
_FIRST_SEED = 7000
_ROBOT_NOISE = np.repeat([np.radians(0.01), 0.0001], 3)
_FOLDS = 4
_METHODS = ("TSAI", "PARK", "HORAUD", "ANDREFF", "DANIILIDIS")
_WORLD_METHODS = ("SHAH", "LI")
_OPENCV_POSES = 150
"""Its methods take every pair of poses."""


def run(data: Path) -> Iterator[Figure]:
    yield from rendered(_RIGS)
    yield from real_tracks(data / "logs" / "hand_eye")


def rendered(rigs: int) -> Iterator[Figure]:
    model = Model.load("ur5e")
    for mount in ("tool", "base"):
        seeds = range(_FIRST_SEED, _FIRST_SEED + rigs)
        trials = [_trial(model, np.random.default_rng([seed, mount == "tool"]), mount) for seed in seeds]
        note = f"simulated; worst of {rigs} rigs, {_VIEWS} views each"
        for name in trials[0]:
            length, angle, zero = np.max([each[name] for each in trials], axis=0)
            yield Figure(f"Camera on the {mount}, {name}: position", 1000 * length, "mm", 1, note=note)
            yield Figure(f"Camera on the {mount}, {name}: orientation", np.degrees(angle), "°", 0.1, note=note)
            if zero:
                yield Figure(f"Camera on the {mount}: joint zeros", np.degrees(zero), "°", 0.1, note=note)


def _trial(model: Model, random: np.random.Generator, mount: str) -> dict[str, tuple[float, float, float]]:
    """The errors of the camera's position and orientation, and of the worst zero."""
    rig = BoardRig.drawn(model, random, _VIEWS, on_tool=mount == "tool")
    zeros = np.radians(random.uniform(-1, 1, 6)) * [0, 1, 1, 1, 1, 0]  # the outer two would only move a frame
    poses = stepped(rig.tool_poses(rig.joints), random.normal(0, _ROBOT_NOISE, (_VIEWS, 6)))
    readings = rig.joints - zeros + random.normal(0, 1e-4, rig.joints.shape)

    def locate(table: Path, lens: GivenLens) -> CameraLocation:
        views = pictured_views(table, Board.parse(BOARD), lens, model.arm, 0, ignore_progress)
        return locate_camera(views, on_tool=mount == "tool")

    with tempfile.TemporaryDirectory() as folder:
        names = rig.write_pictures(Path(folder), random)
        of_poses = write_table(Path(folder, "poses.csv"), names, "x,y,z,qx,qy,qz,qw", pose_rows(poses))
        of_joints = write_table(Path(folder, "joints.csv"), names, ",".join(model.arm.joints), readings)
        found = {
            "lens unknown": locate(of_poses, GivenLens()),
            "intrinsics given": locate(of_poses, GivenLens(rig.geometry.intrinsics)),
            "lens and zeros unknown": locate(of_joints, GivenLens()),
        }
    errors = {}
    for name, located in found.items():
        miss = step_between(rig.camera, located.camera)
        own = [located.zeros.changes.get(joint, 0.0) for joint in model.arm.joints]
        zero = np.abs(own - zeros).max() if located.zeros.undetermined else 0.0
        errors[name] = float(np.linalg.norm(miss[3:])), float(np.linalg.norm(miss[:3])), float(zero)
    return errors


def real_tracks(folder: Path) -> Iterator[Figure]:
    """Each quarter of the time is held out in turn. OpenCV, which finds no time offset, is given ours."""
    observed = paired_tracks(next(folder.glob("*base_link*")), next(folder.glob("*target*")))[0]
    seen = observed.sightings.poses
    errors: dict[str, list[Floats]] = {}
    for fold in range(_FOLDS):
        fitted = np.arange(len(seen)) * _FOLDS // len(seen) != fold
        ours = locate_camera([_part(observed, fitted)], on_tool=True)
        tool = tool_poses(observed.motion, ours.time_offset[0] if ours.time_offset else 0.0)
        for name, camera in {"ours": ours.camera, **_by_opencv(tool[fitted], seen[fitted])}.items():
            errors.setdefault(name, []).append(_held_out(tool @ camera @ seen, fitted))
    distance = 1000 * np.linalg.norm(seen[:, :3, 3], axis=1).mean()
    rms = {}
    for name, each in errors.items():
        length, angle = np.sqrt(np.square(np.concatenate(each)).mean(axis=0))
        rms[name] = np.hypot(length, np.radians(angle) * distance), length, angle
    own = rms.pop("ours")
    kinds = ("residual at the camera's distance", "mm"), ("the target's position", "mm"), ("its orientation", "°")
    for column, (what, unit) in enumerate(kinds):
        best = min(rms, key=lambda name: rms[name][column])
        note = f"OpenCV's best is {best}, with {rms[best][column]:.4g}"
        yield Figure(f"Real tracks, held out: {what}", own[column], unit, None if column else rms[best][0], note=note)


def _part(observed: ObservedViews, views: Mask) -> ObservedViews:
    assert isinstance(observed.motion, PoseMotion)
    track = observed.motion.track
    motion = PoseMotion(replace(track, views=track.views[views]))
    names = np.array(observed.names)[views].tolist()
    return ObservedViews(
        names, motion, TargetSightings(observed.sightings.poses[views]), stretches(len(names)), observed.offset
    )


def _by_opencv(tool: Floats, seen: Floats) -> dict[str, Floats]:
    def parts(poses: Floats, every: int = 1) -> tuple[list[Floats], list[Floats]]:
        return list(poses[::every, :3, :3].copy()), list(poses[::every, :3, 3:].copy())

    found = {}
    every = len(tool) // _OPENCV_POSES
    for name in _METHODS:
        method = getattr(cv2, f"CALIB_HAND_EYE_{name}")
        turn, shift = cv2.calibrateHandEye(*parts(tool, every), *parts(seen, every), method=method)
        found[name.title()] = posed(np.asarray(turn, float), np.asarray(shift, float).ravel())
    for name in _WORLD_METHODS:
        method = getattr(cv2, f"CALIB_ROBOT_WORLD_HAND_EYE_{name}")
        *_, turn, shift = cv2.calibrateRobotWorldHandEye(*parts(seen), *parts(inverse(tool)), method=method)
        found[name.title()] = inverse(posed(np.asarray(turn, float), np.asarray(shift, float).ravel()))
    return found


def _held_out(targets: Floats, fitted: Mask) -> Floats:
    """How far each other view puts the target, in mm and degrees, from where the fitted ones do on average."""
    mean = posed(nearest_rotations(targets[fitted, :3, :3].mean(axis=0)), targets[fitted, :3, 3].mean(axis=0))
    lengths = np.linalg.norm(targets[~fitted, :3, 3] - mean[:3, 3], axis=1)
    return np.column_stack([1000 * lengths, np.degrees(angle_between(targets[~fitted], mean))])
