"""Learns how large a healthy torque residual is, and the least fault of each kind that stands out from it."""

import copy
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.optimize import nnls

from twindeck.twin.arrays import Floats, Mask, rounded
from twindeck.twin.calibration.motion_table import MOVING_SPEED
from twindeck.twin.fidelity.contact_location import contact_force
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.rest_watch import RestLevel
from twindeck.twin.fidelity.smoothing import CORRELATION_SECONDS, FAST_LEAD, Smoothed, Smoother, Spread
from twindeck.twin.spec.calibration import Noise

UNSEEN = 1.3
"""Errors are this much larger, at least, in motion that the fit has not seen."""
_FEWEST_ROWS = 50
_LEAST_SHARE = 0.04
_LEAST_FRICTION = 0.25
"""Real friction differs by nearly this much from a cold morning to a warm afternoon."""
_LEAST_PAYLOAD_SHARE = 0.008
_WINDOW_SECONDS = 2.0
_FLEX_MARGIN = 3.0
_WORST_SIGMAS = 2.0  # of a healthy log's own errors, where a joint turns slowly
_MOST_CREEP_SHARE = 0.4
_LEAST_FLEX = 0.1
_LEAST_USUAL_SPEED = 0.1  # rad/s
_WHOLE_ROWS = 200


@dataclass(frozen=True)
class _ResidualColumns:
    """Of smoothed residuals: each is (rows, joints)."""

    error: Floats
    friction: Floats
    inertial: Floats
    hidden: Floats
    jolt: Floats
    creeping: Floats
    fast: Floats  # the size of the error in the fast band, beyond stiction and hard stops
    per_kilogram: Floats
    position: Floats
    speed: Floats


class ObservedTorques:
    """One limb's residuals in healthy logs. A long chain's are large, so only a few are kept whole."""

    def __init__(self) -> None:
        self._rows: list[Floats] = []
        self._spans: list[float] = []
        self._whole: list[Smoothed] = []
        self._every = 1
        self._at_rest: list[Floats] = []
        self.begin_log()

    def __len__(self) -> int:
        return len(self._rows)

    def begin_log(self) -> None:
        self._smoother = Smoother()
        self._level = RestLevel()

    def add(self, residual: Residual) -> None:
        row = self._smoother.add(residual)
        if not len(self._rows) % self._every:
            self._whole.append(copy.deepcopy(row))  # it is a view of its whole run
        if len(self._whole) == 2 * _WHOLE_ROWS:
            self._whole = self._whole[::2]
            self._every *= 2
        fast = np.abs(row.error + FAST_LEAD * (residual.error - row.error)) - row.hidden - row.halting
        own = row.error, row.friction, row.inertial, row.hidden, row.jolt, row.creeping, fast, row.per_load[0]
        self._rows.append(np.array([*own, residual.position, residual.speed]))
        self._spans.append(residual.span)
        self._level.add(residual)
        if self._level.resting:
            self._at_rest.append(self._level.effort)

    def noise(self, excited: Mask, moving_mass: float) -> Noise | None:
        """For motion if most joints are ``excited``, or else for rest, if the logs have enough of that."""
        least_payload = _LEAST_PAYLOAD_SHARE * moving_mass
        if len(self._rows) > _FEWEST_ROWS and excited.mean() >= 0.5:
            table = _ResidualColumns(*np.array(self._rows).swapaxes(0, 1))
            return self._with_least_faults(_spread_in_motion(table, excited), table, excited, least_payload)
        if len(self._at_rest) > _FEWEST_ROWS:
            return _at_rest(np.array(self._at_rest), least_payload)
        return None

    def _with_least_faults(self, noise: Noise, table: _ResidualColumns, excited: Mask, least_payload: float) -> Noise:
        variance = np.square(noise.floor) + (noise.friction_share * table.friction) ** 2
        variance += (noise.inertia_share * table.inertial) ** 2
        variance += (1 + _WINDOW_SECONDS / CORRELATION_SECONDS) * (table.hidden / 2) ** 2
        least = 2 * _largest_apparent_changes(table, np.array(self._spans), np.sqrt(variance))
        payload = max(least.item(0), least_payload)
        spread = Spread(noise)
        forces = [np.linalg.norm(contact_force(spread.around(row, row.error), -1)) for row in self._whole]
        force, payload = rounded(np.array([max(1.5 * np.percentile(forces, 25), 3 * 9.81 * payload), payload]))
        friction = rounded(np.maximum(least[1:], np.where(excited, _LEAST_FRICTION, 3.0)))
        return replace(noise, force=force, payload=payload, friction=friction)


def _at_rest(changes: Floats, least_payload: float) -> Noise:
    floor = UNSEEN * np.maximum(changes.std(axis=0), np.percentile(np.abs(changes), 99, axis=0) / 2.5)
    nothing = (0.0,) * len(floor)
    force, payload = rounded(np.array([9.81 * least_payload, least_payload]))
    return Noise(rounded(floor + 1e-4), nothing, nothing, force, payload, (1.0,) * len(floor), resting=True)


def _spread_in_motion(table: _ResidualColumns, excited: Mask) -> Noise:
    """Its least faults are still to be found."""
    hidden = table.hidden
    sliding = hidden <= np.maximum(0.3 * hidden.max(axis=0), np.percentile(hidden, 10, axis=0))
    columns = zip(table.error.T, table.friction.T, table.inertial.T, sliding.T, strict=True)
    shares = [_shares(error[rows], friction[rows], inertial[rows]) for error, friction, inertial, rows in columns]
    floor, friction_share, inertia_share = UNSEEN * np.array(shares).T
    # Links are taken to lag their motors, unless the hardest jolts of the logs left little error.
    jolt = np.abs(table.jolt) * sliding
    hardest = jolt >= np.percentile(jolt, 98, axis=0)
    flex = _FLEX_MARGIN * (np.abs(table.error) * hardest).max(axis=0) / (jolt.max(axis=0) + 1e-12)
    usual = np.square(floor) + (friction_share * table.friction) ** 2 + (inertia_share * table.inertial) ** 2
    unexplained = np.sqrt(((table.fast.clip(0) / _WORST_SIGMAS) ** 2 - usual).clip(0))
    slow = table.creeping > np.abs(table.friction) / 3
    creep_share = np.percentile(slow * unexplained / (table.creeping + 1e-9), 99.9, axis=0)
    moving = np.abs(table.speed) > MOVING_SPEED
    usual_speed = np.sqrt((moving * table.speed**2).sum(axis=0) / np.maximum(moving.sum(axis=0), 1))
    return Noise(
        # A joint that hardly moved may have far more friction than the log shows.
        floor=rounded(np.where(excited, floor, np.maximum(floor, 0.5 * hidden.max(axis=0)))),
        friction_share=rounded(np.maximum(friction_share, np.where(excited, _LEAST_SHARE, 0.5))),
        inertia_share=rounded(np.maximum(inertia_share, _LEAST_SHARE)),
        force=1.0,
        payload=1.0,
        friction=(1.0,) * len(floor),
        flex=rounded(flex.clip(_LEAST_FLEX, 1.0)),
        creep_share=rounded(creep_share.clip(_LEAST_SHARE, _MOST_CREEP_SHARE)),
        speeds=rounded(usual_speed.clip(_LEAST_USUAL_SPEED)),
        poses=tuple(zip(rounded(table.position.min(axis=0)), rounded(table.position.max(axis=0)), strict=True)),
    )


def _shares(error: Floats, friction: Floats, inertial: Floats) -> Floats:
    """One joint's floor, and its shares of friction and of inertia, by a fit of the variance that ignores spikes."""
    features = np.stack([np.ones(len(error)), friction**2, inertial**2], axis=1)
    squares = error**2
    variances = np.array([squares.mean() + 1e-9, 0, 0])
    for _ in range(4):
        usual = features @ variances + 0.1 * squares.mean() + 1e-12
        variances = nnls(features / usual[:, None], np.minimum(squares / usual, 16))[0]
    variances[0] = max(variances[0], 0.3 * np.median(squares), 1e-8)
    return np.array(np.sqrt(variances))


def _largest_apparent_changes(table: _ResidualColumns, spans: Floats, spreads: Floats) -> Floats:
    """The most payload, then friction in each joint, that any two seconds of the healthy log seem to show."""
    load = table.per_kilogram / spreads
    friction = table.friction / spreads
    sigmas = np.clip(table.error / spreads, -3, 3)
    pulls = (np.column_stack([np.vecdot(load, sigmas), friction * sigmas]) * spans[:, None]).cumsum(axis=0)
    weights = (np.column_stack([np.vecdot(load, load), friction**2]) * spans[:, None]).cumsum(axis=0)
    length = max(1, min(len(spans) - 1, round(_WINDOW_SECONDS / np.median(spans))))
    pull = pulls[length:] - pulls[:-length]
    weight = weights[length:] - weights[:-length]
    # Windows that say little about a change, such as those at rest, are not evidence of it.
    return np.array(np.abs(pull / np.maximum(weight, 0.5 * np.percentile(weight, 90, axis=0) + 1e-9)).max(axis=0))
