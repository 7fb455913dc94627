"""The twin's results for a log: those that were recorded with it, or worked out anew."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from twindeck.comms.messages import Received, Sample
from twindeck.twin.history.updates import Frames, Health, Incident, Layout, Update
from twindeck.twin.pipeline.following import FollowingStage
from twindeck.twin.pipeline.stage_results import Followed
from twindeck.twin.sources.opening import LogSource

_BATCH_SECONDS = 0.1
_FRAMES_TOGETHER = 2000
_GLANCE = 1000  # messages
_WORTH_A_WORKER = 40.0  # s of a log
Judging = Callable[[Iterable[list[Followed]]], Iterator[list[Update]]]
"""Runs the pipeline's second stage. It gives the updates of each batch, and then the last ones."""


def judged_here(batches: Iterable[list[Followed]]) -> Iterator[list[Update]]:
    from twindeck.twin.pipeline.judging import JudgingStage  # slow to load, and of no use beside a worker

    stage = JudgingStage()
    for batch in batches:
        stage.judge(batch)
        yield stage.drain()
    stage.finish()
    yield stage.drain()


def work_through(source: LogSource, if_long: Judging = judged_here) -> Iterator[Update]:
    """Runs the twin over the whole log, as fast as it can. Where it is judged makes no difference to the results."""
    messages = source.with_pictures()
    opening = list(itertools.islice(messages, _GLANCE))
    times = [each.time for each in opening if isinstance(each, Sample)] or [0.0]
    is_long = times[-1] - times[0] > _WORTH_A_WORKER * source.progress
    judge = if_long if is_long else judged_here
    following = FollowingStage()
    for updates in judge(_followed(following, itertools.chain(opening, messages))):
        yield from updates
        yield Health(samples=following.samples, progress=min(source.progress, 0.999))
    yield Health(samples=following.samples, warnings=source.warnings, phrases=source.warning_phrases)


def _followed(following: FollowingStage, messages: Iterable[Received]) -> Iterator[list[Followed]]:
    due = -math.inf
    for message in messages:
        following.feed(message)
        if following.ready and time.monotonic() > due:
            following.pictures.take_references()  # which nobody keeps
            yield following.take()
            due = time.monotonic() + _BATCH_SECONDS
    following.process_waiting()
    yield following.take()


def results_of(source: LogSource) -> Iterator[Update]:
    """Those that were shown live if the recording has them, which is quicker, and otherwise the twin's from now."""
    yield from source.notes()
    if source.recalls:
        yield from _recalled(source)
        return
    known = list(source.results())
    yield from known
    settled = any(isinstance(each, Incident) for each in known)
    yield from (each for each in work_through(source) if not (settled and isinstance(each, Incident)))


def _recalled(source: LogSource) -> Iterator[Update]:
    """Frames were recorded a few at a time, and are passed on in thousands."""
    held: list[Frames] = []

    def together() -> Iterator[Update]:
        if held:
            times, values = zip(*(each.arrays() for each in held), strict=True)
            yield Frames.of(np.concatenate(times), np.concatenate(values, axis=1))
            yield Health(progress=min(source.progress, 0.999))
        held.clear()

    for result in source.results():
        if isinstance(result, Layout) or len(held) >= _FRAMES_TOGETHER:
            yield from together()
        if isinstance(result, Frames):
            held.append(result)
        else:
            yield result
    yield from together()
    yield Health(warnings=source.warnings, phrases=source.warning_phrases)
