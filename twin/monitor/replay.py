"""The monitor's outer loop on a log."""

from collections.abc import Iterator
from dataclasses import replace

from twindeck.comms.messages import Asset, Description
from twindeck.twin.history.updates import Extras, Health, PictureAt, Update
from twindeck.twin.monitor.signal_sampler import series_of
from twindeck.twin.pipeline.joint_matching import offers
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.results import results_of

_SIGNALS_SHARE = 0.15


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
    done = 0.0
    samples = 0
    for updates, share in reversed(stages) if source.recalls else stages:
        for update in updates:
            if isinstance(update, Health):
                samples = max(samples, update.samples)
                update = Health(samples=samples, progress=min(done + share * update.progress, 0.999))
            yield update
        done += share
    yield Health(samples=samples, warnings=source.warnings, phrases=source.warning_phrases)


def _signals(source: LogSource, description: Description) -> Iterator[Update]:
    samples = 0
    for piece in source.pieces(others=True):
        samples += len(piece.time)
        spelt = {name.lower(): name for name in description.joints}
        named = tuple(spelt.get(name.lower()) or spelt.get(piece.aliases.get(name, ""), name) for name in piece.joints)
        yield from series_of(replace(piece, joints=named))
        yield from (PictureAt(each.time, each) for each in piece.pictures)
        yield Health(samples=samples, progress=source.progress)
