"""The demo cell and its monitor in one process, unpaced, and many such runs on all cores."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from twindeck.comms.messages import Asset, EpisodeEnded, Streamed
from twindeck.console.cli.sim import build_agent
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.faults import Fault
from twindeck.twin.pipeline.pipeline import Pipeline

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


class Shift:
    """The monitor is given only what the agent streams, and nothing while the link is ``cut``."""

    def __init__(self, seed: int, faults: Iterable[Fault] = (), policy: str | None = None) -> None:
        self.agent = build_agent("demo", policy, seed, list(faults), paced=False)
        self.cut = False
        self.first: dict[int, Alarm] = {}
        """Each alarm as it was raised. ``alarms`` has it as it is now."""
        self.alarms: dict[int, Alarm] = {}
        self.episodes: list[EpisodeEnded] = []
        self._pipeline = Pipeline()
        for name, data in self.agent.assets.items():
            self._pipeline.feed(Asset(name, data))
        self._pipeline.feed(self.agent.description)
        self.agent.emit = self._carry

    def run(self, seconds: float, until: Callable[[], object] = lambda: False, ticks: int = 50) -> None:
        """The monitor catches up after every so many ``ticks``. More are quicker, and give the same results."""
        agent = self.agent
        end = self.agent.time + seconds
        while agent.time < end and not until():
            for _ in range(ticks):
                agent.tick(agent.time)
            self._pipeline.finish()
            for update in self._pipeline.drain():
                if isinstance(update, Alarm):
                    self.first.setdefault(update.number, update)
                    self.alarms[update.number] = update

    def _carry(self, message: Streamed) -> None:
        if isinstance(message, EpisodeEnded):
            self.episodes.append(message)
        if not self.cut:
            self._pipeline.feed(message)


def collecting_episodes(ended: list[EpisodeEnded]) -> Callable[[Streamed], None]:
    """An agent's ``emit`` that keeps only the ends of episodes."""

    def emit(message: Streamed) -> None:
        if isinstance(message, EpisodeEnded):
            ended.append(message)

    return emit


def as_they_end(work: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> Iterator[_Result]:
    """On all cores, and in the order of the jobs."""
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(work, jobs)


def on_all_cores(work: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> list[_Result]:
    return list(as_they_end(work, jobs))
