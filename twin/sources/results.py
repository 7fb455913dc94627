"""The twin's results for a log: those that were recorded with it, or worked out anew."""

import time
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from twindeck.comms.messages import Received
from twindeck.twin.history.updates import Frames, Health, Incident, Layout, Update
from twindeck.twin.sources.opening import LogSource

_HEALTH_SECONDS = 0.2
_FRAMES_TOGETHER = 2000


def work_through(source: LogSource, messages: Iterable[Received] | None = None) -> Iterator[Update]:
    """Runs the twin over the whole log, as fast as it can. ``messages`` are the log's, if its reading has begun."""
    from twindeck.twin.pipeline.pipeline import Pipeline  # slow to load, and recalled results do not need it

    pipeline = Pipeline()
    reported = time.monotonic()
    for count, message in enumerate(messages or source.with_pictures()):
        pipeline.feed(message)
        if not count % 500 and time.monotonic() - reported > _HEALTH_SECONDS:
            reported = time.monotonic()
            pipeline.take_references()  # which nobody keeps
            yield from pipeline.drain()
            yield Health(samples=pipeline.samples, progress=min(source.progress, 0.999))
    pipeline.finish()
    yield from pipeline.drain()
    yield Health(samples=pipeline.samples, warnings=source.warnings, phrases=source.warning_phrases)


def results_of(source: LogSource, work: Callable[[LogSource], Iterator[Update]] = work_through) -> Iterator[Update]:
    """Those that were shown live if the recording has them, which is quicker, and otherwise the twin's from now."""
    yield from source.notes()
    if source.recalls:
        yield from _recalled(source)
        return
    known = list(source.results())
    yield from known
    settled = any(isinstance(each, Incident) for each in known)
    yield from (each for each in work(source) if not (settled and isinstance(each, Incident)))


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
