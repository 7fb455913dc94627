"""The monitor process behind a window. Its standard output carries updates, not text."""

import gc
import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace

from twindeck.comms.address import Address, LinkError
from twindeck.comms.messages import Note
from twindeck.console.child_processes import closing_event
from twindeck.console.cli.options import CalibrationFile, MapFile, Robot, Tied
from twindeck.console.cli.progress import progress
from twindeck.twin.errors import InputError, NeedsMap
from twindeck.twin.sources.options import SourceOptions


def monitor(
    address: str = "",
    log: Path | None = None,
    robot: Robot = None,
    calibration: CalibrationFile = None,
    map_file: MapFile = None,
    tied: Tied = False,
) -> None:
    from twindeck.twin.history.updates import Failure
    from twindeck.twin.monitor.console_feed import write_update

    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing a library prints gets among the updates
    try:
        if log is None:
            _follow(Address.parse(address), SourceOptions(robot, calibration), pipe, tied)
        else:
            _replay(log, SourceOptions(robot, calibration, map_file), pipe, tied)
    except (InputError, LinkError, OSError) as error:
        with suppress(OSError):
            write_update(pipe, Failure(str(error), error.question if isinstance(error, NeedsMap) else None))
    finally:
        with suppress(OSError):
            pipe.close()


def _replay(log: Path, options: SourceOptions, pipe: IO[bytes], tied: bool) -> None:
    from twindeck.twin.monitor.console_feed import write_update
    from twindeck.twin.monitor.replay import for_viewer
    from twindeck.twin.sources.opening import LogSource

    gc.freeze()
    with progress("Reading", tied=tied):
        source = LogSource(log, options, viewing=True)
        for update in for_viewer(source):
            write_update(pipe, update)
        source.require_answers()


def _follow(address: Address, options: SourceOptions, pipe: IO[bytes], tied: bool) -> None:
    from twindeck.twin.history.updates import Attention, Health
    from twindeck.twin.monitor.console_feed import LiveFeed
    from twindeck.twin.monitor.live import LiveMonitor
    from twindeck.twin.sources.opening import LiveSource

    gc.freeze()
    with closing(LiveFeed(pipe)) as feed, closing(LiveMonitor(LiveSource(address, options))) as live:
        ending = closing_event(tied=tied, hear=lambda line: live.hear(msgspec.json.decode(line, type=Note | Attention)))
        while not ending.is_set() or not live.notes.empty():
            for update in live.step():
                feed.send(replace(update, not_shown=feed.dropped) if isinstance(update, Health) else update)
        live.catch_up()
