"""A policy that takes pictures and the robot's own joints, from one that is told where the objects are."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import torch
from msgspec.structs import replace

from twindeck.twin.errors import listed
from twindeck.twin.gate.interrupts import uninterrupted
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.progress import Progress, part_of
from twindeck.twin.gate.workers import Workers
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Input, PictureInput
from twindeck.twin.spec.camera_geometry import Size
from twindeck.twin.training.bundling import input_shapes, packed
from twindeck.twin.training.camera_examples import ObservedQuantities, PictureBatch, PictureExamples, picture_examples
from twindeck.twin.training.camera_network import CameraPolicy, fitted_estimator
from twindeck.twin.training.imitation import TrainingMaterial, fine_tune, seed_torch
from twindeck.twin.training.learner import Learner
from twindeck.twin.training.teachers import TEACHER
from twindeck.twin.world.policy_views import located

_LONGER_SIDE = 96  # pixels
_EPISODES_PER_JOB = 5
_STEPS_PER_EPISODE = 40
_TUNING_SHARE = 0.4  # of the progress bar


def train_on_pictures(
    model: Model,
    teacher: Bundle,
    cameras: Sequence[str],
    name: str,
    parent: str,
    material: TrainingMaterial,
    workers: Workers,
    seed: int,
    progress: Progress,
) -> bytes:
    """A bundle, which keeps its teacher for the next training. ``parent`` is a hash.

    The teacher is tuned first if there is anything new for it, or if it is not yet a network of our own.
    """
    quantities = ObservedQuantities.of(teacher, model)
    sizes = {camera: _reduced(located(model, camera).size) for camera in cameras}
    ranges = material.ranges.covering(each for case in material.cases for each in case.perturbations)
    physical = [case for case in material.cases if not all(each.kind.visual for each in case.perturbations)]
    learner = Learner(model, teacher.manifest, teacher.steps, teacher.weights)
    origin = teacher.manifest.name
    if learner.is_new or physical or len(material.takeovers):
        material = dataclasses.replace(material, cases=physical)
        teacher = Bundle(
            fine_tune(model, teacher, origin, material, workers, seed, part_of(progress, 0, _TUNING_SHARE))
        )
        learner = Learner(model, teacher.manifest, teacher.steps, teacher.weights)
        progress = part_of(progress, _TUNING_SHARE, 1 - _TUNING_SHARE)
    seed_torch(seed)
    seeds = np.random.default_rng([seed, 1]).integers(2**62, size=material.episodes).tolist()
    batches = [
        PictureBatch(PackedTwin.of(model), teacher.data, quantities, sizes, ranges, seeds[start:][:_EPISODES_PER_JOB])
        for start in range(0, len(seeds), _EPISODES_PER_JOB)
    ]
    examples = PictureExamples.joined(workers.map(picture_examples, batches, part_of(progress, 0, 0.3)))
    estimator = fitted_estimator(examples, _STEPS_PER_EPISODE * material.episodes, part_of(progress, 0.3, 0.7))
    inputs = learner.manifest.inputs
    history = max(each.history for each in inputs.values())
    manifest = replace(
        learner.manifest,
        name=name,
        parent=parent,
        note=f"Sees through {listed(cameras)} what {origin} is told",
        joints=model.arm.joints,
        inputs={"robot": Input(quantities.own, history)},
        pictures={
            f"{camera}_pictures": PictureInput(camera, history, size=size, layout="tchw")
            for camera, size in sizes.items()
        },
        looks={each.target: each.ends for each in ranges.visual},
    )
    centre, scale = (torch.tensor(each, dtype=torch.float32) for each in learner.normalisation)
    places = torch.tensor(quantities.places(inputs, history))
    policy = CameraPolicy(estimator, learner.network, places, centre, scale, manifest.spread_floor)
    with uninterrupted():
        bundle = Bundle(packed(policy, manifest, input_shapes(manifest, model)))
    return bundle.repacked(bundle.manifest, {TEACHER: teacher.data})


def _reduced(size: Size) -> Size:
    factor = min(_LONGER_SIDE / max(size), 1)
    return max(round(size[0] * factor), 16), max(round(size[1] * factor), 16)
