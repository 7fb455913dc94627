"""One view of all a task's objects, from a vision system that may tell of only some at a time."""

from msgspec.structs import replace

from twindeck.comms.messages import Percept
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.quantities import object_states


class Sightings:
    def __init__(self, task: Task | None) -> None:
        self._task = task
        self._newest: dict[str, Percept] = {}

    def whole(self, percept: Percept) -> Percept | None:
        """As old as its oldest sighting, so that an object which is lost stops a policy. None until each was seen."""
        task = self._task
        seen = object_states(percept, task)
        self._newest |= dict.fromkeys(seen, percept)
        if task is None or len(seen) == len(task.objects):
            return percept
        if len(self._newest) < len(task.objects):
            return None
        states = {name: tuple(object_states(self._newest[name], task)[name]) for name in task.objects}
        return replace(min(self._newest.values(), key=lambda each: each.time), objects=states)
