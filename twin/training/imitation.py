"""A policy from scratch by a recipe, or fine-tuned from an earlier version."""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from msgspec.structs import replace

from twindeck.twin.agent.trial import Trial
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.gate.interrupts import uninterrupted
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.workers import Progress, Workers
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.assembly import assemble
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import plain_manifest
from twindeck.twin.spec.cell import Cell
from twindeck.twin.training.bundling import packed
from twindeck.twin.training.dagger import DaggerBatch, LabellingPolicy, Weights, run_batch
from twindeck.twin.training.network import GaussianPolicy, fit
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.training.recipes import Recipe, randomised
from twindeck.twin.training.scripted_expert import ScriptedExpert
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.pick import World
from twindeck.twin.world.scenario import Scenario

_STEPS_PER_EPISODE = 60
ROUNDS, EPISODES = 5, 80
_TUNING_STEPS = 2500
_TOGETHER = 5
_CORRECTIONS_SHARE = 0.1


def train(cell: Cell, name: str, recipe: Recipe, seed: int, progress: Progress) -> bytes:
    """A bundle. The same seed gives the same one on the same machine and library versions."""
    if cell.task is None:
        raise InputError(f"the cell {cell.name!r} has no [task] to learn")
    _seed_torch(seed)
    random, mjcf = np.random.default_rng(seed), assemble(cell.robot)
    arm, world = Arm(mjcf), World(mjcf, cell.task, Conditions(), seed)
    manifest = plain_manifest(name, note=recipe.note, action_scale=recipe.style.action_scale)
    labeller = LabellingPolicy(manifest, ScriptedExpert(world, cell.task, recipe.style), random)
    network = GaussianPolicy(len(manifest.centre))
    for done in range(recipe.rounds):
        for episode in range(recipe.episodes):
            world.restart(randomised(random, arm.chain, recipe.randomisation), int(random.integers(2**62)), world.home)
            labeller.give(Trial(cell, arm, world, labeller))
            progress((done + episode / recipe.episodes) / recipe.rounds)
        observations = np.array(labeller.observations)
        if labeller.learner is None:
            centre, scale = observations.mean(axis=0), np.maximum(observations.std(axis=0), 1e-3)
            labeller.manifest = replace(manifest, centre=tuple(centre.tolist()), scale=tuple(scale.tolist()))
        normalised = (observations - labeller.manifest.centre) / labeller.manifest.scale
        fit(network, normalised, np.array(labeller.actions), _STEPS_PER_EPISODE * recipe.episodes)
        labeller.learner = _weights(network)
    with uninterrupted():
        return packed(network, labeller.manifest)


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
    progress: Progress = float,
) -> bytes:
    """The expert drives the first round, in worlds that go from nominal to calibrated. The learner drives the rest."""
    _seed_torch(seed)
    network, twin = _network_of(parent), PackedTwin.of(model)
    taught = [*(each.name for each in cases), *["takeovers"] * bool(len(corrections[0]))]
    note = f"From {parent.manifest.name}, tuned on {listed(taught, 6) if taught else 'the calibrated twin'}"
    manifest = replace(parent.manifest, name=name, note=note, parent=parent.hash, joints=model.arm.joints)
    seeds, labelled = np.random.default_rng(seed).integers(2**62, size=(ROUNDS, episodes)).tolist(), []
    for done, own in enumerate(seeds):
        batches = [
            DaggerBatch(
                twin,
                manifest,
                _weights(network) if done else None,
                ranges,
                min(done + 2 * start / episodes, 1),
                cases,
                own[start : start + _TOGETHER],
            )
            for start in range(0, episodes, _TOGETHER)
        ]
        labelled += workers.map(run_batch, batches, lambda share: progress((done + 0.7 * share) / ROUNDS))  # noqa: B023
        repeats = min(
            max(round(_CORRECTIONS_SHARE * sum(len(each) for each, _ in labelled) / max(len(corrections[0]), 1)), 1), 20
        )
        observations, actions = map(np.concatenate, zip(*labelled, *[corrections] * repeats, strict=True))
        fit(
            network,
            (observations - manifest.centre) / manifest.scale,
            actions,
            _TUNING_STEPS * (2 if done == ROUNDS - 1 else 1),
        )
    with uninterrupted():
        return packed(network, manifest)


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


def _weights(network: GaussianPolicy) -> Weights:
    return {name: tensor.numpy().astype(float) for name, tensor in network.state_dict().items()}


def _seed_torch(seed: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
