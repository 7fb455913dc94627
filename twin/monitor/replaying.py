"""The monitor's outer loop on a log."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from twindeck.comms.messages import Asset, Description
from twindeck.twin.history.updates import Extras, Frames, Health, Incident, Layout, PictureAt, Update
from twindeck.twin.monitor.matching import offers
from twindeck.twin.monitor.pipeline import Pipeline
from twindeck.twin.monitor.sampler import series_of
from twindeck.twin.monitor.sources import LogSource

_HEALTH_SECONDS = 0.2
_FRAMES_TOGETHER = 2000
_SIGNALS_SHARE = 0.15


def work_through(source: LogSource) -> Iterator[Update]:
    """Runs the twin over the whole log, as fast as it can."""
    pipeline, reported = Pipeline(), time.monotonic()
    for count, message in enumerate(source):
        pipeline.feed(message)
        if not count % 500 and time.monotonic() - reported > _HEALTH_SECONDS:
            reported = time.monotonic()
            yield from pipeline.drain()
            yield Health(samples=pipeline.samples, progress=min(source.progress, 0.999))
    pipeline.finish()
    yield from pipeline.drain()
    yield Health(samples=pipeline.samples, warnings=source.warnings)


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


def for_viewer(source: LogSource) -> Iterator[Update]:
    """Whatever can simply be read comes first, so that the whole log can be looked at while the twin catches up."""
    description, assets = source.header()
    yield Extras(source.clips, () if description.model else offers(description.joints), source.identity)
    if not source.recalls:
        pipeline = Pipeline()
        for asset in assets.items():
            pipeline.feed(Asset(*asset))
        pipeline.feed(description)
        yield from pipeline.drain()
    stages = [(_signals(source, description), _SIGNALS_SHARE), (results_of(source), 1 - _SIGNALS_SHARE)]
    done, samples = 0.0, 0
    for updates, share in reversed(stages) if source.recalls else stages:
        for update in updates:
            if isinstance(update, Health):
                samples = max(samples, update.samples)
                update = Health(samples=samples, progress=min(done + share * update.progress, 0.999))
            yield update
        done += share
    yield Health(samples=samples, warnings=source.warnings)


def _signals(source: LogSource, description: Description) -> Iterator[Update]:
    samples = 0
    for piece in source.pieces(others=True):
        samples += len(piece.time)
        spelt = {name.lower(): name for name in description.joints}
        named = tuple(spelt.get(name.lower()) or spelt.get(piece.aliases.get(name, ""), name) for name in piece.joints)
        yield from series_of(replace(piece, joints=named))
        yield from (PictureAt(each.time, each) for each in piece.pictures)
        yield Health(samples=samples, progress=source.progress)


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
    yield Health(warnings=source.warnings)
