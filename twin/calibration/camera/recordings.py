"""Chooses views from a recording or a bag: the slowest moment in each stretch of the tool's motion."""

import io
from collections.abc import Callable
from contextlib import closing
from functools import partial

import numpy as np
from PIL import Image

from twindeck.twin.arrays import Floats, interpolated
from twindeck.twin.calibration.camera.board_views import GivenLens, board_views
from twindeck.twin.calibration.camera.boards import Board
from twindeck.twin.calibration.camera.consensus import time_offset
from twindeck.twin.calibration.camera.corners import NO_PICTURE, Grey, read_grey
from twindeck.twin.calibration.camera.locating import ObservedViews, require_diversity, stretches
from twindeck.twin.calibration.camera.tool_motion import JointMotion, ViewTrack, tool_poses
from twindeck.twin.errors import InputError, listed
from twindeck.twin.fidelity.base_track import base_along
from twindeck.twin.gate.progress import Progress
from twindeck.twin.importers.bag_pictures import BagPictures
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.picture_index import BagCameras
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.opening import LogSource

_VIEWS = 60
_PERIOD = 0.1  # s
_SETTLING = 7  # periods, over which a moment's speed is taken
_LONGEST_OFFSET = 1.0  # s, to either side
_MOST_MOMENTS = 50_000
_STILL = 0.003, 0.005  # m, rad


class RecordedViews:
    def __init__(self, source: LogSource, model: Model, group: int, camera: str) -> None:
        """With no ``camera`` named, the log must have just one."""
        self._source = source
        self._model = model
        self._group = group
        self._bag = BagCameras()
        self._stamps: dict[str, list[float]] = {}
        self._origin = np.inf
        for piece in source.pieces(others=True):
            self._origin = min(self._origin, piece.time.item(0))
            if piece.picture_index:
                self._bag.add(piece.picture_index)
            for picture in piece.pictures:
                self._stamps.setdefault(picture.camera, []).append(picture.time)
        self._stamps |= {topic: rows["time"].tolist() for topic, rows in self._bag.rows.items()}
        self._key = self._chosen(camera)
        self.camera = self._key.strip("/")

    def observed(self, board: Board, lens: GivenLens, progress: Progress, *, on_tool: bool) -> ObservedViews:
        arm = self._model.arm
        log = self._source.table_for(self._model)
        time, rows = self._joints(log)
        stamps = self._slowest(time, rows)
        if arm.floating and on_tool:
            self._require_still_base(log, stamps - self._origin)
        require_diversity(tool_poses(JointMotion(arm, self._group, ViewTrack(time, rows, stamps))))
        views, left_out = board_views(self._pictures(stamps), board, lens, progress)
        names = [f"{stamp - self._origin:.2f} s" for stamp in stamps]
        kept = [index for index in range(len(stamps)) if index not in left_out]
        near = np.unique((stamps[kept, None] + np.arange(-_LONGEST_OFFSET, _LONGEST_OFFSET, 0.02)).round(2))
        tool = tool_poses(JointMotion(arm, self._group, ViewTrack(time, rows, near)))
        within = -_LONGEST_OFFSET, _LONGEST_OFFSET
        offset = time_offset(near, tool, stamps[kept], views.poses, views.symmetries, within)
        motion = JointMotion(arm, self._group, ViewTrack(time, rows, stamps[kept]))
        reasons = {names[index]: reason for index, reason in sorted(left_out.items())}
        return ObservedViews([names[index] for index in kept], motion, views, stretches(len(kept)), offset, (), reasons)

    def _chosen(self, camera: str) -> str:
        path = self._source.path
        if not self._stamps:
            raise InputError(f"{path} has no pictures")
        keys = [key for key in self._stamps if camera.strip("/") in ("", key.strip("/"))]
        keys = keys or [key for key in self._stamps if camera in key.split("/")]
        if len(keys) != 1:
            raise InputError(f"{path} has the cameras {listed(self._stamps, longest=100)}: choose one with --camera")
        return keys[0]

    def _require_still_base(self, log: JointLog, times: Floats) -> None:
        """The board has to stay where it is in the base's frame. Without a pose, the wheels tell."""
        arm = self._model.arm
        rows = np.searchsorted(log.time, times).clip(0, len(log.time) - 1)
        poses = base_along(log, arm).state[rows, :7]
        poses = poses[np.isfinite(poses).all(axis=1)]
        shift = np.linalg.norm(poses[:, :3] - poses[:1, :3], axis=1).max(initial=0)
        turn = 2 * np.arccos(np.abs(poses[:, 3:] @ poses[:1, 3:].T).min(initial=1))
        if arm.wheels is not None:
            angles = np.unwrap(log.quantity("position")[rows][:, arm.wheels.joints], axis=0)
            shift = np.fmax(shift, (np.ptp(angles, axis=0) * arm.wheels.radii).max())
        if shift > _STILL[0] or turn > _STILL[1]:
            moved = f"{1000 * shift:.0f} mm and {np.degrees(turn):.1f}°"
            raise InputError(f"{self._source.path}: the base moves by {moved} between views, and has to stand still")

    def _joints(self, log: JointLog) -> tuple[Floats, Floats]:
        """Times on the pictures' timeline, and all of the arm's joints. Those of other limbs rest."""
        arm = self._model.arm
        own = list(arm.groups[self._group].joints)
        positions = log.quantity("position")[:, own]
        measured = np.isfinite(positions).all(axis=1)
        if measured.sum() < 2:
            raise InputError(f"{self._source.path} does not have the position of every joint that moves the tool")
        rows = np.tile(arm.rest, (measured.sum(), 1))
        rows[:, own] = np.where(arm.continuous[own], np.unwrap(positions[measured], axis=0), positions[measured])
        return log.time[measured] + self._origin, rows

    def _slowest(self, time: Floats, rows: Floats) -> Floats:
        """The pictures' times. Where the tool came to rest, that is the stretch's slowest moment."""
        stamps = np.unique(self._stamps[self._key])
        stamps = stamps[ViewTrack(time, rows, stamps).covered(0.0)]
        stamps = stamps[:: len(stamps) // _MOST_MOMENTS + 1]
        if not len(stamps):
            raise InputError(f"{self._source.path}: no picture of {self.camera} is stamped within the joints' times")
        around = interpolated(stamps[:, None] + _PERIOD * (np.arange(_SETTLING) - _SETTLING // 2), time, rows)
        speeds = np.abs(np.diff(around, axis=1)).sum(axis=(1, 2))
        places = around[:, _SETTLING // 2]
        travel = np.abs(np.diff(places, axis=0, prepend=places[:1])).sum(axis=1).cumsum()
        parts = (travel * (_VIEWS - 1) / max(travel[-1], 1e-9)).round()
        order = np.lexsort((speeds, parts))
        return stamps[order[np.unique(parts[order], return_index=True)[1]]]

    def _pictures(self, stamps: Floats) -> list[Callable[[], Grey]]:
        if self._key in self._bag.rows:
            with closing(BagPictures(self._bag)) as bag:
                greys = [self._from_bag(bag, stamp) for stamp in stamps.tolist()]
            return [grey.copy for grey in greys]
        wanted = set(stamps.tolist())
        pictures = (each for piece in self._source.pieces(others=True) for each in piece.pictures)
        jpegs = {each.time: each.jpeg for each in pictures if each.camera == self._key and each.time in wanted}
        return [partial(self._from_jpeg, jpegs[stamp]) for stamp in stamps.tolist()]

    def _from_jpeg(self, jpeg: bytes) -> Grey:
        try:
            return read_grey(io.BytesIO(jpeg))
        except (OSError, ValueError):
            return NO_PICTURE

    def _from_bag(self, bag: BagPictures, stamp: float) -> Grey:
        try:
            found = bag.at(self._key, stamp)
        except ValueError:
            found = None
        return NO_PICTURE if found is None else np.asarray(Image.fromarray(found[1]).convert("L"))
