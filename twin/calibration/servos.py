"""Fits delay, servo gains, backlash and offsets to how the arm followed its commands.

Without measured efforts, friction and rotor inertia are fitted here too. A joint's error depends on little but its own
figures, so one run that changes a figure for every joint at once gives a whole band of the Jacobian.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats, Indices, Mask, interpolated, rounded
from twindeck.twin.calibration.windows import Forces, ServoFigures, Windows, passive_figures
from twindeck.twin.physics.arm import TIMESTEP, Arm
from twindeck.twin.physics.servo import Drive
from twindeck.twin.spec.calibration import Parameter, ServoModel

_NAMES = ("servo stiffness", "servo damping", "dry friction", "viscous friction", "armature", "backlash", "offset")
_UNITS = ("Nm/rad", "Nm·s", "Nm", "Nm·s", "kg·m²", "rad", "rad")
ROUNDS = 28
"""In both calls of ``fit`` together."""
KINDS = len(_NAMES)
_LOGARITHMIC = 5
_BACKLASH = _NAMES.index("backlash")
_OFFSET = _NAMES.index("offset")
_SHARE = 0.02 / 0.3
"""Of an independent measurement, that each one is: their spacing, over the time for which errors stay alike."""
_DELAY_NUDGE = TIMESTEP / 2


@dataclass
class Guess:
    """``figures`` is (kinds, joints) in the order of ``_NAMES``, the first five as logarithms."""

    figures: Floats
    delay: float
    feed_forward: bool
    compensated: bool
    cost: float = np.inf
    damping: float = 0.01


class ServoFit:
    def __init__(self, arm: Arm, windows: Windows, friction_known: Mask, free_joints: Mask) -> None:
        self._arm = arm
        self._all_windows = self._windows = windows
        model = arm.model
        stiffness = arm.stiffness
        inertia = model.dof_M0[arm.dofs]
        self._scale = np.maximum(np.abs(windows.command - windows.position)[windows.measured].mean(axis=0), 1e-5)
        stock = np.array([stiffness, arm.servo_damping, *passive_figures(arm)])
        drag = np.sqrt(stiffness * inertia)
        least = np.array([stiffness, 0.02 * drag, 1e-4 * stiffness, 0.01 * drag, 0.02 * inertia])
        least[:, friction_known] *= 1e-6
        if friction_known.any():
            least[:, arm.grippers] *= 1e-6
        least[1] = 0.02 * drag
        self._stock = np.vstack([np.log(np.maximum(stock, least)), np.zeros((2, len(stiffness)))])
        self._spread = np.vstack([np.full((5, len(stiffness)), 2.0), 0.5 * self._scale, 0.5 * self._scale])
        self._free = np.ones_like(self._stock, bool) & free_joints
        self._free[2:5, friction_known] = False
        self._nudges = np.where(np.arange(KINDS)[:, None] < _LOGARITHMIC, 0.05, 0.1 * self._scale)
        self._joints = free_joints
        self.lag = self._lag()
        """The plain delay by which the commands come nearest to the motion."""

    def fit(self, used: Mask, step_done: Callable[[], None]) -> None:
        """On the windows that are ``used``. The first call also finds out what kind of controller it is."""
        self._windows = self._all_windows.only(np.flatnonzero(used))
        if not hasattr(self, "_best"):
            guesses = []
            for feed_forward, compensated in itertools.product((False, True), repeat=2):
                if feed_forward:
                    guesses.append(Guess(self._stock.copy(), self.lag, feed_forward, compensated))
                else:
                    guesses.append(Guess(self._unsaturated(), 0.0, feed_forward, compensated))
            for guess in guesses:
                self._improve(guess, 4, step_done)
            self._best = min(guesses, key=lambda guess: guess.cost)
            rounds = 8
        else:
            rounds = 4
        self._best.cost = np.inf
        self._improve(self._best, rounds, step_done)

    @property
    def model(self) -> ServoModel:
        best = self._best
        stiffness, damping, dry, viscous, armature = map(rounded, np.exp(best.figures[:_LOGARITHMIC]))
        backlash, offset = map(rounded, best.figures[_LOGARITHMIC:KINDS])
        return ServoModel(
            round(float(best.delay), 6),
            best.feed_forward,
            best.compensated,
            stiffness,
            damping,
            backlash,
            offset,
            dry,
            viscous,
            armature,
        )

    @property
    def parameters(self) -> list[Parameter]:
        best = self._best
        errors = np.sqrt(np.diag(np.linalg.inv(self._normal)))
        delay = 1000 * (best.delay + 1.96 * errors[-1] * np.array([0, -1, 1]))
        found = [Parameter.of("delay", np.maximum(delay, 0), "ms")]
        for (kind, joint), error in zip(np.argwhere(self._free[:KINDS]), errors, strict=False):
            values = best.figures[kind, joint] + 1.96 * error * np.array([0, -1, 1])
            if kind < _LOGARITHMIC:
                values = np.minimum(np.exp(values), 1e6)
            elif kind == _BACKLASH:
                values = np.maximum(values, 0)
            supported = bool(error < 0.4 * self._spread[kind, joint] * (1 if kind < _LOGARITHMIC else 1.5))
            found.append(Parameter.of(_NAMES[kind], values, _UNITS[kind], self._arm.joints[joint], supported))
        return found

    @property
    def _kinds(self) -> Indices:
        return np.flatnonzero(self._free.any(axis=1))

    @property
    def _spreads(self) -> Floats:
        """Of the free figures, and last of the delay."""
        return np.append(self._spread[self._free], 0.2)

    def _forces(self, figures: Floats) -> Forces | None:
        """Beyond the servos' own, for each candidate's figures."""
        return None

    def _ties(self) -> Floats:
        """The precision of what is known of the free figures' differences, with a last row for the delay."""
        return np.zeros((self._free.sum() + 1,) * 2)

    def _unsaturated(self) -> Floats:
        """The model's figures, but softer for a servo that would be at its limit, where gains make no difference."""
        figures = self._stock.copy()
        windows = self._all_windows
        error = np.percentile(np.abs(windows.command - windows.position)[windows.measured], 99, axis=0) + 1e-9
        softer = np.log(np.minimum(self._arm.most_effort / (error * self._arm.stiffness), 1.0))
        figures[:2] += softer * self._free[0]
        return figures

    def _lag(self) -> float:
        windows = self._windows
        joints = self._arm.moving
        time = windows.time[windows.measured]
        position = windows.position[windows.measured][:, joints]

        def mismatch(lag: float) -> float:
            told = interpolated(time - lag, windows.time, windows.command[:, joints])
            return float(np.var(told - position, axis=0).sum())

        return float(min(np.append(0, np.geomspace(0.002, 0.8, 40)), key=mismatch))

    def _errors(self, guess: Guess, changes: Floats, delays: Floats) -> Floats:
        """(candidates, measurements, joints) for the guess with each of these changes."""
        windows = self._windows
        figures = guess.figures + changes
        values = np.exp(figures[:, :_LOGARITHMIC])
        # MuJoCo applies stiffness explicitly, and is only stable up to this.
        values[:, 0] = np.minimum(
            values[:, 0], (self._arm.model.dof_M0[self._arm.dofs] + TIMESTEP * values[:, 1]) / TIMESTEP**2
        )
        targets = self._targets(guess, figures, values[:, 1] / values[:, 0], guess.delay + delays)
        stiffness, damping, dry, viscous, armature = values.swapaxes(0, 1)[:, :, None]
        joints = ServoFigures(stiffness, damping, dry, viscous, armature, self._arm.most_effort)
        simulated = windows.simulate(joints, targets, guess.compensated, self._forces(figures))
        return np.array(np.nan_to_num(simulated - windows.position[windows.measured], nan=1e3) * self._joints)

    def _targets(self, guess: Guess, figures: Floats, leads: Floats, delays: Floats) -> Floats:
        """(steps, candidates, windows, joints). Candidates with the same backlash and delay share most of the work."""
        windows = self._windows
        alike: defaultdict[tuple[float, ...], list[int]] = defaultdict(list)
        for candidate, (delay, backlash) in enumerate(zip(delays, figures[:, _BACKLASH], strict=True)):
            alike[delay, *backlash].append(candidate)
        targets = np.empty((len(windows.loads), len(figures), len(windows.rows), len(self._joints)))
        for candidates in alike.values():
            first = candidates[0]
            lead = leads[candidates, None] if guess.feed_forward else None
            drive = Drive(delays[first], lead, *figures[first, [_BACKLASH, _OFFSET]])
            targets[:, candidates] = windows.targets(drive, windows.through_gears(drive.backlash))
        targets += figures[:, _OFFSET, None]
        return targets

    def _improve(self, guess: Guess, rounds: int, step_done: Callable[[], None]) -> None:
        """Levenberg-Marquardt on the absolute error, with a weak pull towards the model's own figures."""
        trial = Guess(guess.figures, guess.delay, guess.feed_forward, guess.compensated)
        for _ in range(rounds):
            errors = self._nudged_errors(trial)
            cost = self._cost(trial, errors)
            if cost < guess.cost:
                guess.figures = trial.figures
                guess.delay = trial.delay
                guess.cost = cost
                guess.damping = guess.damping / 4
                self._normal, gradient = self._system(trial, errors)
            else:
                guess.damping = max(8 * guess.damping, 0.05)
            trial = self._stepped(guess, gradient)
            step_done()

    def _nudged_errors(self, guess: Guess) -> Floats:
        """Of the guess itself, then with each kind of figure nudged, and last the delay."""
        kinds = self._kinds
        changes = np.zeros((len(kinds) + 2, *self._free.shape))
        changes[np.arange(1, len(kinds) + 1), kinds] = self._nudges[kinds]
        return self._errors(guess, changes, np.append(np.zeros(len(kinds) + 1), _DELAY_NUDGE))

    def _cost(self, guess: Guess, errors: Floats) -> float:
        return _SHARE * len(errors[0]) * float(np.log(self._sizes(errors)).sum()) + self._prior(guess)[0]

    def _sizes(self, errors: Floats) -> Floats:
        return np.asarray(np.abs(errors[0]).mean(axis=0) + 0.02 * self._scale)

    def _prior(self, guess: Guess) -> tuple[float, Floats, Floats]:
        """Its cost, gradient and precision."""
        precision = np.diag(self._spreads**-2)
        away = np.append((guess.figures - self._stock)[self._free], guess.delay)
        ties = self._ties()
        tied = np.append(guess.figures[self._free], guess.delay)
        cost = 0.5 * float(away @ precision @ away + tied @ ties @ tied)
        return cost, precision @ away + ties @ tied, precision + ties

    def _system(self, guess: Guess, errors: Floats) -> tuple[Floats, Floats]:
        """The normal matrix and the gradient, from the guess's ``_nudged_errors``."""
        size = self._sizes(errors)
        weights = np.sqrt(_SHARE / (size * np.maximum(np.abs(errors[0]), 0.3 * size)))
        nudges = np.vstack([self._nudges[self._kinds], np.full(len(size), _DELAY_NUDGE)])
        slopes = (errors[1:] - errors[0]) * weights / nudges[:, None]
        normal, gradient = self._normal_equations(slopes, errors[0] * weights)
        _, pull, precision = self._prior(guess)
        return normal + precision, gradient + pull

    def _normal_equations(self, slopes: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """JᵀJ and Jᵀe, a joint at a time. ``slopes`` is (kinds and then the delay, measurements, joints)."""
        delay = int(self._free.sum())
        places = self._free.cumsum().reshape(self._free.shape) - 1
        normal = np.zeros((delay + 1, delay + 1))
        gradient = np.zeros(delay + 1)
        for joint, is_free in enumerate(self._free[self._kinds].T):
            own = slopes[np.append(is_free, True), :, joint]
            columns = np.append(places[self._kinds, joint][is_free], delay)
            normal[np.ix_(columns, columns)] += own @ own.T
            gradient[columns] += own @ errors[:, joint]
        return normal, gradient

    def _stepped(self, guess: Guess, gradient: Floats) -> Guess:
        """A delay or backlash that is zero, and would go below, is held there."""
        kinds = np.append(np.argwhere(self._free)[:, 0], _BACKLASH)
        moving = ~((kinds == _BACKLASH) & (np.append(guess.figures[self._free], guess.delay) <= 0) & (gradient > 0))
        normal = self._normal[np.ix_(moving, moving)]
        step = np.zeros(len(gradient))
        step[moving] = -np.linalg.solve(normal + guess.damping * np.diag(np.diag(normal)), gradient[moving])
        step = np.clip(step, -0.75 * self._spreads, 0.75 * self._spreads)
        figures = guess.figures.copy()
        figures[self._free] += step[:-1]
        figures[_BACKLASH] = np.maximum(figures[_BACKLASH], 0)
        return Guess(figures, min(max(guess.delay + step[-1], 0.0), 1.0), guess.feed_forward, guess.compensated)
