"""One episode in a simulated world, through the same controller that drives a robot."""

from collections.abc import Callable

from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Streamed
from twindeck.twin.agent.controllers import controller_for
from twindeck.twin.agent.versions import Versions
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.spec.cell import Cell
from twindeck.twin.world.policy_views import TrialCameras
from twindeck.twin.world.scenario import COMMAND_SPACING, Start
from twindeck.twin.world.world import World


class Trial:
    """Starts from the world's present state. ``outcome`` is set once the episode is over, or the robot has held."""

    def __init__(
        self,
        cell: Cell,
        arm: Arm,
        world: World,
        policy: Policy,
        emit: Callable[[Streamed], None] | None = None,
        cameras: TrialCameras | None = None,
    ) -> None:
        self.cameras = cameras
        self._emit = emit
        self._world, self._name = world, policy.manifest.name
        self.controller = controller_for(arm)(cell, arm, world, Versions([policy], [self._name]), self._note)
        if cameras is not None:
            self.controller.runner.pictures = cameras.pictures
        self.started: float | None = None
        self.outcome: EpisodeEnded | None = None

    def resume(self, start: Start) -> None:
        """In mid-episode, once the world has been put in that state."""
        command, *earlier = start.commands
        velocity = (command - earlier[0]) / COMMAND_SPACING if earlier else None
        self.controller.resume(start.elapsed, command, velocity, start.last_action)
        if start.clock is not None:
            self.controller.runner.resume(start.clock, start.last_action, start.turns)

    def advance(self, ticks: int) -> None:
        for _ in range(ticks):
            if self.outcome is not None:
                return
            now = self._world.time
            if self.cameras is not None:
                self.cameras.advance()
            self.controller.tick(now)
            if self.outcome is None and self.controller.supervisor.mode != "policy":
                criteria = self._world.criteria() | {"in_time": False}
                self.outcome = EpisodeEnded(now, 1, self._name, now - (self.started or 0.0), criteria)

    def finish(self) -> EpisodeEnded:
        while self.outcome is None:
            self.advance(500)
        return self.outcome

    def _note(self, message: Streamed) -> None:
        if self._emit is not None:
            self._emit(message)
        if isinstance(message, EpisodeStarted):
            self.started = message.time
        elif isinstance(message, EpisodeEnded):
            self.outcome = message
