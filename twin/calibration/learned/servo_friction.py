"""Fits the servos again, together with further friction, to how the joints followed their commands.

A fit that lacks this friction bends the gains and inertias to make up for it, so they cannot stay as they were. The
two are told apart by tying together the joints whose servos the model gives the same figures.
"""

from dataclasses import replace
from statistics import fmean

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.calibration.learned import folds
from twindeck.twin.calibration.servos import KINDS, Guess, ServoFit
from twindeck.twin.calibration.windows import Forces, StandInState, Windows, passive_figures
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.learned_forces import PERIOD
from twindeck.twin.physics.learned_friction import BY_LOAD, TRAVELS, terms
from twindeck.twin.spec.calibration_residual import TERMS, JointFriction

_STIFFNESS, _DAMPING, _DRY, _VISCOUS, _ARMATURE, _BACKLASH = range(6)
_GAINS = [_STIFFNESS, _DAMPING, _VISCOUS, _ARMATURE]
_ALIKE = 0.1
"""Servos of one kind differ by about this share in those figures, and by this share of any other's spread.

Their dry friction is not tied, since each has its own wear.
"""
_SPREAD_BY_LOAD = 0.4
_SPREAD = 0.25  # of the usual distance between a joint and its command
_NUDGE = 0.06  # of a spread
_FIRST_ROUNDS = 6
_ROUNDS = 12
_STEP_DAMPING = 0.001
_USED = np.arange(TERMS) > 0  # the first term is the servo's own dry friction


class ServoFrictionFit(ServoFit):
    """After the servos' own figures come the friction's weights. Those that are efforts are in units of stiffness."""

    def __init__(self, arm: Arm, windows: Windows, friction_known: Mask, free_joints: Mask) -> None:
        super().__init__(arm, windows, friction_known, free_joints)
        self._learning = free_joints & ~friction_known
        self._alike = _alike(arm) & np.outer(self._learning, self._learning) | np.eye(len(arm.joints), dtype=bool)
        self._averaging = self._alike / self._alike.sum(axis=0)
        self._stock = self._unsaturated()
        self._stock[_GAINS] = self._stock[_GAINS] @ self._averaging
        spreads = np.where(BY_LOAD[:, None], _SPREAD_BY_LOAD, _SPREAD * self._scale @ self._averaging)
        self._stock = np.vstack([self._stock, np.zeros_like(spreads)])
        self._spread = np.vstack([self._spread, spreads])
        self._nudges = np.vstack([self._nudges, _NUDGE * spreads])
        self._free = np.vstack([self._free, np.outer(_USED, self._learning)])

    def learn(self, feed_forwards: tuple[bool, ...], compensated: bool) -> tuple[JointFriction, ...]:
        """With the best of these controllers. The ``model`` then has each joint's usual dry friction at rest."""
        guesses = [self._first_guess(each, compensated) for each in feed_forwards]
        for guess in guesses:
            self._improve(guess, _FIRST_ROUNDS, lambda: None)
        self._best = min(map(self._settled, guesses), key=lambda guess: guess.cost)
        weights = self._members()
        loads = np.abs(self._windows.loads).reshape(-1, len(self._learning))
        usual = _at_rest(weights.mean(axis=0), loads.mean(axis=0))
        load = self._greatest(loads)
        most = np.maximum(usual, _at_rest(weights.mean(axis=0), load))
        load = np.maximum(load, most)  # one that is less than the friction is no reason to fade
        speed = self._greatest(np.abs(self._windows.velocity[self._windows.measured]))
        weights[..., 0] -= usual
        self._best.figures[_DRY] = np.log(usual)
        return tuple(
            JointFriction.of(self._arm.joints[joint], speed[joint], load[joint], most[joint], weights[:, joint])
            for joint in np.flatnonzero(self._learning)
        )

    def _greatest(self, sizes: Floats) -> Floats:
        """Of each column, and of those of the joints that are alike."""
        return np.asarray((sizes.max(axis=0) * self._alike).max(axis=1))

    def _first_guess(self, feed_forward: bool, compensated: bool) -> Guess:
        """Where the damping acts on the error, it begins with a third of the lag, and so does the delay."""
        figures = self._stock.copy()
        lag = max(self.lag, PERIOD)
        if feed_forward:
            figures[_DAMPING, self._learning] = (figures[_STIFFNESS] + np.log(lag / 3))[self._learning]
        return Guess(figures, lag / 3 if feed_forward else 0.0, feed_forward, compensated)

    def _settled(self, guess: Guess) -> Guess:
        """Stick-slip makes the cost too rough to test a step by. So every step is taken, and the last are averaged."""
        path = []
        costs = []
        for _ in range(_ROUNDS):
            self._nudges[np.arange(len(self._nudges)) != _BACKLASH] *= -1  # so that the slopes lean to neither side
            errors = self._nudged_errors(guess)
            costs.append(self._cost(guess, errors))
            self._normal, gradient = self._system(guess, errors)
            guess = self._stepped(replace(guess, damping=_STEP_DAMPING), gradient)
            path.append(guess)
        last = path[_ROUNDS // 2 :]
        figures = np.mean([each.figures for each in last], axis=0)
        delay = fmean(each.delay for each in last)
        return replace(guess, figures=figures, delay=delay, cost=fmean(costs[_ROUNDS // 2 :]))

    def _weights(self, figures: Floats) -> Floats:
        """(candidates, joints, TERMS)."""
        return figures[:, KINDS:].mT * np.where(BY_LOAD, 1.0, np.exp(figures[:, _STIFFNESS, :, None]))

    def _forces(self, figures: Floats) -> Forces:
        weights = self._weights(figures)[:, None]

        def forces(_: int, now: StandInState) -> tuple[float, Floats]:
            sign = np.copysign(1.0, now.pulled)
            return 0.0, sign * np.vecdot(terms(sign, now.speed, now.load, now.memory), weights)

        return forces

    def _ties(self) -> Floats:
        kinds, joints = np.nonzero(self._free)
        widths = _ALIKE * np.where(kinds <= _ARMATURE, 1.0, (self._spread @ self._averaging)[self._free])
        tied = (kinds != _DRY) / widths
        differences = (np.eye(len(self._alike)) - self._averaging)[np.ix_(joints, joints)]
        return np.pad(differences * (kinds == kinds[:, None]) * np.outer(tied, tied), (0, 1))

    def _members(self) -> Floats:
        """(members, joints, TERMS): all friction but the viscous, each fitted without a stretch of the windows."""
        best = self._best
        kinds = np.nonzero(self._free)[0]
        friction = np.append((kinds == _DRY) | (kinds >= KINDS), False)
        errors = self._nudged_errors(best)
        stretch = folds.stretches(errors.shape[1])
        self._normal, whole = self._system(best, errors)
        members = np.tile(best.figures, (folds.MEMBERS, 1, 1))
        for each, member in enumerate(members):
            normal, gradient = self._system(best, errors[:, stretch != each])
            step = np.zeros(len(friction))
            step[friction] = -np.linalg.solve(normal[np.ix_(friction, friction)], (gradient - whole)[friction])
            member[self._free] += step.clip(-self._spreads, self._spreads)[:-1]
        weights = self._weights(members)
        weights[..., 0] = np.exp(best.figures[_DRY]) * (1 + members[:, _DRY] - best.figures[_DRY])
        return weights


def _at_rest(weights: Floats, load: Floats) -> Floats:
    """Each joint's friction as it breaks away under this load."""
    forwards = np.ones(len(load))
    breaking = terms(forwards, 0 * load, load, np.ones((len(load), len(TRAVELS))))
    return np.asarray(np.vecdot(weights, breaking).clip(1e-6))


def _alike(arm: Arm) -> Mask:
    """(joints, joints): whether the model gives two joints the same servo.

    An effort limit tells that better than the gains, which a URDF does not have and gets by each link's weight.
    """
    gains = np.array([arm.stiffness, arm.servo_damping]) * np.isinf(arm.most_effort)
    figures = np.array([*gains, arm.most_effort, arm.slides, *passive_figures(arm)])
    return np.asarray((figures[:, None] == figures[:, :, None]).all(axis=0))
