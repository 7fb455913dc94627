"""Whether a walker stays on its feet through a Stop, a cut link, a takeover and a rollback, on the plant."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from twindeck.comms.requests import BASE, Deploy, HandBack, Jog, Order, Reset, RollBack, Run, Stop, TakeOver
from twindeck.console.bench.example_cells import WALKERS, example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.shift import on_all_cores
from twindeck.console.cli.sim import build_agent
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.arrays import Floats

_CONSOLE = Console(b"1", "bench", "bench")
_SEED = 2_000_003
_TRIALS = 200
_WATCHED = 3.0  # s after each event
_JOG_TICKS = 10
_STILL = 0.15  # m/s, over about two steps, since a biped steps on the spot
_SPAN = 0.7


class _Walk:
    def __init__(self, cell: Path, seed: int) -> None:
        self.agent = build_agent(str(cell), None, seed, [], paced=False)
        self.controller = self.agent.controller
        self.random = np.random.default_rng(seed)

    @property
    def fallen(self) -> bool:
        return self.agent.status(self.agent.time).stance == "damp"

    def ask(self, order: Order) -> None:
        self.agent.request(_CONSOLE, order, self.agent.time, self.agent.time)

    def go_on(self, seconds: float, jog: Jog | None = None) -> Floats:
        """Gives the base's x and y at each tick."""
        path = []
        for tick in range(round(seconds / self.agent.period)):
            if jog is not None and tick % _JOG_TICKS == 0:
                self.ask(jog)
            self.agent.tick(self.agent.time)
            path.append(self.controller.reading.base)
        return np.array(path)[:, :2]

    def walk(self, jog: Jog | None = None) -> None:
        """Up to a random moment of the gait."""
        self.go_on(self.random.uniform(1.3, 2.0), jog)

    def steer(self) -> Jog:
        """Takes over, and gives a jog in a random direction, as fast as the cell allows."""
        self.ask(TakeOver())
        self.go_on(0.04, Jog())
        forward, left, turn = self.random.uniform(-3, 3, 3).tolist()
        return Jog(velocity=(forward, left, 0, 0, 0, turn), group=BASE)

    def seconds_to_stand(self) -> float:
        """Until the end of the first span from which on it is still."""
        path = self.go_on(_WATCHED)
        ticks = round(_SPAN / self.agent.period)
        moving = np.flatnonzero(np.hypot(*(path[ticks:] - path[:-ticks]).T) > _STILL * _SPAN)
        if len(moving) and moving[-1] == len(path) - ticks - 1:
            return math.inf
        return _SPAN + self.agent.period * float(moving.max(initial=0))


def _stop(walker: _Walk) -> float:
    """Every other time, from a jog and not from the task's own command."""
    walker.walk(walker.steer() if walker.random.random() < 0.5 else None)
    walker.ask(Stop())
    seconds = walker.seconds_to_stand()
    if not walker.fallen:
        walker.ask(Reset())
        walker.ask(Run())
    return seconds


def _cut_link(walker: _Walk) -> float:
    walker.walk(walker.steer())
    seconds = walker.seconds_to_stand()
    if not walker.fallen:
        walker.ask(Run())
    return seconds


def _takeover(walker: _Walk) -> float:
    walker.walk()
    walker.walk(walker.steer())
    walker.ask(HandBack())
    walker.go_on(0.5)
    return 0.0


def _rollback(walker: _Walk) -> float:
    newer = walker.controller.versions.name
    walker.walk()
    walker.ask(RollBack())
    walker.go_on(1.0)
    if walker.controller.versions.name == newer:
        raise RuntimeError("the rollback was refused")
    walker.ask(TakeOver())
    walker.ask(Deploy(newer, reason="the next trial"))
    walker.ask(HandBack())
    return 0.0


_EVENTS: dict[str, Callable[[_Walk], float]] = {
    "Stop": _stop,
    "a cut link": _cut_link,
    "a takeover": _takeover,
    "a rollback": _rollback,
}


def run(data: Path, trials: int = _TRIALS) -> Iterator[Figure]:
    cells = {name: example_cell(data, name) for name in WALKERS}
    work = [(name, cell, event) for name, cell in cells.items() for event in _EVENTS]
    for figures in on_all_cores(partial(_measure, trials), work):
        yield from figures


def _measure(trials: int, work: tuple[str, Path, str]) -> list[Figure]:
    name, cell, event = work
    walker = _Walk(cell, _SEED)
    falls = 0
    seconds = []
    for trial in range(1, trials + 1):
        seconds.append(_EVENTS[event](walker))
        if walker.fallen:
            falls += 1
            walker = _Walk(cell, _SEED + trial)
    figures = [Figure(f"Falls of the {name} after {event}", falls, at_most=0, note=f"in {trials} trials")]
    if any(seconds):
        note = f"the median is {np.median(seconds):.2f} s, and {sum(each > 2 for each in seconds)} took over 2 s"
        limit = 2.0 if event == "Stop" else None
        figures.append(Figure(f"Longest until the {name} stands after {event}", max(seconds), "s", limit, note=note))
    return figures
