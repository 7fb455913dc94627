"""``twindeck incidents save`` on a shift with many incidents."""

import itertools
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from twindeck.comms.messages import Asset, Received, Sample
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.loop import command
from twindeck.console.bench.traffic import Cycle, picking
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.updates import Frames, Layout, Trigger
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.incidents.incident_detector import BEFORE, new_incident
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.storage import home

_RATE = 50
_APART = 11.0  # s; any nearer, and they would be one incident


def run(count: int = 300) -> Iterator[Figure]:
    cycle = picking(_RATE)
    few, many = (_seconds_to_save(cycle, each) for each in (count // 3, count))
    note = f"of 40 s each, {_APART:g} s apart, at {_RATE} Hz"
    yield Figure(f"incidents save, with {count} incidents", many, "s", at_most=5, note=note)
    yield Figure("  against a third as many", many / few, "×", at_most=3)


def _seconds_to_save(cycle: Cycle, count: int) -> float:
    log = home() / f"{count}.mcap"
    write_shift(log, cycle, count)
    shutil.rmtree(Catalogue().folder, ignore_errors=True)
    began = time.monotonic()
    saved = command("incidents", "save", log)["incidents"]
    seconds = time.monotonic() - began
    return seconds if len(saved) == count else float("nan")


def write_shift(path: Path, cycle: Cycle, count: int) -> None:
    """With the twin's layout, and with its first tenth of a second of frames over and over."""
    header: list[Received] = [*(Asset(*each) for each in cycle.assets.items()), cycle.description]
    pipeline = Pipeline()
    for received in itertools.chain[Received](header, cycle.first(0.1)):
        pipeline.feed(received)
    pipeline.finish()
    results = list(pipeline.drain())
    layout = next(each for each in results if isinstance(each, Layout))
    times, values = next(each for each in results if isinstance(each, Frames)).arrays()
    recorder = Recorder(path, {"results": ""})
    recorded_stream.write(recorder, header)
    recorded_stream.write(recorder, [layout])
    moments = [BEFORE + _APART * index for index in range(count)]
    for message in cycle.first(moments[-1] + _APART):
        recorder.write(message)
        if isinstance(message, Sample) and not recorder.samples % len(times):
            recorded_stream.write(recorder, [Frames.of(times - times[-1] + message.time, values.astype(float))])
        if moments and message.time >= moments[0]:
            recorded_stream.write(recorder, [new_incident(layout, None, Trigger(moments.pop(0), "marked", "marked"))])
    recorder.close()
