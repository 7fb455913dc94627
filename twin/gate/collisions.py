"""The robot's collision detector, on a trial. It changes nothing until it ends one, so it can run afterwards."""

from collections.abc import Sequence

import numpy as np

from twindeck.comms.events import Event
from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.driver import Reading
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS, BlockRun
from twindeck.twin.physics.model import Model


def first_collision(model: Model, readings: Sequence[Reading], period: float) -> tuple[float, Event] | None:
    """When the robot would have held, and why. There is a reading for each tick, and its effort is the tick's mean.

    A trial's ticks are long, so the motion is taken at their middles too. Otherwise the efforts would be early.
    """
    ticks = round(BLOCK_SECONDS / period)
    starts = np.arange(0, len(readings) - ticks - 1, ticks)
    if not len(starts) or (detector := CollisionDetector.of(model)) is None:
        return None
    used = readings[: starts[-1] + ticks + 2]
    time = np.array([each.time for each in used[1:]])
    ends = np.array([(each.position, each.velocity, each.effort) for each in used])
    position, velocity, _ = ((ends[1:] + ends[:-1]) / 2).swapaxes(0, 1)
    spans = np.full(len(starts), ticks * period)
    no_sensor = np.full((len(starts), 3), np.nan)
    run = BlockRun(time, position, velocity, ends[1:, 2], position, starts, starts + ticks, spans, no_sensor)
    percepts = {each.percept.time: each.percept for each in used if each.percept is not None}
    return detector.first_objection(run, percepts.values())
