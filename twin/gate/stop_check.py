"""Stop is pressed in a walker's trial. Its policy has to keep it up, and bring it to a stand."""

import math
from collections.abc import Callable

import numpy as np

from twindeck.comms.messages import Status
from twindeck.comms.requests import Stop
from twindeck.twin.agent.controller import Controller
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.physics.base import travel_of
from twindeck.twin.task.criteria import NO_FALL
from twindeck.twin.world.world import World

STANDS_STILL = "stands_still"
_STOPPING_SECONDS = 2.0
_WATCHED_SECONDS = 1.5  # more than a gait's cycle, since a biped may step on the spot
_STILL_SPEED = 0.1  # m/s
_STILL_TURN = 0.2  # rad/s
_GATE = Console(b"", "", "the gate")


def missed_after_stop(controller: Controller, world: World, emit: Callable[[Status], None]) -> tuple[str, ...]:
    """Its true velocity is judged, as a mean from two seconds after the Stop on."""
    pressed = world.time
    controller.request(_GATE, Stop(), pressed, pressed)
    emit(controller.status(pressed, {}))
    travels = []
    while world.time < pressed + _STOPPING_SECONDS + _WATCHED_SECONDS:
        controller.tick(world.time)
        if world.simulation.collapsed:
            return (NO_FALL,)
        if world.time > pressed + _STOPPING_SECONDS and (base := world.simulation.scene.base) is not None:
            travels.append(travel_of(base.state()))
    forward, left, turn = np.mean(travels, axis=0).tolist()
    return () if math.hypot(forward, left) < _STILL_SPEED and abs(turn) < _STILL_TURN else (STANDS_STILL,)
