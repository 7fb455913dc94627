"""Improves any bundle by reinforcement learning of a residual, until it has learnt its cases or the time is up."""

import math
import time
from contextlib import closing
from functools import partial

import torch

from twindeck.twin.agent.gate_check import success_floor
from twindeck.twin.errors import InputError, listed
from twindeck.twin.gate.gating import reads_command
from twindeck.twin.gate.interrupts import uninterrupted
from twindeck.twin.gate.progress import Progress
from twindeck.twin.gate.workers import Workers, usable_cores
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.action_layout import action_layout
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.residual import ResidualLayout, ResidualNetwork
from twindeck.twin.training.batched import BatchedEnv
from twindeck.twin.training.checkpoints import Arrays, SavedLearner, TrainingSetup, damaged
from twindeck.twin.training.curriculum import Curriculum, other_scenarios
from twindeck.twin.training.examination import Examiner
from twindeck.twin.training.gain_search import begin_with_gains
from twindeck.twin.training.learners import LearnerSettings, ResidualLearner
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.training.residual_environment import ResidualEnv, ResidualProblem
from twindeck.twin.training.scaling import measured_scales
from twindeck.twin.training_runs import TrainingRun

_LEAST_ENVIRONMENTS = 32
_UPDATE_SECONDS = 200.0  # simulated, between updates of the networks
_UPDATE_STEPS = 512, 4096  # the least and the most
_TRIAL_SECONDS = 5.0  # of each environment, for the scales and for each gain
_LEAST_TRIAL_STEPS = 16
_CURRICULUM_UPDATES = 10
_FIRST_PROGRESS = 0.5
_LEARNING_PER_MEASURING = 4
_BALANCE_SECONDS = 0.7  # how far a walker looks ahead: whether it falls is decided within a stride or two
_HISTORY_STEPS = 3, 8


class Reinforcement:
    """One sitting of a ``run``, which it keeps up to date on the disk."""

    def __init__(self, run: TrainingRun, setup: TrainingSetup, parent: Bundle, workers: Workers) -> None:
        self._run = run
        self._setup = setup
        self._workers = workers
        self._began = time.monotonic() - run.seconds
        self._model = model = setup.twin.unpacked()
        manifest = parent.manifest
        self._period = (manifest.horizon or parent.steps) / manifest.rate
        self._steered = model.arm.walks and reads_command(manifest, model)
        history = _history(model, setup, manifest.rate)
        self._layout = ResidualLayout(parent, history, model)
        ranges = Randomisation(setup.ranges)
        curriculum = Curriculum(ranges, setup.cases, other_scenarios(model, steered=self._steered))
        self._problem = ResidualProblem(setup.twin, parent.data, history, curriculum, _discount(model, self._period))
        self._best: Arrays = {}

    def learn(self, progress: Progress) -> ResidualNetwork:
        """The network that measured best."""
        run = self._run
        checkpoint = SavedLearner.read(run)
        torch.set_num_threads(1)
        count = max(_LEAST_ENVIRONMENTS, 4 * usable_cores())
        parent = self._layout.parent.data
        examiner = Examiner(self._model, parent, self._setup.cases, self._workers, steered=self._steered)
        run.measurements = run.measurements or [examiner.of_parent]
        self._save()
        with closing(BatchedEnv(partial(ResidualEnv, self._problem), count, "SameStep")) as batch:
            learner = self._learner(batch, checkpoint)
            between = _LEARNING_PER_MEASURING * examiner.simulated_seconds / self._period
            while not run.has_learnt and (self._has_time() or not run.steps):
                batch.set_attr("progress", self._progress(learner.steps_per_update))
                run.steps += learner.learn(self._has_time)
                if point := learner.curve_point(run.steps):
                    run.add(point)
                if run.steps - run.measurements[-1].steps >= between or not self._best:
                    self._measure(examiner, learner)
                self._save(learner)
                progress(min(run.seconds / (60 * run.minutes), 0.99))
        if run.steps > run.measurements[-1].steps or not self._best:
            self._measure(examiner, learner)
            self._save(learner)
        learner.restore(self._best)
        return learner.network()

    def bundle(self, network: ResidualNetwork, name: str) -> bytes:
        run = self._run
        learnt = listed(run.cases, 6) if run.cases else "the calibrated twin"
        note = f"{run.parent.name} with a residual, by {run.method.upper()} on {learnt}"
        return self._layout.bundle(network, name=name, note=note, joints=self._model.arm.joints)

    def _learner(self, batch: BatchedEnv, checkpoint: SavedLearner | None) -> ResidualLearner:
        run, layout, discount = self._run, self._layout, self._problem.discount
        seed = (run.seed * 7919 + run.steps) * batch.num_envs % 2**31  # each environment takes one that follows
        trial_steps = max(round(_TRIAL_SECONDS / self._period), _LEAST_TRIAL_STEPS)
        if checkpoint is None:
            parts = action_layout(layout.manifest.actions, self._model.arm)
            scales = measured_scales(batch, layout, parts, self._period, trial_steps, discount, seed + 2**31)
        else:
            scales = checkpoint.scales
        least, most = _UPDATE_STEPS
        steps = min(max(round(_UPDATE_SECONDS / self._period), least), most)
        is_anchored = bool(run.cases) and run.measurements[0].nominal >= success_floor(self._model)
        settings = LearnerSettings(run.method, discount, steps, is_anchored)
        learner = ResidualLearner(batch, layout, scales, settings, seed)
        if checkpoint is None:
            begin_with_gains(learner, trial_steps, seed + 2**31, self._has_time, has_cases=bool(run.cases))
        else:
            self._best = checkpoint.best
            try:
                learner.restore(checkpoint.latest)
            except (RuntimeError, ValueError) as error:
                raise damaged(run, InputError("its networks do not fit")) from error
        return learner

    def _progress(self, steps_per_update: int) -> float:
        share = self._run.steps / (_CURRICULUM_UPDATES * steps_per_update)
        return min(_FIRST_PROGRESS + (1 - _FIRST_PROGRESS) * share, 1.0)

    def _measure(self, examiner: Examiner, learner: ResidualLearner) -> None:
        run = self._run
        measurement, gaming = examiner.measure(run.steps, self.bundle(learner.network(), "learner"))
        with uninterrupted():
            run.measurements.append(measurement)
            run.gaming = gaming
            if run.best is measurement or not self._best:
                self._best = learner.state()

    def _has_time(self) -> bool:
        return time.monotonic() - self._began < 60 * self._run.minutes

    def _save(self, learner: ResidualLearner | None = None) -> None:
        with uninterrupted():
            self._run.seconds = time.monotonic() - self._began
            if learner is not None:
                SavedLearner(learner.scales, learner.state(), self._best).save(self._run)
            self._run.save()


def _history(model: Model, setup: TrainingSetup, rate: float) -> int:
    """Enough steps to hold every command that is still on its way."""
    changes = (*setup.ranges, *(each for case in setup.cases for each in case.perturbations))
    latest = max((each.ends[1] / 1000 for each in changes if each.target == "latency"), default=0.0)
    least, most = _HISTORY_STEPS
    return min(max(math.ceil((model.drive.delay + latest) * rate) + 1, least), most)


def _discount(model: Model, period: float) -> float:
    task = model.cell.task
    assert task is not None
    ahead = _BALANCE_SECONDS if model.arm.walks and task.lasts_its_time else task.time_budget / 2
    return min(max(math.exp(-period / ahead), 0.8), 0.995)
