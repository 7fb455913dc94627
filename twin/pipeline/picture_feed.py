"""Chooses a few pictures a second from each camera, and has them watched once the joints of their moment are known.

Everything goes by the stream's own times and order, so a recording gives what was found live.
"""

import bisect
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from twindeck.comms.messages import BasePose, CameraReference
from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS
from twindeck.twin.history.base_columns import BASE_FIX, located_state
from twindeck.twin.history.poses import PICTURES_PLACED, object_names, pose_columns, shift_column
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.base import advanced
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.camera_geometry import CameraGeometry

if TYPE_CHECKING:
    from twindeck.twin.diagnosis.pictures.mount import RobotMoment
    from twindeck.twin.diagnosis.pictures.picture_watch import PictureWatch

LOOK_SECONDS = 0.4
MOST_CAMERAS = 8
_RIDING_LOOK_SECONDS = 0.24  # since only some of its pictures are of a view that it knows
_STEP_SECONDS = 0.04
_REMEMBERED_BLOCKS = 150
_UNLOCATED_BLOCKS = 200
"""After so many without the pose of a moving base, its cameras are watched as those whose pose is not known."""
_MOST_WAITING = 4
_SILENCE_SECONDS = 4.0
_CHANGE_SECONDS = 20.0
_KEEP_SECONDS = 300.0
"""A reference is kept again soon after it has changed, and at least this often."""
_OF_THE_SCENE = ("light_changed", "new_object")


@dataclass
class _FedCamera:
    geometry: CameraGeometry | None = None
    stored: bytes = b""
    watch: "PictureWatch | None" = None
    waiting: deque[tuple[float, Callable[[], bytes]]] = field(default_factory=lambda: deque(maxlen=_MOST_WAITING))
    slot: int | None = None
    heard: float = math.inf
    kept: tuple[float, int] = -math.inf, 0


class PictureFeed:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.columns: tuple[str, ...] = ()
        """What it adds to a frame."""
        self._cameras: dict[str, _FedCamera] = {}
        self._model: Model | None = None
        self._geometries: dict[str, CameraGeometry] = {}
        self._declared: list[str] = []
        self._rows: deque[Sequence[float]] = deque(maxlen=_REMEMBERED_BLOCKS)
        self._joints = -1
        self._base_columns: list[int] = []
        self._carrier: BasePose | None = None
        self._unlocated = 0
        self._objects: dict[str, int] = {}
        self._references: list[CameraReference] = []
        self._shifts: list[float] = []

    def describe(self, model: Model | None, joints: int, columns: Sequence[str]) -> None:
        """``columns`` are those of the rows to come. A camera whose geometry has changed is learned anew."""
        if model is self._model and joints == self._joints:
            return
        self._model = model
        self._joints = joints
        self._rows.clear()
        self._declared = [each.name for each in model.cell.cameras] if model else []
        self._base_columns = [columns.index(name) for name in BASE_FIX if name in columns]
        self._unlocated = 0
        names = object_names(model.arm, model.cell.task) if model else []
        self._objects = {name: columns.index(pose_columns(name)[0]) for name in names}
        self.columns = (PICTURES_PLACED, shift_column(""), *map(shift_column, self._declared))
        self._begin_again()

    def carry(self, pose: BasePose) -> None:
        """Of a robot whose twin has no moving base, and so no frames that tell of one."""
        self._carrier = pose

    def add(self, name: str, taken: float, jpeg: Callable[[], bytes]) -> None:
        """``taken`` is on the timeline. The JPEG is asked for only if the picture is looked at."""
        if (camera := self._camera(name)) is None:
            return
        geometry = camera.geometry
        slot = math.floor(taken / (_RIDING_LOOK_SECONDS if geometry and geometry.on else LOOK_SECONDS))
        if slot != camera.slot:
            camera.slot = slot
            lag = camera.watch.reference.lag.seconds if camera.watch else 0.0
            camera.waiting.append((taken + (geometry.time_offset if geometry else 0.0) - lag, jpeg))

    def recall(self, reference: CameraReference) -> None:
        """One that this feed may have made itself, and that a recording repeats, changes nothing."""
        camera = self._camera(reference.camera)
        if camera is not None and (camera.watch is None or not reference.data):
            self._cameras[reference.camera] = _FedCamera(camera.geometry, reference.data)
            self._references = [each for each in self._references if each.camera != reference.camera]
            self._refresh()

    def take_references(self) -> list[CameraReference]:
        references = self._references
        self._references = []
        return references

    def advance(self, row: Sequence[float]) -> list[float]:
        """With each frame, which begins with its time and the joints' positions. Returns its own part of it."""
        now = row[0]
        span = now - self._rows[-1][0] if self._rows else 0.0
        if span > GAP_SECONDS:
            self._rows.clear()
            for camera in self._cameras.values():
                camera.heard = max(camera.heard, now)
        self._rows.append(row)
        placed = self._is_placed(row)
        self._follow_base(placed=placed)
        looks = max(round(span / BLOCK_SECONDS), 1)  # cameras take turns, so that no frame waits for several
        for name, camera in self._cameras.items():
            while looks and camera.waiting and camera.waiting[0][0] <= now:
                looks -= 1
                self._look(name, camera, *camera.waiting.popleft())
                self._refresh()
            if now - camera.heard > _SILENCE_SECONDS:
                self._refresh()
        return [1.0 if placed else math.nan, *self._shifts]

    def _is_placed(self, row: Sequence[float]) -> bool:
        """Whether the twin knows where the robot is in the cell."""
        if self._base_columns:
            return located_state(np.array([row[each] for each in self._base_columns])) is not None
        return self._carrier is None

    def _follow_base(self, *, placed: bool) -> None:
        was_lost = self._is_lost
        self._unlocated = 0 if placed else self._unlocated + 1
        if self._is_lost != was_lost:
            self._begin_again()

    @property
    def _is_lost(self) -> bool:
        return self._unlocated > (_UNLOCATED_BLOCKS if self._base_columns else 0)

    def _begin_again(self) -> None:
        self._geometries = {} if self._is_lost else _geometries(self._model)
        self._cameras = {
            name: _FedCamera(self._geometries.get(name), each.stored) for name, each in self._cameras.items()
        }
        self._refresh()

    def _camera(self, name: str) -> _FedCamera | None:
        if name not in self._cameras and (len(self._cameras) < MOST_CAMERAS or name in self._declared):
            self._cameras[name] = _FedCamera(self._geometries.get(name))
        return self._cameras.get(name)

    def _look(self, name: str, camera: _FedCamera, time: float, jpeg: Callable[[], bytes]) -> None:
        from twindeck.twin.diagnosis.pictures.mount import CameraMount  # OpenCV is slow to load
        from twindeck.twin.diagnosis.pictures.photo import Photo
        from twindeck.twin.diagnosis.pictures.picture_watch import PictureWatch
        from twindeck.twin.diagnosis.pictures.scatter import proofs_for

        photo = Photo.decoded(jpeg())
        if photo is None:
            return
        camera.heard = now = self._rows[-1][0]
        if time < self._rows[0][0]:  # too late to be held against the joints
            return
        row = self._rows[min(bisect.bisect_left(self._rows, time, key=itemgetter(0)), len(self._rows) - 1)]
        if camera.geometry is not None and not self._is_placed(row):
            return
        moment = self._moment(time, row)
        if camera.watch is None or camera.watch.mount.size != photo.size:
            mount = CameraMount(camera.geometry, self._model, photo.size)
            proofs = proofs_for(self._joints, self._model.arm.wheels if self._model else None)
            camera.watch = PictureWatch(name, mount, proofs, camera.stored)
        camera.watch.see(time, photo, moment)
        then, lessons = camera.kept
        if camera.watch.lessons and now - then > (
            _KEEP_SECONDS if camera.watch.lessons == lessons else _CHANGE_SECONDS
        ):
            camera.kept = now, camera.watch.lessons
            camera.stored = camera.watch.reference.packed(now)
            self._references.append(CameraReference(name, camera.stored))

    def _moment(self, time: float, row: Sequence[float]) -> "RobotMoment":
        from twindeck.twin.diagnosis.pictures.mount import RobotMoment

        poses = {each: np.array(row[column : column + 7]) for each, column in self._objects.items()}
        placed = {each: pose for each, pose in poses.items() if np.isfinite(pose).all()}
        task = self._model.cell.task if self._model else None
        all_placed = task is not None and all(each in placed for each in task.objects)
        joints = self._joints_at(time)
        speed = (joints - self._joints_at(time - _STEP_SECONDS)) / _STEP_SECONDS
        return RobotMoment(joints, speed, placed, all_placed, np.nan_to_num(self._base_at(time, row)))

    def _base_at(self, time: float, row: Sequence[float]) -> Floats:
        if self._base_columns:
            return advanced(np.array([row[each] for each in self._base_columns[:-1]]), time - row[0])
        return np.array(self._carrier.state) if self._carrier else np.zeros(13)

    def _joints_at(self, time: float) -> Floats:
        rows = self._rows
        after = min(bisect.bisect_left(rows, time, key=itemgetter(0)), len(rows) - 1)
        early, late = (np.array(rows[each][: 1 + self._joints]) for each in (max(after - 1, 0), after))
        joints = early[1:] + (late[1:] - early[1:]) * max(time - early[0], 0) / max(late[0] - early[0], 1e-9)
        return np.asarray(np.where(np.isnan(joints), self._model.arm.rest if self._model else 0.0, joints))

    def _refresh(self) -> None:
        shifts = {name: each.watch.shift for name, each in self._cameras.items() if each.watch}
        worst = max((each for each in shifts.values() if not math.isnan(each)), default=math.nan)
        self._shifts = [worst, *(shifts.get(name, math.nan) for name in self._declared)]
        found = [each for name, camera in self._cameras.items() for each in self._findings_of(name, camera)]
        earlier = self.findings
        self.findings = [each for each in found if each.cause not in _OF_THE_SCENE]
        for cause in _OF_THE_SCENE:  # what several cameras see is one occurrence
            if alike := [each for each in found if each.cause == cause]:
                first = min(alike, key=lambda each: (each.variant == "on robot", each.onset))
                onset = next((each.onset for each in earlier if each.cause == cause), first.onset)
                self.findings.append(replace(first, source=cause, onset=onset))

    def _findings_of(self, name: str, camera: _FedCamera) -> list[Finding]:
        found = camera.watch.findings if camera.watch else []
        quiet = self._rows[-1][0] - camera.heard if self._rows else 0.0
        if quiet > _SILENCE_SECONDS and name in self._declared:
            silent = Finding(f"silent {name}", camera.heard, "picture_frozen", None, round(quiet), None, "silent", name)
            return [silent, *(each for each in found if each.cause != silent.cause)]
        return found


def _geometries(model: Model | None) -> dict[str, CameraGeometry]:
    if model is None:
        return {}
    try:
        return model.cameras
    except InputError:  # the cell names a frame that this model lacks
        return {}
