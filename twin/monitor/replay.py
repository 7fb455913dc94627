"""The monitor's outer loop on a log."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from twindeck.comms.messages import Asset
from twindeck.twin.history.updates import Extras, Health, PictureAt, Series, Update
from twindeck.twin.logs.frame_links import FrameLink
from twindeck.twin.logs.joint_log import JointLog, Signals
from twindeck.twin.monitor.signal_sampler import series_of
from twindeck.twin.pipeline.joint_matching import offers
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.results import results_of

_SIGNALS_SHARE = 0.15


def for_viewer(source: LogSource) -> Iterator[Update]:
    """Whatever can simply be read comes first, so that the whole log can be looked at while the twin catches up."""
    pieces = source.pieces(others=True)
    first = None if source.recalls else next(pieces)
    extras = Extras(source.clips, (), source.identity, bool(source.clips or (first and _has_view(first))))
    if first is not None:
        pieces = itertools.chain([first], pieces)
    if first is not None and not first.joints:
        yield extras
        yield from _in_stages(source, [(_signals(source, pieces), 1.0)])
        return
    description, assets = source.header()
    yield extras if description.model else structs.replace(extras, offers=offers(description.joints))
    if not source.recalls:
        pipeline = Pipeline()
        for asset in assets.items():
            pipeline.feed(Asset(*asset))
        pipeline.feed(description)
        yield from pipeline.drain()
    stages = [(_signals(source, pieces), _SIGNALS_SHARE), (results_of(source), 1 - _SIGNALS_SHARE)]
    yield from _in_stages(source, stages[::-1] if source.recalls else stages)


def _in_stages(source: LogSource, stages: list[tuple[Iterator[Update], float]]) -> Iterator[Update]:
    """Each is one reading of the log, with its share of the whole, and may find something else to warn of."""
    done = 0.0
    samples = 0
    warnings: dict[str, None] = {}
    for updates, share in stages:
        for update in updates:
            if isinstance(update, Health):
                samples = max(samples, update.samples)
                update = Health(samples=samples, progress=min(done + share * update.progress, 0.999))
            yield update
        done += share
        warnings |= dict.fromkeys(source.warnings)
    yield Health(samples=samples, warnings=tuple(warnings), phrases=source.warning_phrases)


def _has_view(piece: JointLog) -> bool:
    frames = (FrameLink.beginning_with(name) for signals in piece.others for name in signals.values)
    return bool(piece.pictures or piece.picture_index or any(frames))


def _signals(source: LogSource, pieces: Iterator[JointLog]) -> Iterator[Update]:
    samples = 0
    for piece in pieces:
        samples += len(piece.time)
        named = tuple(piece.aliases.get(name, name) for name in piece.joints)
        if not piece.joints:  # the timeline still needs rows
            yield Series.of(Signals(piece.time, {"time": piece.time}), joints=True)
        yield from series_of(replace(piece, joints=named))
        yield from (PictureAt(each.time, each) for each in piece.pictures)
        if piece.picture_index:
            yield piece.picture_index
        yield Health(samples=samples, progress=source.progress)
