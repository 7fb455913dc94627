"""A policy from scratch by a recipe, or from an earlier version: by an expert's advice, or by what went well before."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import torch
from msgspec.structs import replace

from twindeck.twin.errors import listed
from twindeck.twin.experts.expert import Expert
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.progress import Progress, part_of
from twindeck.twin.gate.workers import Workers
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.training.dagger import DaggerBatch, run_batch
from twindeck.twin.training.examination import has_learnt
from twindeck.twin.training.examples import Examples
from twindeck.twin.training.learner import Learner
from twindeck.twin.training.randomisation import AboutNominal, Randomisation
from twindeck.twin.world.scenario import Scenario

_STEPS_PER_EPISODE = 60
_MOST_ROUNDS = 5
_RECIPE_WIDTH = 64
_TUNING_STEPS = 2500
_EPISODES_PER_JOB = 5
_CORRECTIONS_SHARE = 0.1
_MOST_REPEATS = 20


@dataclasses.dataclass(frozen=True)
class TrainingMaterial:
    expert: type[Expert] | None
    cases: Sequence[Scenario]
    takeovers: Examples
    successes: Examples
    ranges: Randomisation
    episodes: int  # in the twin, each round


def train(
    model: Model, name: str, expert: type[Expert], recipe: str, workers: Workers, seed: int, progress: Progress
) -> bytes:
    """A bundle. The same seed gives the same one on the same machine and library versions."""
    seed_torch(seed)
    plan = expert.recipes[recipe]
    learner = Learner(model, manifest_from({**plan.manifest, "name": name}), plan.steps, width=_RECIPE_WIDTH)
    twin = PackedTwin.of(model.using(None))
    batch = DaggerBatch(twin, learner.manifest, plan.steps, expert, AboutNominal(plan.randomisation), recipe=recipe)
    labelled = []
    for done, seeds in enumerate(_seeds(seed, plan.rounds, plan.episodes)):
        labelled += _episodes(batch, seeds, workers, part_of(progress, done / plan.rounds, 0.7 / plan.rounds))
        bundle = learner.learn(Examples.joined(labelled), _STEPS_PER_EPISODE * plan.episodes)
        batch = dataclasses.replace(batch, driver=bundle)
    return batch.driver


def fine_tune(
    model: Model, parent: Bundle, name: str, material: TrainingMaterial, workers: Workers, seed: int, progress: Progress
) -> bytes:
    """The first round's worlds go from nominal to calibrated. The expert drives it, and the learner drives the rest,
    until it has learnt. With no expert there is that round alone, and the parent drives it: its successes keep what
    the recordings lack.
    """
    seed_torch(seed)
    expert, takeovers = material.expert, material.takeovers
    manifest = replace(parent.manifest, name=name, parent=parent.hash, joints=model.arm.joints)
    learner = Learner(model, manifest, parent.steps, parent.weights)
    learner.manifest = replace(learner.manifest, note=_note(parent, material, is_new=learner.is_new))
    batch = DaggerBatch(PackedTwin.of(model), learner.manifest, parent.steps, expert, material.ranges, material.cases)
    if expert is None:
        batch = dataclasses.replace(batch, driver=parent.data)
    rounds = _MOST_ROUNDS if expert else 1
    labelled = [material.successes]
    for done, seeds in enumerate(_seeds(seed, rounds, material.episodes)):
        share = part_of(progress, done / rounds, 0.7 / rounds)
        labelled += _episodes(batch, seeds, workers, share, curriculum=done == 0)
        repeats = round(_CORRECTIONS_SHARE * sum(map(len, labelled)) / max(len(takeovers), 1))
        examples = Examples.joined(labelled + [takeovers] * min(max(repeats, 1), _MOST_REPEATS))
        bundle = learner.learn(examples, 2 * _TUNING_STEPS if done == rounds - 1 else _TUNING_STEPS)
        if 0 < done < rounds - 1 and has_learnt(model, bundle, material.cases, workers):
            return bundle
        batch = dataclasses.replace(batch, driver=bundle)
    return batch.driver


def _episodes(
    batch: DaggerBatch, seeds: list[int], workers: Workers, progress: Progress, *, curriculum: bool = False
) -> list[Examples]:
    batches = []
    for start in range(0, len(seeds), _EPISODES_PER_JOB):
        breadth = min(2 * start / len(seeds), 1) if curriculum else 1
        batches.append(dataclasses.replace(batch, progress=breadth, seeds=seeds[start : start + _EPISODES_PER_JOB]))
    return workers.map(run_batch, batches, progress)


def _note(parent: Bundle, material: TrainingMaterial, *, is_new: bool) -> str:
    recorded = {"takeovers": material.takeovers, "recorded successes": material.successes}
    sources = [*(each.name for each in material.cases), *(name for name, examples in recorded.items() if len(examples))]
    origin = f"A new network after {parent.manifest.name}, trained" if is_new else f"From {parent.manifest.name}, tuned"
    return f"{origin} on {listed(sources, 6) if sources else 'the calibrated twin'}"


def _seeds(seed: int, rounds: int, episodes: int) -> list[list[int]]:
    seeds: list[list[int]] = np.random.default_rng(seed).integers(2**62, size=(rounds, episodes)).tolist()
    return seeds


def seed_torch(seed: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
