"""What the control loop hands to a shadow: no more than references to what it has anyway."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from twindeck.twin.agent.camera_histories import Pictures
from twindeck.twin.agent.controller import Controller
from twindeck.twin.agent.policy_runner import SessionState
from twindeck.twin.agent.wheeled_motion import WheeledMotion
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading

_USUAL_PERIOD = 0.01


class LiveObservation(NamedTuple):
    """One planning period of the incumbent's, before the commands follow its plan."""

    serial: int
    reading: Reading
    pictures: Pictures
    command: Floats
    velocity: Floats  # of the moving joints' commands
    base_velocity: Floats | None  # as commanded, of a base on wheels
    velocity_command: Floats | None
    speed: float
    session: SessionState  # with the last action as it was before this plan
    stepped: bool  # whether the incumbent took a step of its own rate


class LiveObserver:
    """A walker plans on every tick, and is observed less often, but at each of its policy's steps."""

    def __init__(self, controller: Controller, cameras: Sequence[str]) -> None:
        self._controller, self._cameras = controller, cameras
        self._plans = max(1, round(_USUAL_PERIOD / controller.motion.planning_period))
        self.period = self._plans * controller.motion.planning_period
        self._plans_left = self._serial = 0
        self._before = controller.runner.state

    def observe(self) -> LiveObservation | None:
        """At each plan. None unless the policy drives, and one is due."""
        controller = self._controller
        runner, motion = controller.runner, controller.motion
        before = self._before
        self._before = session = runner.state
        if session is None or controller.supervisor.mode != "policy":
            return None
        if before is not None and before.began != session.began:
            before = None
        stepped = before is None or before.next_step != session.next_step
        self._plans_left -= 1
        if self._plans_left > 0 and not stepped:
            return None
        self._plans_left = self._plans
        self._serial += 1
        return LiveObservation(
            self._serial,
            replace(controller.reading, news=(), inputs={}),
            {name: runner.pictures[name] for name in self._cameras if name in runner.pictures},
            motion.command,
            motion.velocity,
            motion.base_velocity if isinstance(motion, WheeledMotion) else None,
            runner.velocity_command,
            runner.speed,
            session if before is None else session._replace(last_action=before.last_action),
            stepped,
        )
