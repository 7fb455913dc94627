"""Whether an episode has succeeded, from the quantities that its task bounds."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from twindeck.twin.spec.cell import Criterion, Task
from twindeck.twin.task.expressions import Quantity, is_true
from twindeck.twin.task.quantities import Quantities
from twindeck.twin.task.stages import stages_of, without_unreached

NO_FALL = "no_fall"
"""Every walker's task has this criterion, which its controller judges."""


@dataclass(slots=True)
class _Watched:
    """A criterion through one episode."""

    name: str
    rule: Criterion
    condition: Quantity
    since: float = math.inf  # from when its condition has held without a break
    latched: bool = False


class Judge:
    """An episode succeeds as soon as all its criteria are met at once. It fails as soon as one no longer can be."""

    def __init__(self, task: Task, quantities: Quantities) -> None:
        self._quantities = quantities
        rules = {name: Criterion(end=rule) if isinstance(rule, str) else rule for name, rule in task.criteria.items()}
        self._watched = {
            name: _Watched(name, rule, quantities.compile(rule.end or rule.once or rule.never))
            for name, rule in rules.items()
        }
        # One that only has to hold at the end is not worth working out while another is unmet.
        self._followed = [each for each in self._watched.values() if each.rule.seconds or not each.rule.end]
        self._give_up = quantities.compile(task.give_up) if task.give_up else None
        self._can_succeed = any(not rule.never for rule in rules.values())
        self._stages = stages_of(task)
        self._began = 0.0

    def begin(self, now: float, met: Collection[str] = ()) -> None:
        """``met`` are those that had to hold once, and already have."""
        self._began = now
        self._quantities.time = 0.0
        for memory in self._quantities.memories:
            memory.begin()
        for each in self._watched.values():
            each.since = math.inf
            each.latched = bool(each.rule.once) and each.name in met

    def finished(self, now: float) -> bool:
        """Call it once a planning period."""
        self._quantities.time = now - self._began
        for memory in self._quantities.memories:
            memory.advance(now)
        for each in self._followed:
            each.since = min(each.since, now) if self._holds(each) else math.inf
            each.latched = (each.latched and not each.rule.end) or now - each.since >= each.rule.seconds - 1e-9
        if self._followed and any(each.latched for each in self._followed if each.rule.never):
            return True
        if self._give_up is not None and is_true(self._give_up()):
            return True
        return self._can_succeed and all(map(self._met, self._watched.values()))

    def results(self) -> dict[str, bool]:
        return without_unreached(self._stages, {name: self._met(each) for name, each in self._watched.items()})

    def _holds(self, each: _Watched) -> bool:
        return (not each.rule.after or self._met(self._watched[each.rule.after])) and is_true(each.condition())

    def _met(self, each: _Watched) -> bool:
        if each.rule.never:
            return not each.latched
        return each.latched if each.rule.seconds or each.rule.once else self._holds(each)
