"""Streams a log as a live, watch-only robot."""

import secrets
import threading
import time
from collections.abc import Callable

from msgspec.structs import replace

from twindeck.comms.address import Address
from twindeck.comms.events import Code, text_of
from twindeck.comms.messages import Asset, AuditEntry, Description, Note, Picture, Reference, Sample, Status
from twindeck.comms.phrases import phrase
from twindeck.comms.requests import Query
from twindeck.comms.server import RobotServer
from twindeck.twin.logs.timeline import GAP_SECONDS, Timeline
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.storage import key_ring


def broadcast(
    source: LogSource, address: Address, speed: float, closing: threading.Event, on_ready: Callable[[], None]
) -> None:
    """Starts when the first console is watching, so that it sees the log from the beginning."""
    description, assets = source.header()
    description = replace(
        description, session=secrets.token_hex(8), watch_only=True, simulated=False, audit_id="", timeline=None
    )
    description = replace(description, monitored=False)
    link = RobotServer(address, key_ring(), description, assets)
    status = Status(0.0, 0.0, "hold", str(phrase("a log is being played")))

    def answer(timeout: float) -> None:
        for incoming in link.receive(timeout):
            refusal = None if isinstance(incoming.request.body, Query) else Code.WATCH_ONLY()
            present = replace(status, clock=time.monotonic())
            link.reply(incoming, refusal=text_of(refusal), refusal_event=refusal, status=present)

    try:
        on_ready()
        while not link.watched and not closing.is_set():
            answer(0.05)
        timeline = Timeline()
        last = None
        due = time.monotonic()
        for message in source:
            if closing.is_set():
                return
            if isinstance(message, Sample):
                placed = timeline.advance(message.time)
                if last is not None:
                    due += min(placed - last, 2 * GAP_SECONDS) / speed
                last = placed
                answer(due - time.monotonic())
                while time.monotonic() < due and not closing.is_set():
                    answer(due - time.monotonic())
            elif isinstance(message, Status):
                message = status = replace(message, clock=time.monotonic(), holder_id="", edition=description.edition)
            if not isinstance(message, Asset | Description | AuditEntry | Note | Picture | Reference):
                link.publish(message)
        for _ in range(10):  # let the last samples drain
            answer(0.05)
    finally:
        link.close()
