"""A few dozen moments of real pictures, from a recording or a folder."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from twindeck.comms.messages import BasePose, Description, Percept, Picture, Sample, Status
from twindeck.comms.plain_pictures import MAX_PIXELS
from twindeck.twin.arrays import Floats, interpolated
from twindeck.twin.cameras.jpeg import decoded
from twindeck.twin.errors import InputError, listed
from twindeck.twin.logs.recording import Recording
from twindeck.twin.logs.timeline import Timeline
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.optics import travels
from twindeck.twin.physics.picture_effects import resized
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.pipeline.joint_matching import joint_columns
from twindeck.twin.task.quantities import object_states
from twindeck.twin.training.recorded_base import RecordedBase

MOST_MOMENTS = 48
FEWEST_MOMENTS = 5
_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_FIRST_SPACING = 0.2  # s
_SETTLED = 0.3  # s after a picture, by when its joints and objects have come
_OLDEST = 1.0  # s, for another camera's picture
_NEAR = 0.1  # s, for a sample or a percept


@dataclass(frozen=True)
class RealShot:
    """``joints`` is None where they are not known."""

    pixels: Pixels
    joints: Floats | None = None
    objects: Mapping[str, Sequence[float]] = field(default_factory=dict)
    base: Floats | None = None  # known with the joints, if it moves


@dataclass(frozen=True)
class RealPictures:
    moments: list[dict[str, RealShot]]  # by camera
    policy_hash: str = ""  # of the one that drove last


def in_folder(folder: Path, model: Model, cameras: Sequence[str]) -> RealPictures:
    """Those of one camera lie in the folder itself. Those of several lie in a folder with each one's name."""
    folders = {name: folder / name for name in cameras if (folder / name).is_dir()}
    if not folders and len(cameras) > 1:
        raise InputError(f"say with --camera which camera took the pictures in {folder}: {listed(cameras)}")
    shots = {}
    for name in folders or cameras:
        if travels(model.cameras[name], SceneState.of(model.arm.mjcf)):
            raise InputError(f"the camera {name!r} travels with the base, so it needs a recording, not a folder")
    for name, own in (folders or {cameras[0]: folder}).items():
        files = sorted(each for each in own.iterdir() if each.suffix.lower() in _SUFFIXES and each.name[0] != ".")
        if len(files) < FEWEST_MOMENTS:
            raise InputError(f"{own} has {len(files)} pictures, and the checks need at least {FEWEST_MOMENTS}")
        shots[name] = [RealShot(resized(_opened(each), model.cameras[name].size)) for each in _spread(files)]
    return RealPictures([dict(zip(shots, each, strict=True)) for each in zip(*shots.values(), strict=False)])


def _spread(files: list[Path]) -> list[Path]:
    return [files[index] for index in np.unique(np.linspace(0, len(files) - 1, MOST_MOMENTS).round().astype(int))]


def _opened(path: Path) -> Pixels:
    try:
        with Image.open(path, formats=["JPEG", "PNG", "BMP", "TIFF", "WEBP"]) as picture:
            if picture.width * picture.height > 4 * MAX_PIXELS:
                raise ValueError("it is too large")
            if picture.mode.startswith(("I", "F")):
                raise ValueError("it has more than 8 bits a value, as a depth picture does")
            return np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as a picture: {error}") from error


def in_recording(path: Path, model: Model, cameras: Sequence[str]) -> RealPictures:
    """Evenly over its whole length. Whenever there are too many, every other one goes."""
    recording = Recording(path)
    recorded = recording.cameras()
    present = [name for name in cameras if name in recorded]
    if not present:
        raise InputError(f"{path} has no pictures of the camera {listed(cameras)}")
    stream = _RecentStream(model)
    moments: list[dict[str, RealShot]] = []
    spacing = _FIRST_SPACING
    due = -np.inf
    for now in stream.follow(recording, present):
        if now >= due and (moment := stream.moment(now - _SETTLED, present)):
            moments.append(moment)
            due = now + spacing
            if len(moments) > MOST_MOMENTS:
                moments = moments[::2]
                spacing *= 2
                due = now + spacing
    stream.base.require(path)
    if len(moments) < FEWEST_MOMENTS:
        raise InputError(f"{path} has {len(moments)} usable pictures, and the checks need at least {FEWEST_MOMENTS}")
    return RealPictures(moments, stream.policy_hash)


class _RecentStream:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._samples: deque[tuple[float, list[float]]] = deque(maxlen=4000)
        self._percepts: deque[tuple[float, Percept]] = deque(maxlen=500)
        self._pictures: dict[str, deque[tuple[float, bytes]]] = {name: deque(maxlen=60) for name in model.cameras}
        self._columns: list[int] = []
        self.base = RecordedBase(model.arm, 2 * _OLDEST)
        self.policy_hash = ""

    def follow(self, recording: Recording, cameras: Sequence[str]) -> Iterator[float]:
        """Gives the time of each picture of those cameras."""
        timeline = Timeline()
        for message in recording.with_pictures():
            match message:
                case Sample():
                    self._samples.append((timeline.advance(message.time), message.position))
                case Description():
                    timeline.describe(message)
                    self._columns = joint_columns(self._model.arm, message.joints)
                    self._samples.clear()
                case Percept():
                    self._percepts.append((timeline.place(message.captured), message))
                case BasePose():
                    self.base.hear(timeline.place(message.time), message)
                case Status():
                    self.policy_hash = message.policy_hash
                case Picture() if message.camera in cameras:
                    shown = timeline.place(message.time) + self._model.cameras[message.camera].time_offset
                    self._pictures[message.camera].append((shown, message.jpeg))
                    yield shown

    def moment(self, time: float, cameras: Sequence[str]) -> dict[str, RealShot]:
        """It is empty unless each camera has a sound picture from about then."""
        found = {}
        for name in cameras:
            earlier = (each for each in reversed(self._pictures[name]) if time - _OLDEST <= each[0] <= time)
            if (picture := next(earlier, None)) is None or (shot := self._shot(name, *picture)) is None:
                return {}
            found[name] = shot
        return found

    def _shot(self, camera: str, time: float, jpeg: bytes) -> RealShot | None:
        model = self._model
        near = np.array([(when, *position) for when, position in self._samples if abs(when - time) < _NEAR])
        try:
            pixels = resized(np.asarray(decoded(jpeg)), model.cameras[camera].size)
        except (OSError, ValueError):
            return None
        if not len(near) or not self.base.covers(time):
            return None
        joints = np.append(interpolated(np.array(time), near[:, 0], near[:, 1:]), np.nan)[self._columns]
        when, percept = min(self._percepts, key=lambda each: abs(each[0] - time), default=(np.inf, None))
        objects = object_states(percept, model.cell.task) if abs(when - time) < _NEAR else {}
        return RealShot(pixels, np.where(np.isnan(joints), model.arm.rest, joints), objects, self.base.at(time))
