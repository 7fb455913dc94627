"""The twin as a safety filter: the nearest joint velocity to the one wanted that keeps the arm within its limits.

A new limit on position is a ``GapLimit`` in the list below, with its setting in ``spec/cell.py``.
"""

import daqp
import numpy as np

from twindeck.comms.events import Code, Event
from twindeck.twin.agent.safety.acceleration_limit import AccelerationLimit
from twindeck.twin.agent.safety.collision_limit import CollisionLimit
from twindeck.twin.agent.safety.gap_limit import GapLimit, Pose
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.safety.joint_range_limit import JointRangeLimit
from twindeck.twin.agent.safety.singularity_limit import SingularityLimit
from twindeck.twin.agent.safety.speed_limit import SpeedLimit
from twindeck.twin.agent.safety.workspace_limit import WorkspaceLimit
from twindeck.twin.arrays import Floats, Mask, stacked
from twindeck.twin.physics.clearance import Clearance
from twindeck.twin.spec.cell import Safety

_KEEP_ORIENTATION = np.array([1, 1, 1, 2, 2, 2])[:, None]
_REGULARISATION = 1e-3
_WORTH_TELLING = 0.15  # of the pace
_UNBOUNDED = 1e30  # as DAQP has it
_MOST_ITERATIONS = 200


class SafetyFilter:
    def __init__(self, model: Clearance, safety: Safety, period: float) -> None:
        self._model, self._period = model, period
        self._moving = model.arm.moving
        self._columns = [np.searchsorted(self._moving, group.joints) for group in model.arm.groups]
        self._singularity = SingularityLimit()
        self._speed = SpeedLimit(safety)
        self._acceleration = AccelerationLimit(safety, period)
        self._collision = CollisionLimit(model, safety)
        tools = [not group.rolls for group in model.arm.groups]
        self._gap_limits: list[GapLimit] = [
            JointRangeLimit(model.arm, safety),
            *([WorkspaceLimit(safety.workspace, safety, tools)] if safety.workspace else []),
            self._collision,
        ]

    def next_velocity(self, position: Floats, velocity: Floats, intent: Intent | None) -> tuple[Floats, list[Event]]:
        """The moving joints' velocity one period from now, and why it is less than was wanted.

        ``position`` has all the joints. No intent means brake.
        """
        clips: list[Event] = []
        if intent is not None and any(intent.velocity.tolist()):
            planned = self._plan(position, velocity, intent, clips)
            if planned is not None:
                return planned, clips
        return self._acceleration.towards(velocity, np.zeros(len(velocity))), clips

    def braking_path(self, velocity: Floats) -> Floats:
        """How far the joints go, at most, if they brake now."""
        return velocity * self._acceleration.braking_time(velocity)

    def joint_speeds(self, jacobians: list[Floats], group: int, twist: Floats, clips: list[Event]) -> Floats:
        """Of every moving joint. Only the group's own move."""
        columns, speeds = self._columns[group], np.zeros(len(self._moving))
        speeds[columns] = self._singularity.joint_speeds(jacobians[group].take(columns, axis=1), twist, clips)
        return speeds

    def _plan(self, position: Floats, velocity: Floats, intent: Intent, clips: list[Event]) -> Floats | None:
        """None if the arm must brake."""
        self._model.move(position)
        jacobians = self._model.tool_jacobians()
        jacobian = stacked([each[:3] for each in jacobians])
        asked = intent.velocity
        if not intent.in_joint_space:
            asked = self.joint_speeds(jacobians, intent.group, asked, clips)
        wanted, pace = self._speed.apply(asked, jacobian, intent, clips)
        present = Pose(position, self._model.tool_points(), self._model.distances(self._collision.reach(pace)))
        # A step that ends inside the joints' ranges needs no room to brake before their limits.
        limits = self._gap_limits[1:] if intent.arrives and wanted is asked else self._gap_limits
        if not _plainly_allowed(limits, present, jacobian, wanted):
            limits = self._gap_limits
            steered = None if intent.in_joint_space else jacobians[intent.group]
            if (slid := self._slide(present, jacobian, steered, wanted, pace, clips)) is None:
                clips.append(Code.NO_SAFE_VELOCITY())
                return None
            wanted, _ = self._speed.apply(slid, jacobian, intent, clips)
        planned = self._acceleration.towards(velocity, wanted)
        halt = self._halt(position, velocity, planned)
        for limit in limits:
            if (objection := limit.objection(present, halt)) is not None:
                clips.append(objection)
                return None
        return planned

    def _slide(
        self, present: Pose, jacobian: Floats, steered: Floats | None, wanted: Floats, pace: float, clips: list[Event]
    ) -> Floats | None:
        """The nearest velocity that keeps to every gap's inequality, which makes the arm slide along a limit.

        Nearness is that of the joints' speeds, or of the twist of the tool whose Jacobian is ``steered``.
        """
        blocks = [limit.gradients(jacobian) for limit in self._gap_limits]
        gradients = np.concatenate(blocks) * self._driven(wanted)
        bounds = -np.concatenate([limit.closing_speeds(present, pace) for limit in self._gap_limits])
        bounds[~gradients.any(axis=1)] = -np.inf
        excess = bounds - gradients @ wanted
        if excess.max() <= 1e-9:
            return wanted
        if excess.max() > _WORTH_TELLING * pace:
            owners = [
                (limit, gap) for limit, block in zip(self._gap_limits, blocks, strict=True) for gap in range(len(block))
            ]
            limit, gap = owners[excess.argmax()]
            clips.append(limit.event(gap))
        metric = np.eye(len(wanted))
        if steered is not None:
            weighted = steered * _KEEP_ORIENTATION
            metric = weighted.T @ weighted + _REGULARISATION * metric
        # Inside two margins at once there may be no way to ease out of both. Going no deeper is always possible.
        no_deeper = np.minimum(bounds, 0)
        nearest = _nearest(wanted, metric, gradients, bounds)
        if nearest is None:
            nearest = _nearest(wanted, metric, gradients, no_deeper)
        # The joints' ranges come first in the list. The solver's tolerance must not take a joint past its limit.
        downwards, upwards = no_deeper[: 2 * len(wanted)].reshape(2, -1)
        return None if nearest is None else nearest.clip(downwards, -upwards)

    def _driven(self, wanted: Floats) -> Mask:
        """The joints of the fewest groups that cover those asked to move. No other may move to ease out of a margin."""
        driven = np.zeros(len(wanted), bool)
        for columns in self._columns:
            if wanted[columns][~driven[columns]].any():
                driven[columns] = True
        return driven

    def _halt(self, position: Floats, velocity: Floats, planned: Floats) -> Pose:
        """Where the arm would come to rest if it braked after one period of this plan."""
        halt, half = position.copy(), self._period / 2
        halt[self._moving] += velocity * half + planned * (half + self._acceleration.braking_time(planned))
        self._model.move(halt)
        return Pose(halt, self._model.tool_points(), self._model.distances(self._collision.margin))


def _plainly_allowed(limits: list[GapLimit], present: Pose, jacobian: Floats, wanted: Floats) -> bool:
    for limit in limits:  # noqa: SIM110, since a generator costs more than the tests themselves
        if not limit.plainly_allows(present, jacobian, wanted):
            return False
    return True


def _nearest(wanted: Floats, metric: Floats, gradients: Floats, bounds: Floats) -> Floats | None:
    """Minimises (v − wanted)ᵀ metric (v − wanted) with gradients · v ≥ bounds. None unless the solver converged."""
    upper, lower = np.full(len(bounds), _UNBOUNDED), np.maximum(bounds, -_UNBOUNDED)
    velocity, _, outcome, _ = daqp.solve(metric, -metric @ wanted, gradients, upper, lower, iter_limit=_MOST_ITERATIONS)
    return np.asarray(velocity) if outcome == 1 else None
