"""DAgger (Ross, Gordon and Bagnell, 2011): the pupil drives, and the teacher says what it should have done."""

from collections.abc import Callable

import numpy as np
import torch
from msgspec.structs import replace

from twindeck.twin.agent.trial import Trial
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.assembly import assemble
from twindeck.twin.policy.bundle import pack
from twindeck.twin.policy.conventions import ACTIONS, FEATURES
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.spec.cell import Cell
from twindeck.twin.training.network import GaussianPolicy, export, fit
from twindeck.twin.training.recipes import Recipe, randomised
from twindeck.twin.training.teacher import Teacher
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.pick import World

_INPUTS = sum(FEATURES.values())
_STEPS_PER_EPISODE = 60
_SHOVE_CHANCE = 0.02


class _Lesson:
    """Stands in for the policy, and notes the teacher's advice on every observation."""

    hash = ""

    def __init__(self, manifest: Manifest, teacher: Teacher, random: np.random.Generator) -> None:
        self.manifest, self._teacher, self._random = manifest, teacher, random
        self.pupil: GaussianPolicy | None = None
        self.observations: list[Floats] = []
        self.actions: list[Floats] = []

    def give(self, trial: Callable[["_Lesson"], Trial]) -> None:
        self._trial, self._shove, self._shove_steps = trial(self), np.zeros(ACTIONS - 1), 0
        self._trial.finish()

    def act(self, observation: Floats) -> tuple[Floats, Floats]:
        action = self._teacher.advise(self._trial.controller.motion.command)
        self.observations.append(observation)
        self.actions.append(action.copy())
        if self.pupil is not None:
            with torch.no_grad():
                normalised = (observation - self.manifest.centre) / self.manifest.scale
                action = self.pupil(torch.tensor(normalised, dtype=torch.float32))[0].numpy().astype(float)
        # Now and then the arm is led astray, as an operator will leave it, so that the pupil learns to recover.
        if self._shove_steps <= 0 and self._random.random() < _SHOVE_CHANCE:
            self._shove = self._random.uniform([-0.8, -0.8, 0.0, -0.6], [0.8, 0.8, 0.8, 0.6])
            self._shove_steps = int(self._random.integers(2, 12))
        if self._shove_steps > 0:
            action[:-1], self._shove_steps = self._shove, self._shove_steps - 1
        return action, np.ones(ACTIONS)

    def interrupt(self) -> None:
        """Lessons run in line, so there is never one to cut short."""


def train(cell: Cell, name: str, recipe: Recipe, seed: int, on_episode: Callable[[], None]) -> bytes:
    """A bundle. The same seed gives the same one on the same machine and library versions."""
    if cell.task is None:
        raise InputError(f"the cell {cell.name!r} has no [task] to learn")
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    random, mjcf = np.random.default_rng(seed), assemble(cell.robot)
    arm, world = Arm(mjcf), World(mjcf, cell.task, Conditions(), seed)
    unscaled = (0.0,) * _INPUTS, (1.0,) * _INPUTS
    manifest = Manifest(
        1, name, recipe.note, 20.0, tuple(FEATURES), *unscaled, "tool_velocity_yaw_grip", recipe.style.action_scale, 0.1
    )
    lesson, network = _Lesson(manifest, Teacher(world, cell.task, recipe.style), random), GaussianPolicy(_INPUTS)
    for _ in range(recipe.rounds):
        for _ in range(recipe.episodes):
            world.restart(randomised(random, arm.chain, recipe.randomisation), int(random.integers(2**62)), world.home)
            lesson.give(lambda policy: Trial(cell, arm, world, policy))
            on_episode()
        observations = np.array(lesson.observations)
        if lesson.pupil is None:
            centre, scale = observations.mean(axis=0), np.maximum(observations.std(axis=0), 1e-3)
            lesson.manifest = replace(manifest, centre=tuple(centre.tolist()), scale=tuple(scale.tolist()))
        normalised = (observations - lesson.manifest.centre) / lesson.manifest.scale
        fit(network, normalised, np.array(lesson.actions), _STEPS_PER_EPISODE * recipe.episodes)
        lesson.pupil = network
    return pack(lesson.manifest, *export(network, _INPUTS))
