"""What one trial earns of each reward term, on the simulation's true state."""

from collections.abc import Mapping

import numpy as np

from twindeck.comms.messages import Decision, Streamed
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.quantities import Quantities
from twindeck.twin.task.term_reader import TermReader
from twindeck.twin.world.world import World


class TrialReturns:
    """A return is the term's integral over time, so that policies of any rate compare.

    ``stream`` is the trial's, as it grows. ``elapsed`` is how far into its episode it begins.
    """

    def __init__(
        self, task: Task, terms: Mapping[str, str], world: World, stream: list[Streamed], elapsed: float
    ) -> None:
        self._world = world
        self._stream = stream
        self._quantities = quantities = Quantities(world.simulation.scene, task)
        self._names = list(terms)
        self._reader = TermReader(quantities, [quantities.compile(text) for text in terms.values()])
        self._began = world.time
        self._elapsed = elapsed
        self._times: list[float] = []
        self._values: list[list[float]] = []

    def sample(self) -> None:
        """Every few ticks, and after the last. It stands for the time since the sample before."""
        decision = next((each for each in reversed(self._stream) if type(each) is Decision), None)
        if decision is None or not self._names:
            return
        world = self._world
        quantities = self._quantities
        quantities.position = world.simulation.position
        quantities.velocity = world.simulation.velocity
        quantities.effort = world.simulation.effort
        quantities.command = world.quantities.command
        quantities.draw = world.quantities.draw
        quantities.last_action = np.array(decision.mean)
        self._times.append(world.time)
        self._values.append(self._reader.read(self._elapsed + world.time - self._began))

    def until(self, end: float) -> dict[str, float]:
        """A collision ends a trial sooner than it was played."""
        spans = np.diff(np.minimum([self._began, *self._times], end))
        values = np.nan_to_num(np.reshape(self._values, (len(spans), len(self._names))))
        return {name: float(f"{total:.6g}") for name, total in zip(self._names, spans @ values, strict=True)}
