"""What a camera policy learns to see: pictures of the twin, with the quantities that its teacher is simply told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.comms.events import text_of
from twindeck.comms.messages import Decision, Percept, Streamed
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import RolloutRunner, runner_for
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import advanced
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.optics import projected
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Input
from twindeck.twin.policy.observer import Observer
from twindeck.twin.spec.camera_geometry import Size
from twindeck.twin.task.quantities import Quantities
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.rendered_cameras import RenderedCameras
from twindeck.twin.world.scenario import Scenario

PICTURES_PER_EPISODE = 200
_MOST_KEYPOINTS = 8
_OLDEST_PICTURE = 0.12  # s
_SCATTER = 0.4  # of the standard deviation of an object's positions


@dataclass(frozen=True)
class ObservedQuantities:
    """A teacher's quantities: the robot's ``own``, and those that are ``hidden`` from it without perception."""

    own: tuple[str, ...]
    hidden: tuple[str, ...]
    sizes: Mapping[str, int]

    @classmethod
    def of(cls, teacher: Bundle, model: Model) -> "ObservedQuantities":
        """The tools' positions are among the robot's own, which spares a network the kinematics."""
        groups = [group.name for group in model.arm.groups if not group.rolls]
        tools = [f"position({name!r})" for name in groups]
        # A wheel's angle grows without end, and so would leave whatever range was learned.
        joints = [f"joint_position({name!r})" for name in groups] if model.arm.wheels else ["joint_position"]
        texts = [*joints, *tools, *(f"commanded({each})" for each in tools)]
        texts += [text for each in teacher.manifest.inputs.values() for text in each.quantities]
        sizes = {}
        hidden = []
        for text in dict.fromkeys(texts):
            quantities = Quantities(SceneState.of(model.arm.mjcf), model.cell.task)
            quantities.last_action = np.zeros(teacher.size)
            with np.errstate(all="ignore"):
                sizes[text] = len(quantities.compile(text)())
            if quantities.reads_percept:
                hidden.append(text)
        if not hidden:
            raise InputError(f"{teacher.manifest.name} observes no object, so a camera has nothing to tell it")
        return cls(tuple(text for text in sizes if text not in hidden), tuple(hidden), sizes)

    def places(self, inputs: Mapping[str, Input], history: int) -> list[int]:
        """Where each number of these ``inputs`` is, among ``history`` steps of the own and then the hidden ones."""
        texts = (*self.own, *self.hidden)
        *starts, width = np.cumsum([0, *(self.sizes[text] for text in texts)]).tolist()
        return [
            step * width + starts[texts.index(text)] + number
            for each in inputs.values()
            for step in range(history - each.history, history)
            for text in each.quantities
            for number in range(self.sizes[text])
        ]


@dataclass(frozen=True)
class PictureExamples:
    pictures: list[Pixels]  # for each camera, (examples, height, width, 3)
    keypoints: list[Floats]  # for each camera, (examples, points, 2): the objects' pixels, and NaN behind it
    own: Floats
    hidden: Floats

    @classmethod
    def joined(cls, parts: Sequence["PictureExamples"]) -> "PictureExamples":
        return cls(
            [np.concatenate(each) for each in zip(*(part.pictures for part in parts), strict=True)],
            [np.concatenate(each) for each in zip(*(part.keypoints for part in parts), strict=True)],
            np.concatenate([part.own for part in parts]),
            np.concatenate([part.hidden for part in parts]),
        )


@dataclass(frozen=True)
class PictureBatch:
    """One piece of work: the teacher drives an episode for each seed, and its moments are pictured."""

    twin: PackedTwin
    teacher: bytes
    quantities: ObservedQuantities
    sizes: Mapping[str, Size]  # by camera
    ranges: Randomisation
    seeds: Sequence[int] = ()


@dataclass(frozen=True)
class TwinMoment:
    decision: Decision
    objects: Floats  # (objects, 7): where they truly were

    @property
    def base(self) -> Floats | None:
        return np.array(self.decision.base) if self.decision.base else None


def picture_examples(batch: PictureBatch) -> PictureExamples:
    """Each picture has a look of its own, and shows the robot as it was a moment before its joints were read."""
    runner = runner_for(batch.twin, "mujoco")
    model = runner.model
    teacher = Bundle(batch.teacher)
    random = np.random.default_rng(list(batch.seeds))
    moments = [
        each for seed in batch.seeds for each in moments_of(runner, teacher, seed, batch.ranges.drawn(model, random))
    ]
    inputs = {"own": Input(batch.quantities.own), "hidden": Input(batch.quantities.hidden)}
    observer = Observer(model.arm.mjcf, runner.task, inputs, teacher.size)
    scene = observer.quantities.scene
    cameras = RenderedCameras(scene, runner.world.home, batch.seeds[0])
    names = list(runner.task.objects)
    loose = np.array([name not in scene.fixtures for name in names], bool)
    scatter = _SCATTER * np.std([each.objects[:, :3] for each in moments], axis=0) * loose[:, None]
    found = []
    for index in random.integers(len(moments), size=PICTURES_PER_EPISODE * len(batch.seeds)):
        decision = moments[index].decision
        objects = dict(zip(names, map(tuple, _displaced(moments, index, scatter, random).tolist()), strict=True))
        position, velocity = np.array(decision.position), np.array(decision.velocity)
        sensors = decision.percept.sensors if decision.percept else {}
        percept = Percept(0, 0, (0, 0, 0), 0, objects=objects, sensors=sensors)
        rest = np.array(decision.effort), np.array(decision.command), percept, np.array(decision.last_action)
        base = moments[index].base
        told = np.array(decision.velocity_command) if decision.velocity_command else None
        observed = observer.observe(position, velocity, *rest, decision.driven_for, base, told, decision.turns)
        age = random.uniform(0, _OLDEST_PICTURE)
        earlier_base = None if base is None else advanced(base, -age)
        scene.place(position - age * velocity, velocity, objects, sensors, earlier_base)
        look = batch.ranges.look(model, random)
        points = np.array([state[:3] for state in objects.values()]).reshape(-1, 3)[:_MOST_KEYPOINTS]
        pictures = []
        keypoints = []
        for name, size in batch.sizes.items():
            pictures.append(cameras.expose(model.cameras, name, look).picture(size)[None])
            keypoints.append(projected(look.placed(model.cameras[name]).resized(size), points, scene)[None])
        found.append(PictureExamples(pictures, keypoints, observed["own"][None], observed["hidden"][None]))
    return PictureExamples.joined(found)


def moments_of(runner: RolloutRunner, policy: Bundle, seed: int, base: Conditions | None = None) -> list[TwinMoment]:
    """Each decision of one episode."""
    moments = []

    def note(message: Streamed) -> None:
        if isinstance(message, Decision):
            states = [runner.world.simulation.scene.object_state(name)[:7] for name in runner.task.objects]
            moments.append(TwinMoment(message, np.reshape(states, (-1, 7))))

    trial = runner.begin(policy, Scenario("training", "nominal"), seed, base, note)
    trial.controller.sampled = False
    trial.finish()
    if not moments:
        why = text_of(trial.controller.supervisor.reason) or "its episode is over at once"
        raise InputError(f"{policy.manifest.name} is never asked in the twin: {why}")
    return moments


def nearest_moment(moments: Sequence[TwinMoment], arm: Arm, joints: Floats, base: Floats | None) -> TwinMoment:
    """That in which the robot was most like this. How far its wheels had turned says nothing of that."""
    apart = np.abs(np.array([each.decision.position for each in moments]) - joints)
    if arm.wheels is not None:
        apart[:, arm.wheels.joints] = 0
    distances = apart.sum(axis=1)
    if base is not None:
        poses = np.array([each.decision.base[:7] for each in moments])
        turns = 2 * np.arccos(np.minimum(np.abs(poses[:, 3:] @ base[3:7]), 1))
        distances += np.linalg.norm(poses[:, :3] - base[:3], axis=1) + turns
    return moments[int(distances.argmin())]


def _displaced(moments: Sequence[TwinMoment], index: int, scatter: Floats, random: np.random.Generator) -> Floats:
    """The objects of that moment, mostly shifted, and sometimes another moment's.

    A teacher goes where its objects are. Left as they were, they could be told from the joints without looking.
    """
    chance = random.random()
    objects = moments[int(random.integers(len(moments))) if chance < 0.25 else index].objects.copy()
    if chance < 0.75:
        objects[:, :3] += random.normal(0, scatter)
    return objects
