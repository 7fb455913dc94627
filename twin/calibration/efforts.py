"""Fits friction, rotor inertia, payload, link inertias and mounting tilt to measured efforts.

Everything is linear once the direction of gravity and the load on each joint are fixed, so those two are refined in
a few rounds. Richer terms help one arm and hurt another: each group is kept only if it wins on held-out folds.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats, rounded
from twindeck.twin.calibration.consistency import nearest_physical
from twindeck.twin.calibration.motion_table import FOLDS, MotionTable
from twindeck.twin.calibration.ridge import Ridge
from twindeck.twin.physics import friction
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.regressor import Regressor, link_parameters, point_mass, tool_in_last_link, typical_links
from twindeck.twin.spec.calibration import FRICTION_TERMS, EffortModel, Parameter, Score
from twindeck.twin.spec.calibration_text import torque_score_name

GROUPS = {
    "tilt": ("tilt",),
    "link inertias": ("links",),
    "root-speed and Stribeck friction": ("root_speed", "stribeck"),
    "load-dependent friction": ("load",),
    "friction's dependence on temperature": ("warming",),
}
_ALWAYS = ("payload", "armature", "coulomb", "viscous")
_PER_JOINT = ("armature", *FRICTION_TERMS, "warming")
_UNITS = {"armature": "kg·m²", "viscous": "Nm·s", "root_speed": "Nm·√s", "load": "", "warming": "1/°C"}
_CORRELATION_SECONDS = 0.1
"""A model's errors stay alike for about this long, so it takes that much log to count as one measurement."""
_WORTH_KEEPING = 0.97
_WARMING_RANGE = 3.0
_UNKNOWN_LINKS = 10.0
"""By so much more may the links differ from typical ones than from a model's own."""


@dataclass(frozen=True)
class EffortFit:
    model: EffortModel
    parameters: list[Parameter]
    score: Score
    left_out: list[str]


class _Problem:
    """Parameters are changes to the model: ten for each link, then one for each joint and term, then two for tilt."""

    def __init__(self, arm: Arm, motion: MotionTable) -> None:
        self.arm = arm
        self.motion = motion
        joints = motion.limb.joints
        self.chain = chain = len(joints)
        self.velocity = motion.velocity[:, joints]
        self.effort = motion.effort[:, joints]
        self.regressor = Regressor(arm, joints, motion.position, motion.velocity, motion.acceleration)
        self.gravity = np.array(arm.model.opt.gravity)
        self.links = link_parameters(arm, motion.limb)
        self.stock = np.zeros((len(_PER_JOINT), chain))
        self.stock[:3] = [
            each[arm.dofs[joints]]
            for each in (arm.model.dof_armature, arm.model.dof_frictionloss, arm.model.dof_damping)
        ]
        temperatures = motion.temperature[:, joints]
        self.temperature = np.array([np.nanmean(each) if np.isfinite(each).any() else 0.0 for each in temperatures.T])
        self.warmer = np.nan_to_num(temperatures - self.temperature)
        self.warmer *= np.ptp(self.warmer, axis=0) >= _WARMING_RANGE
        self.sliding_speed = friction.SLIDING_SPEED
        self.load = self.regressor.rigid(self.gravity)
        self.friction = np.zeros_like(self.velocity)
        self.weight_scale = np.maximum(np.sqrt(np.mean(self.effort**2, axis=0)), 1e-3)
        self.variance = np.broadcast_to((0.3 * self.weight_scale) ** 2, self.effort.shape)
        self.matrix = np.zeros((*self.effort.shape, (10 + len(_PER_JOINT)) * chain + 2))
        """Each ``ridge`` writes over it, since it is large, and so ends the use of the one before."""
        self._links_gravity = np.full(3, np.nan)
        self.typical = self.links
        """Links of the size that is expected, which sets how far the fit may move them."""
        if not arm.has_masses:
            self.stock[0] = 0  # the rotors only stood in for the links
            self.typical = self.links + typical_links(arm, motion.limb, float(self.weight_scale.max()))

    def ridge(self) -> Ridge:
        chain = self.chain
        motion = self.motion
        if (self._links_gravity != self.gravity).any():
            self._links_gravity = self.gravity
            self.matrix[..., : 10 * chain] = self.regressor.matrix(self.gravity).reshape(len(self.effort), chain, -1)
        own = np.concatenate([
            motion.acceleration[:, motion.limb.joints, None],
            friction.terms(self.velocity, self.load, self.sliding_speed),
            (self.friction * self.warmer)[..., None],
        ], axis=2)  # fmt: skip
        for joint in range(chain):
            self.matrix[:, joint, 10 * chain + joint : -2 : chain] = own[:, joint]
        self.matrix[..., -2:] = self.regressor.per_gravity @ self.tilt_axes().T
        self.own = own
        self.target = self.effort - self.regressor.rigid(self.gravity) - (own * self.stock.T).sum(axis=2)
        weights = np.minimum(motion.seconds / _CORRELATION_SECONDS, 1.0)[:, None] / self.variance
        return Ridge(self.matrix, self.target, weights, motion.folds())

    def tilt_axes(self) -> Floats:
        """How gravity changes for a radian of tilt in each of two directions."""
        return np.array(np.linalg.svd(self.gravity[None])[2][1:] * np.linalg.norm(self.gravity))

    def prior(self, names: set[str]) -> Floats:
        chain = self.chain
        size = self.matrix.shape[2]
        mass = self.typical[:, 0] + 0.02 * self.typical[:, 0].mean()
        reach = np.sqrt(self.typical[:, 4:7].sum(axis=1) / 2 / mass) + 0.03
        spreads = np.zeros(size)
        if "links" in names:
            each = np.stack([0.15 * mass, *[0.15 * mass * reach] * 3, *[0.2 * mass * reach**2] * 6], axis=1)
            spreads[: 10 * chain] = each.ravel() * (1 if self.arm.has_masses else _UNKNOWN_LINKS)
        scale = self.weight_scale
        usual = {"armature": 0.1 * scale, "load": 0.1, "warming": 0.02, "stribeck": 0.2 * scale}
        for index, name in enumerate(_PER_JOINT):
            if name in names:
                spreads[(10 + index) * chain : (11 + index) * chain] = usual.get(name, 0.7 * scale)
        if "tilt" in names:
            spreads[-2:] = 1.0
        payload = np.zeros((size, 4))
        most = 0.15 * mass.sum()
        last = slice(10 * chain - 10, 10 * chain)
        payload[last, 0] = most * point_mass(tool_in_last_link(self.arm, self.motion.limb))
        payload[last][1:4, 1:] = 0.03 * most * np.eye(3)
        return np.hstack([np.diag(spreads)[:, spreads > 0], payload])

    def split(self, estimate: Floats) -> tuple[Floats, Floats]:
        chain = self.chain
        links = self.links + estimate[: 10 * chain].reshape(chain, 10)
        per_joint = self.stock + estimate[10 * chain : -2].reshape(-1, chain)
        return links, per_joint

    def learn_from(self, estimate: Floats) -> None:
        """Take gravity, load and friction from this estimate, and weigh each row by how well its kind is predicted."""
        chain = self.chain
        values = self.split(estimate)[1]
        errors = self.target - self.matrix @ estimate
        self.load = (
            self.regressor.rigid(self.gravity)
            + self.matrix[..., : 10 * chain] @ estimate[: 10 * chain]
            + self.matrix[..., -2:] @ estimate[-2:]
        )
        self.friction = (self.own[..., 1:6] * values[1:6].T).sum(axis=2)
        if estimate[-2:].any():
            tilted = self.gravity + estimate[-2:] @ self.tilt_axes()
            self.gravity = tilted * np.linalg.norm(self.gravity) / np.linalg.norm(tilted)
        stuck = friction.stuck(self.velocity)
        sliding = ((1 - stuck) * errors**2).sum(axis=0) / ((1 - stuck).sum(axis=0) + 1e-9)
        sliding += (0.01 * self.weight_scale) ** 2
        resting = (stuck * errors**2).sum(axis=0) / (stuck.sum(axis=0) + 1e-9)
        # A joint at rest holds one error for as long as it rests, so those rows count for little.
        self.variance = sliding + stuck * 10 * np.maximum(resting, (0.5 * values[1]) ** 2)
        self.variance *= np.maximum(1.0, np.abs(errors) / (3 * np.sqrt(self.variance)))


def fit_efforts(arm: Arm, *motions: MotionTable) -> EffortFit:
    """The best on any of these tables of one limb's motion. Small ones are fitted side by side."""
    with ThreadPoolExecutor(len(motions) if motions[0].is_small else 1) as threads:
        fits = threads.map(_fitted, [_Problem(arm, motion) for motion in motions])
        return min(fits, key=lambda each: each.score.fitted)


def _fitted(problem: _Problem) -> EffortFit:
    """A model has one gravity, so only the first limb is fitted a tilt."""
    motion = problem.motion
    names = set(_ALWAYS) if problem.arm.has_masses else {*_ALWAYS, "links"}
    ridge = problem.ridge()
    upright = problem.gravity
    before = problem.target.copy()
    for _ in range(2):
        problem.learn_from(ridge.solve(problem.prior(names))[0])
        ridge = problem.ridge()
    left_out = [group for group in GROUPS if group != "tilt" or motion.limb.group == 0]
    left_out = [group for group in left_out if not names.issuperset(GROUPS[group])]
    # Twice through, because what one group gains can be hidden by errors that a later one removes.
    for group in [*left_out, *left_out]:
        # Tilt shows in every joint, and is given a higher hurdle, because a real one is never subtle.
        hurdle = 0.8 if group == "tilt" else _WORTH_KEEPING
        richer = names | set(GROUPS[group])
        if ridge.held_out_cost(problem.prior(richer)) < hurdle * ridge.held_out_cost(problem.prior(names)):
            names = richer
            left_out.remove(group)
            for _ in range(4 if group == "tilt" else 1):
                problem.learn_from(ridge.solve(problem.prior(names))[0])
                ridge = problem.ridge()
    costs = {}
    for speed in (0.002, 0.005, 0.012, 0.025):
        problem.sliding_speed = speed
        costs[speed] = problem.ridge().held_out_cost(problem.prior(names))
    problem.sliding_speed = min(costs, key=costs.__getitem__)
    ridge = problem.ridge()
    prior = problem.prior(names)
    estimate, covariance = ridge.solve(prior)
    estimate = _made_physical(problem, estimate, covariance)

    moving = motion.moving()
    ripple, errors = _ripple(motion, problem.target - problem.matrix @ estimate, ridge.held_out_errors(prior))
    guess = problem.effort - problem.effort.mean(axis=0)
    fitted, stock, constant = (math.sqrt(np.mean(each[moving] ** 2)) for each in (errors, before, guess))
    score = Score(
        str(torque_score_name(motion.limb.name)),
        "Nm",
        fitted,
        {"model as given": stock, "mean torque": constant},
        fitted < min(stock, constant),
    )
    spread = np.sqrt(np.maximum(np.diag(covariance), np.diag(ridge.spread_between_folds(prior))))
    parameters = _parameters(problem, names, estimate, spread, np.linalg.norm(prior, axis=1), upright)
    return EffortFit(_model(problem, estimate, ripple), parameters, score, left_out)


def _made_physical(problem: _Problem, estimate: Floats, covariance: Floats) -> Floats:
    """Moves the links and any negative rotor inertia to what is possible, and the rest as the data then prefers."""
    count = problem.links.size
    chain = problem.chain
    links, values = problem.split(estimate)
    rotors = count + np.arange(chain)
    at_zero = values[0] < 0
    while True:  # a rotor that the links' move would make negative is held at zero too
        tied = np.concatenate([np.arange(count), rotors[at_zero]])
        # A little freedom for links that were not fitted, without which the covariance has no inverse.
        block = covariance[np.ix_(tied, tied)] + np.diag(1e-6 * np.diag(covariance)[tied] + 1e-9)
        lifts = -values[0][at_zero]
        pull = np.linalg.solve(block[count:, count:], block[count:, :count]).T
        precision = np.linalg.inv(block[:count, :count] - pull @ block[count:, :count])
        possible = nearest_physical(links + (pull @ lifts).reshape(chain, 10), precision, problem.typical)
        moved = estimate + covariance[:, tied] @ np.linalg.solve(block, np.append(possible - links, lifts))
        negative = (problem.split(moved)[1][0] < 0) & ~at_zero
        if not negative.any():
            break
        at_zero |= negative
    moved[:count] = (possible - problem.links).ravel()
    moved[rotors[at_zero]] = -problem.stock[0][at_zero]
    return np.array(moved)


def _ripple(motion: MotionTable, errors: Floats, held_out: Floats) -> tuple[Floats, Floats]:
    """The taps (chain, 5) for each joint where they help on held-out folds, and the held-out errors that remain."""
    chain = errors.shape[1]
    taps = np.zeros((chain, 5))
    remaining = held_out.copy()
    folds = motion.folds()
    for joint in range(chain):
        bends = motion.bends[:, motion.limb.joints[joint]]
        corrected = held_out[:, joint].copy()
        for fold in range(FOLDS):
            seen = folds != fold
            trial_taps = np.linalg.lstsq(bends[seen], errors[seen, joint])[0]
            corrected[~seen] -= bends[~seen] @ trial_taps
        if corrected @ corrected < _WORTH_KEEPING * held_out[:, joint] @ held_out[:, joint]:
            taps[joint] = np.linalg.lstsq(bends, errors[:, joint])[0]
            remaining[:, joint] = corrected
    return taps, remaining


def _model(problem: _Problem, estimate: Floats, ripple: Floats) -> EffortModel:
    links, values = problem.split(estimate)
    problem.learn_from(estimate)
    simple = []
    for joint, (speed, force) in enumerate(zip(problem.velocity.T, problem.friction.T, strict=True)):
        rows = np.stack([np.sign(speed), speed], axis=1) * (np.abs(speed) > 0.02)[:, None]
        simple.append(np.linalg.solve(rows.T @ rows + 1e-3 * np.eye(2), rows.T @ force + 1e-3 * values[1:3, joint]))
    dry, viscous = np.maximum(simple, 0).T
    x, y, z = rounded(problem.gravity)
    return EffortModel(
        (x, y, z),
        tuple(map(rounded, links)),
        rounded(np.maximum(values[0], 0)),
        tuple(map(rounded, values[1:-1].T)),
        problem.sliding_speed,
        rounded(dry),
        rounded(viscous),
        rounded(values[-1]),
        rounded(problem.temperature),
        tuple(map(rounded, ripple)),
        problem.motion.period,
        problem.motion.smoothing,
    )


def _parameters(
    problem: _Problem, names: set[str], estimate: Floats, spread: Floats, prior: Floats, upright: Floats
) -> list[Parameter]:
    chain = problem.chain
    joints = problem.motion.limb.names(problem.arm)
    links, values = problem.split(estimate)

    def parameter(name: str, value: float, index: int, unit: str, joint: str = "", scale: float = 1.0) -> Parameter:
        half = 1.96 * spread[index] * scale
        return Parameter.of(
            name,
            np.array([value, value - half, value + half]),
            unit,
            joint,
            bool(spread[index] < 0.6 * prior[index]),
        )

    found = []
    if problem.arm.has_masses:  # or else a payload cannot be told from the last link
        found.append(parameter("payload", estimate[10 * chain - 10], 10 * chain - 10, "kg", problem.motion.limb.name))
    if "tilt" in names:
        angle = math.atan2(float(np.linalg.norm(np.cross(upright, problem.gravity))), upright @ problem.gravity)
        found.append(
            parameter("mounting tilt", math.degrees(angle), -2 + int(spread[-2:].argmax()), "°", scale=180 / math.pi)
        )
    for joint in range(chain):
        if "links" in names and joint < chain - 1:
            found.append(parameter("link mass", links[joint, 0], 10 * joint, "kg", joints[joint]))
        for term, name in enumerate(_PER_JOINT):
            if name in names:
                index = (10 + term) * chain + joint
                unit = _UNITS.get(name, "Nm")
                found.append(parameter(name.replace("_", " "), values[term, joint], index, unit, joints[joint]))
    return found
