"""The monitor process behind a window. Its standard output carries updates, not text."""

import gc
import os
import sys
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from twindeck.comms.address import Address, LinkError
from twindeck.console.cli.options import CalibrationFile, MapFile, Robot, Tied
from twindeck.twin.errors import InputError
from twindeck.twin.monitor.children import closing_event
from twindeck.twin.monitor.choices import Choices


def monitor(
    address: str = "",
    log: Path | None = None,
    robot: Robot = None,
    calibration: CalibrationFile = None,
    map_file: MapFile = None,
    tied: Tied = False,
) -> None:
    from twindeck.twin.monitor.feed import LiveFeed, write_update
    from twindeck.twin.monitor.running import LiveMonitor, work_through
    from twindeck.twin.monitor.sources import LiveSource, LogSource
    from twindeck.twin.monitor.updates import Failure, Health

    ending = closing_event(tied=tied)
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing a library prints gets among the updates
    gc.freeze()
    try:
        if log is not None:
            for update in work_through(LogSource(log, Choices(robot, calibration, map_file))):
                if ending.is_set():
                    break
                write_update(pipe, update)
            return
        with (
            closing(LiveFeed(pipe)) as feed,
            closing(LiveMonitor(LiveSource(Address.parse(address), Choices(robot, calibration)))) as live,
        ):
            while not ending.is_set():
                for update in live.step():
                    feed.send(replace(update, not_shown=feed.dropped) if isinstance(update, Health) else update)
    except (InputError, LinkError, OSError) as error:
        with suppress(OSError):
            write_update(pipe, Failure(str(error)))
    finally:
        with suppress(OSError):
            pipe.close()
