"""A policy from scratch by a recipe, or fine-tuned from an earlier version."""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from msgspec.structs import replace

from twindeck.twin.agent.trial import Trial
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.experts.pick import ScriptedExpert
from twindeck.twin.gate.interrupts import uninterrupted
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.progress import Progress, ignore_progress, part_of
from twindeck.twin.gate.workers import Workers
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.assembly import assemble
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Manifest, plain_manifest
from twindeck.twin.spec.cell import Cell
from twindeck.twin.training.bundling import packed
from twindeck.twin.training.dagger import DaggerBatch, LabellingPolicy, run_batch
from twindeck.twin.training.network import GaussianPolicy, fit
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.training.recipes import Recipe, randomised
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.world import World

_STEPS_PER_EPISODE = 60
ROUNDS = 5
EPISODES = 80
_TUNING_STEPS = 2500
_EPISODES_PER_JOB = 5
_CORRECTIONS_SHARE = 0.1


def train(cell: Cell, name: str, recipe: Recipe, seed: int, progress: Progress) -> bytes:
    """A bundle. The same seed gives the same one on the same machine and library versions."""
    if cell.task is None:
        raise InputError(f"the cell {cell.name!r} has no [task] to learn")
    _seed_torch(seed)
    random = np.random.default_rng(seed)
    mjcf = assemble(cell.robot)
    arm = Arm(mjcf)
    world = World(mjcf, cell.task, Conditions(), seed)
    manifest = plain_manifest(name, note=recipe.note, action_scale=recipe.style.action_scale)
    labeller = LabellingPolicy(manifest, ScriptedExpert(world, cell.task, recipe.style), random)
    network = GaussianPolicy(len(manifest.centre))
    for done in range(recipe.rounds):
        for episode in range(recipe.episodes):
            world.restart(randomised(random, arm.chain, recipe.randomisation), int(random.integers(2**62)), world.home)
            labeller.run(Trial(cell, arm, world, labeller))
            progress((done + episode / recipe.episodes) / recipe.rounds)
        observations = np.array(labeller.observations)
        if labeller.learner is None:
            centre = observations.mean(axis=0)
            scale = np.maximum(observations.std(axis=0), 1e-3)
            labeller.manifest = replace(manifest, centre=tuple(centre.tolist()), scale=tuple(scale.tolist()))
        normalised = (observations - labeller.manifest.centre) / labeller.manifest.scale
        fit(network, normalised, np.array(labeller.actions), _STEPS_PER_EPISODE * recipe.episodes)
        bundle = _bundled(network, labeller.manifest)
        labeller.learner = Bundle(bundle)
    return bundle


def fine_tune(
    model: Model,
    parent: Bundle,
    name: str,
    cases: Sequence[Scenario],
    corrections: tuple[Floats, Floats],
    ranges: Randomisation,
    workers: Workers,
    *,
    seed: int = 0,
    episodes: int = EPISODES,
    progress: Progress = ignore_progress,
) -> bytes:
    """The expert drives the first round, in worlds that go from nominal to calibrated. The learner drives the rest."""
    _seed_torch(seed)
    network = _network_of(parent)
    twin = PackedTwin.of(model)
    sources = [each.name for each in cases]
    corrected_steps = len(corrections[0])
    if corrected_steps:
        sources.append("takeovers")
    note = f"From {parent.manifest.name}, tuned on {listed(sources, 6) if sources else 'the calibrated twin'}"
    manifest = replace(parent.manifest, name=name, note=note, parent=parent.hash, joints=model.arm.joints)
    seeds = np.random.default_rng(seed).integers(2**62, size=(ROUNDS, episodes)).tolist()
    labelled = []
    learner = b""
    for done, own in enumerate(seeds):
        batches = []
        for start in range(0, episodes, _EPISODES_PER_JOB):
            curriculum = min(done + 2 * start / episodes, 1)
            batch_seeds = own[start : start + _EPISODES_PER_JOB]
            batches.append(DaggerBatch(twin, manifest, learner, ranges, curriculum, cases, batch_seeds))
        labelled += workers.map(run_batch, batches, part_of(progress, done / ROUNDS, 0.7 / ROUNDS))

        labelled_steps = sum(len(each) for each, _ in labelled)
        repeats = round(_CORRECTIONS_SHARE * labelled_steps / max(corrected_steps, 1))
        repeats = min(max(repeats, 1), 20)
        observations, actions = map(np.concatenate, zip(*labelled, *[corrections] * repeats, strict=True))
        steps = 2 * _TUNING_STEPS if done == ROUNDS - 1 else _TUNING_STEPS
        fit(network, (observations - manifest.centre) / manifest.scale, actions, steps)
        learner = _bundled(network, manifest)
    return learner


def _network_of(bundle: Bundle) -> GaussianPolicy:
    network = GaussianPolicy(len(bundle.manifest.centre))
    try:
        network.load_state_dict(safetensors.torch.load(bundle.weights))
    except (safetensors.SafetensorError, RuntimeError) as error:
        advice = "train it with your own code, in the Gymnasium environment"
        raise InputError(
            f"{bundle.manifest.name} does not have the weights of twindeck's own network: {advice}"
        ) from error
    return network


def _bundled(network: GaussianPolicy, manifest: Manifest) -> bytes:
    with uninterrupted():
        return packed(network, manifest)


def _seed_torch(seed: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
