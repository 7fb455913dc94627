"""The twin runs the policy ahead of the robot, with the faults that have been diagnosed.

Its allowance is in simulated seconds for each second of the stream, so no result depends on the computer's speed.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from twindeck.twin.agent.trial import Trial
from twindeck.twin.alarms.alarm import Alarm, Key
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS
from twindeck.twin.history.forecasts import Forecast, is_endless
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.diagnosed_changes import LASTING_CAUSES, as_simulated, changes_from
from twindeck.twin.pipeline.present_state import PresentState
from twindeck.twin.pipeline.stage_results import RobotNow
from twindeck.twin.pipeline.twin_trials import TwinTrials, tool_points
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.perturbations import Perturbation, parsed
from twindeck.twin.world.conditions import Conditions, perturbed
from twindeck.twin.world.world import World

_HORIZON = 12.1  # s
_ENDLESS_HORIZON = 6.0  # s
_MOST_ALLOWANCE = 3.0
_LEAST_ALLOWANCE = 1.2  # under which the twin would hardly gain on the robot
_BUDGET = 5.0
"""The allowance times the ``_cost``."""
_BURST = 3.0  # times the allowance in any one block, from what was saved up
_SAVED = 2.0  # s of the allowance
_SETTING_UP = 0.3  # s, which is what putting the twin in a state costs
_STRIDE = 0.06  # s between the points of a path
_MOST_PATHS = 2
_SOONEST = 0.5  # s from the start of one run to that of the next
_TOO_LATE = 0.3  # s before its end, after which a forecast tells nothing that the robot will not show itself
_DRAWN_STARTS = 3  # between two episodes
_ALIKE = 0.3  # the share by which a fault's estimate may change before the twin begins again
_ASTRAY = 0.1  # of a path's extent
_SMALLEST_EXTENT = 0.1  # m


@dataclass(frozen=True)
class Attempt:
    """The policy drives at that share of its own pace, in an episode ``since`` then, or else between two."""

    policy_hash: str
    speed: float
    since: float | None


@dataclass
class _RunAhead:
    policy: str
    trial: Trial
    start: float
    from_present: bool
    points: list[Floats]
    tolerance: float = math.inf  # m, by which the robot may leave its path


class Lookahead:
    """Between episodes it tries the next one, from a start that it draws, if a fault is known."""

    def __init__(self, model: Model, task: Task, policies: Mapping[str, Policy]) -> None:
        self._model = model
        self._task = task
        self.present = PresentState(model, task)
        self._trials = TwinTrials(model, task, policies)
        self._kinematics = Kinematics(model.arm)
        self._run: _RunAhead | None = None
        self._shown: _RunAhead | None = None
        """The last that the robot should be following."""
        self._allowances: dict[str, float] = {}
        self._saved = _SAVED * _MOST_ALLOWANCE
        self._due = -math.inf
        self._drawn = 0
        self.faults: list[Alarm] = []
        """The diagnosed ones that a twin can be given."""
        self._felt: dict[str, bool] = {}
        self._sizes: dict[Key, float] = {}

    def policy(self, digest: str) -> Bundle | None:
        """None unless it can be run ahead. A server is not asked, since it has a robot to drive."""
        policy = self._trials.runnable(digest)
        if not isinstance(policy, Bundle):
            return None
        if digest not in self._allowances:
            self._allowances[digest] = min(_BUDGET / _cost(self._trials.world, policy), _MOST_ALLOWANCE)
        return policy if self._allowances[digest] >= _LEAST_ALLOWANCE else None

    def restart(self) -> None:
        """What the twin is running says nothing about the robot any more."""
        self._run = self._shown = None
        self._due = -math.inf
        self._drawn = 0

    def take_faults(self, diagnosed: Sequence[Alarm]) -> bool:
        """Returns whether any has come or gone, or is now thought to have quite another size."""
        self.faults = [each for each in diagnosed if each.cause in LASTING_CAUSES or each.changes]
        sizes = {each.key: each.size for each in self.faults}
        known = self._sizes
        if sizes.keys() == known.keys() and all(math.isclose(sizes[key], known[key], rel_tol=_ALIKE) for key in sizes):
            return False
        self._sizes = sizes
        self._felt.clear()
        self.restart()
        return True

    def feels_faults(self, digest: str) -> bool:
        """Whether any of them makes a difference to that policy's runs in the twin."""
        if digest not in self._felt:
            policy = self.policy(digest)
            self._felt[digest] = False
            with suppress(InputError):  # it cannot be given them
                self._felt[digest] = policy is not None and bool(self._felt_changes(policy))
        return self._felt[digest]

    def advance(self, seen: RobotNow, attempt: Attempt | None) -> Forecast | None:
        """After each block."""
        if attempt is None or (policy := self.policy(attempt.policy_hash)) is None:
            return None
        now = seen.time
        allowance = self._allowances[policy.hash]
        self._saved = min(self._saved + allowance * seen.span, _SAVED * allowance)
        try:
            if self._run is not None:
                return self._go_on(self._run, now, min(_BURST * allowance * seen.span, self._saved))
            is_due = now >= self._due or self._has_strayed(seen)
            is_of_use = attempt.since is not None or (self.feels_faults(policy.hash) and self._drawn < _DRAWN_STARTS)
            if is_due and is_of_use and self._saved >= _SETTING_UP:
                self._run = self._begin(now, policy, attempt)
        except InputError:  # unstable physics says nothing about the robot
            self._run = None
            self._due = now + _SOONEST
        return None

    def _has_strayed(self, seen: RobotNow) -> bool:
        shown = self._shown
        if shown is None or seen.time - shown.start < _SOONEST:
            return False
        expected = shown.points[min(round((seen.time - shown.start) / _STRIDE), len(shown.points) - 1)]
        return any(math.dist(*pair) > shown.tolerance for pair in zip(expected, seen.points, strict=False))

    def _begin(self, now: float, policy: Bundle, attempt: Attempt) -> _RunAhead | None:
        seed = abs(round(now / BLOCK_SECONDS))
        conditions = self._conditions(policy, seed)
        moment, start, memory = now, None, None
        if attempt.since is not None:
            state = self.present.start(attempt.since, policy.manifest.rate, attempt.speed, conditions.command_delay)
            if state is None:
                return None
            moment, start, memory = state
        self._saved -= _SETTING_UP
        self._drawn += start is None
        home = self._trials.world.home
        trial = self._trials.begin(policy, conditions, seed, home, start=start, speed=attempt.speed, memory=memory)
        return _RunAhead(policy.hash, trial, moment, start is not None, [self._points(trial)])

    def _felt_changes(self, policy: Bundle) -> list[Perturbation]:
        changes = parsed(changes_from(as_simulated(each, self._model, 0.0) for each in self.faults))
        return [each for each in changes if _is_felt(each, policy)]

    def _conditions(self, policy: Bundle, seed: int) -> Conditions:
        model = self._model
        conditions = self._trials.calibrated
        if (delay := self.present.perception_delay) is not None:
            conditions = replace(conditions, perception_delay=delay)
        felt = self._felt_changes(policy)
        random = np.random.default_rng(seed)
        return perturbed(conditions, felt, model.arm, list(self._task.objects), random, model.cameras)

    def _go_on(self, run: _RunAhead, now: float, seconds: float) -> Forecast | None:
        world = self._trials.world
        trial = run.trial
        endless = is_endless(self._task)
        for _ in range(math.ceil(seconds / _STRIDE - 0.25)):
            trial.advance(round(_STRIDE / world.period))
            self._saved -= _STRIDE
            run.points.append(self._points(trial))
            if trial.outcome is not None and trial.outcome.success and endless:
                trial.outcome = None
            if trial.outcome is not None or world.time >= (_ENDLESS_HORIZON if endless else _HORIZON):
                return self._finish(run, now)
        return None

    def _finish(self, run: _RunAhead, now: float) -> Forecast | None:
        """The next follows at once if it fails, half way through under a fault, and otherwise towards its end."""
        outcome = run.trial.outcome
        seconds = self._trials.world.time
        success = outcome.success if outcome else None
        self._run = None
        if run.from_present:
            share = 0.0 if success is False else 0.5 if self.feels_faults(run.policy) else 0.8
            self._due = run.start + max(seconds if seconds < 2 * _SOONEST else share * seconds, _SOONEST)
            run.tolerance = _ASTRAY * max(float(np.ptp(run.points, axis=0).max()), _SMALLEST_EXTENT)
            self._shown = run
            if run.start + seconds < now + _TOO_LATE:
                return None
        missed = tuple(name for name, met in outcome.criteria.items() if not met) if outcome else ()
        points = np.array(run.points).swapaxes(0, 1).round(3).clip(-1e6, 1e6).tolist() if run.from_present else []
        paths = tuple(tuple(map(tuple, path)) for path in points)
        return Forecast(now, run.start, run.start + seconds, success, missed, paths)

    def _points(self, trial: Trial) -> Floats:
        base = trial.controller.reading.base
        if base is not None and self._model.arm.walks:
            return base[None, :3]
        return tool_points(self._kinematics, self._trials.world.simulation.position, base)[:_MOST_PATHS]


def _cost(world: World, policy: Bundle) -> float:
    """Of a simulated second, from sizes alone. One unit is about 1.2% of a core: the controller of a plain arm."""
    arm = world.arm
    manifest = policy.manifest
    questions = manifest.rate / (manifest.horizon or policy.steps)
    physics = arm.model.nv / arm.model.opt.timestep / 20_000
    answers = questions * (len(policy.data) / 1e8 + len(manifest.cameras) / 10)
    keeping_clear = 0.0 if arm.wheels is None else 1.5
    return float(1 + physics + answers + keeping_clear)


def _is_felt(change: Perturbation, policy: Bundle) -> bool:
    """What is over in a moment will not come again. An adapted version has its cell's light already."""
    if change.kind.lasts:
        return False
    return not change.kind.visual or (bool(policy.manifest.cameras) and not policy.adaptation.appearances)
