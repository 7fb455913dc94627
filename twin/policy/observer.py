"""A policy's inputs, from what the robot measured."""

import threading
from collections import deque
from collections.abc import Mapping
from functools import lru_cache

import msgspec
import numpy as np

from twindeck.comms.messages import Decision, Percept
from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.errors import WrongValue
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.policy.manifest import Input
from twindeck.twin.spec.cell import Task
from twindeck.twin.spec.validation import blamed_on
from twindeck.twin.task.expressions import concatenated
from twindeck.twin.task.quantities import Quantities


class Observer:
    """Raises ``WrongValue`` for an input that this cell cannot give. ``actions`` is the size of an action."""

    def __init__(self, mjcf: str, task: Task | None, inputs: Mapping[str, Input], actions: int) -> None:
        self.quantities = Quantities(SceneState.of(mjcf), task)
        self.quantities.last_action = np.zeros(actions)
        self.sizes: dict[str, list[int]] = {}
        """Of each quantity of each input."""
        self._readers = {}
        self._orders: dict[str, Indices] = {}
        for name, each in inputs.items():
            with blamed_on(f"inputs.{name}"):
                parts = [self.quantities.compile_instant(text) for text in each.quantities]
            if self.quantities.reads_draw:
                raise WrongValue("a policy is told what is drawn only as velocity_command", f"inputs.{name}")
            with np.errstate(all="ignore"):
                self.sizes[name] = [len(part()) for part in parts]
            self._readers[name] = concatenated(parts)
            if each.order != "oldest_first":
                self._orders[name] = _places(name, each, self.sizes[name])

    def arranged(self, inputs: dict[str, Floats]) -> dict[str, Floats]:
        """Whole inputs, from histories with the oldest step first to the order that the graph takes."""
        return inputs | {name: inputs[name][places] for name, places in self._orders.items()}

    def observe(
        self,
        position: Floats,
        velocity: Floats,
        effort: Floats,
        command: Floats,
        percept: Percept | None,
        last_action: Floats,
        driven_for: float,
        base: Floats | None = None,
        velocity_command: Floats | None = None,
        turns: float = 0.0,
    ) -> dict[str, Floats]:
        """One step of each input."""
        quantities = self.quantities
        quantities.set(position, velocity, command, percept, base)
        quantities.velocity_command = velocity_command
        quantities.effort = effort
        quantities.last_action = last_action
        quantities.time = driven_for
        quantities.turns = turns
        return {name: read() for name, read in self._readers.items()}

    @property
    def gait_rate(self) -> float:
        """In Hz, at the last observation. Zero without a phase whose rate varies."""
        rate = self.quantities.gait_rate
        return 0.0 if rate is None else float(np.nan_to_num(rate().item(), posinf=0, neginf=0))

    def replayed(
        self, decision: Decision, position: Floats, velocity: Floats, base: Floats | None = None
    ) -> dict[str, Floats]:
        """The whole inputs of a decision, had the joints and the ``base`` been in this state."""
        effort = np.array(decision.effort) if decision.effort else np.zeros_like(position)
        last_action = np.array(decision.last_action) if decision.last_action else np.zeros(len(decision.mean))
        command = np.array(decision.command)
        if base is None and decision.base:
            base = np.array(decision.base)
        told = np.array(decision.velocity_command) if decision.velocity_command else None
        measured = position, velocity, effort, command, decision.percept
        newest = self.observe(*measured, last_action, decision.driven_for, base, told, decision.turns)
        return self.arranged({name: np.append(decision.history.get(name, ()), each) for name, each in newest.items()})


def _places(name: str, given: Input, sizes: list[int]) -> Indices:
    steps = np.arange(given.history * sum(sizes)).reshape(given.history, -1)
    if given.order == "newest_first":
        return steps[::-1].ravel()
    if isinstance(given.centre, tuple) or isinstance(given.scale, tuple):
        raise WrongValue("by_quantity takes one centre and one scale: scale each quantity itself", f"inputs.{name}")
    return np.concatenate([each.ravel() for each in np.hsplit(steps, np.cumsum(sizes)[:-1])])


def observer_for(mjcf: str, task: Task | None, inputs: Mapping[str, Input], actions: int) -> Observer:
    """One takes long to make, and keeps nothing between calls. So it is shared within each thread."""
    return _made(threading.get_ident(), mjcf, msgspec.msgpack.encode((task, inputs)), actions)


@lru_cache(8)
def _made(thread: int, mjcf: str, settings: bytes, actions: int) -> Observer:
    task, inputs = msgspec.msgpack.decode(settings, type=tuple[Task | None, dict[str, Input]])
    return Observer(mjcf, task, inputs, actions)


class InputHistory:
    """The last steps of each input. At first, the oldest stands for those before it."""

    def __init__(self, inputs: Mapping[str, Input]) -> None:
        self._steps: dict[str, deque[Floats]] = {name: deque(maxlen=each.history) for name, each in inputs.items()}

    def add(self, newest: Mapping[str, Floats]) -> None:
        for name, steps in self._steps.items():
            steps.extend([newest[name]] * (1 if steps else steps.maxlen or 1))

    def between_steps(self, newest: Mapping[str, Floats], *, early: bool) -> "InputHistory":
        """A copy in which ``newest`` stands for the last step if it is ``early``, and else for the next."""
        copy = InputHistory({})
        copy._steps = {name: steps.copy() for name, steps in self._steps.items()}
        if early:
            for steps in copy._steps.values():
                steps.pop()
        copy.add(newest)
        return copy

    def whole(self) -> dict[str, Floats]:
        return {name: steps[0] if len(steps) == 1 else np.concatenate(steps) for name, steps in self._steps.items()}

    def earlier(self) -> dict[str, list[float]]:
        """Without the newest step."""
        return {
            name: np.concatenate(list(steps)[:-1]).tolist() for name, steps in self._steps.items() if len(steps) > 1
        }
