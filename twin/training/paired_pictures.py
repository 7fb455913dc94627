"""A recording's pictures, each beside the twin's with the robot as it was. Where the objects were is not read."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from twindeck.comms.messages import BasePose, Description, Picture, Sample
from twindeck.twin.arrays import Floats, Indices, interpolated
from twindeck.twin.cameras.jpeg import decoded
from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import runner_for
from twindeck.twin.logs.recording import Recording
from twindeck.twin.logs.timeline import Timeline
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.picture_effects import resized
from twindeck.twin.physics.renderer import ScenePose
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.spec.camera_geometry import Size
from twindeck.twin.training.camera_examples import moments_of, nearest_moment
from twindeck.twin.training.recorded_base import RecordedBase
from twindeck.twin.world.policy_views import PolicyViews
from twindeck.twin.world.recorded_look import bodies_shown
from twindeck.twin.world.rendered_cameras import Exposure

_MOST_PICTURES = 240
_FEWEST_PICTURES = 30
_LONGEST_SIDE = 160  # pixels
_SAMPLE_SPACING = 0.008  # s
_FURTHEST_SAMPLE = 0.1  # s from a picture
_TWIN_EPISODES = 10
_OUT_OF_VIEW = (0.0, 0.0, -1e3, 1.0, 0.0, 0.0, 0.0)
_Kept = TypeVar("_Kept")


@dataclass(frozen=True)
class PairedPictures:
    """Of one camera. Pictures are (count, height, width, 3), and bodies are as a rendering's layers have them."""

    real: Pixels
    bare: Pixels  # the twin without its loose objects
    bare_bodies: Indices
    usual: Pixels  # with the objects where the policy has them in the twin, when the joints are about there
    usual_bodies: Indices

    @property
    def size(self) -> Size:
        return self.real.shape[2], self.real.shape[1]


def paired_pictures(
    recording: Recording, seconds: float, model: Model, policy: Bundle, seed: int
) -> dict[str, PairedPictures]:
    """From the last ``seconds`` of the recording, for each of the policy's cameras."""
    views = PolicyViews.of(model, policy)
    recorded = _recorded(recording, seconds, model, {name: each.time_offset for name, each in views.cameras.items()})
    runner = runner_for(PackedTwin.of(model), "mujoco")
    seeds = np.random.default_rng(seed).integers(2**62, size=_TWIN_EPISODES).tolist()
    moments = [moment for each in seeds for moment in moments_of(runner, policy, each)]
    scene = SceneState.of(model.stock.mjcf)
    away = {name: _OUT_OF_VIEW for name in runner.task.objects if name not in scene.fixtures}
    paired = {}
    for camera, geometry in views.cameras.items():
        size = _reduced(views.sizes[camera])
        rows = []
        for picture, position, base in recorded[camera]:
            nearest = nearest_moment(moments, model.arm, position, base)
            row: list[Pixels | Indices] = [resized(picture, size)]
            for objects in away, dict(zip(runner.task.objects, nearest.objects.tolist(), strict=True)):
                scene.place(position, np.zeros_like(position), objects, {}, base)
                exposure = Exposure(model.stock.mjcf, ScenePose.of(scene, geometry), geometry, Look(), (0,))
                row += [exposure.picture(size), bodies_shown(exposure, size)]
            rows.append(row)
        paired[camera] = PairedPictures(*map(np.array, zip(*rows, strict=True)))
    return paired


def _reduced(size: Size) -> Size:
    factor = min(_LONGEST_SIDE / max(size), 1)
    return round(size[0] * factor), round(size[1] * factor)


def _recorded(
    recording: Recording, seconds: float, model: Model, offsets: Mapping[str, float]
) -> dict[str, list[tuple[Pixels, Floats, Floats | None]]]:
    """Pictures that are spread over that time, each with the joint positions and the base that it shows."""
    timeline = Timeline()
    base = RecordedBase(model.arm, seconds)
    samples: deque[tuple[float, list[float]]] = deque()
    pictures: dict[str, deque[tuple[float, bytes]]] = {camera: deque() for camera in offsets}
    for message in recording.with_pictures():
        if isinstance(message, Description):
            if message.joints != model.arm.joints:
                raise InputError(f"{recording.path} is of a robot with other joints")
            timeline.describe(message)
        elif isinstance(message, Sample):
            _keep(samples, timeline.advance(message.time), message.position, _SAMPLE_SPACING, seconds)
        elif isinstance(message, BasePose):
            base.hear(timeline.place(message.time), message)
        elif isinstance(message, Picture) and message.camera in pictures:
            shown = timeline.place(message.time) + offsets[message.camera]
            _keep(pictures[message.camera], shown, message.jpeg, 0.0, seconds)
    base.require(recording.path)
    known = [(time, position) for time, position in samples if position and np.isfinite(position).all()]
    times = np.array([time for time, _ in known])
    positions = np.array([position for _, position in known])
    found = {}
    for camera, taken in pictures.items():
        chosen = list(taken)[:: len(taken) // _MOST_PICTURES + 1]
        found[camera] = [
            (pixels, interpolated(np.array(time), times, positions), base.at(time))
            for time, jpeg in chosen
            if base.covers(time)
            if np.abs(times - time).min(initial=np.inf) <= _FURTHEST_SAMPLE and (pixels := _pixels(jpeg)) is not None
        ]
        if len(found[camera]) < _FEWEST_PICTURES:
            usable = f"{len(found[camera])} usable pictures of the camera {camera!r}"
            raise InputError(
                f"the last {seconds:g} s of {recording.path} have {usable}, and {_FEWEST_PICTURES} are needed"
            )
    return found


def _keep(kept: deque[tuple[float, _Kept]], time: float, value: _Kept, spacing: float, seconds: float) -> None:
    if not kept or time > kept[-1][0] + spacing:
        kept.append((time, value))
    while kept[0][0] < time - seconds:
        kept.popleft()


def _pixels(jpeg: bytes) -> Pixels | None:
    """None for one that is damaged."""
    try:
        return np.asarray(decoded(jpeg))
    except (OSError, ValueError):
        return None
