"""A console without its window, in a process that the link benchmark can freeze and kill.

It obeys one line at a time on its standard input, and answers each with one line of JSON.
"""

import json
import queue
import sys
import threading
import time
from collections.abc import Iterator

from twindeck.comms.address import Address
from twindeck.comms.requests import TakeOver
from twindeck.console.model.session import Session


def orders() -> Iterator[str]:
    """The lines of the standard input without waiting: an empty one whenever none has come."""
    lines = queue.SimpleQueue[str | None]()

    def listen() -> None:
        for text in sys.stdin:
            lines.put(text.strip())
        lines.put(None)

    threading.Thread(target=listen, daemon=True).start()
    while (order := "" if lines.empty() else lines.get()) is not None:
        yield order


def main() -> None:
    session = Session.connect(Address.parse(sys.argv[1]))
    for order in orders():
        session.update()
        if (
            order == "take over"
            and session.operator is not None
            and session.operator.linked
            and not session.operator.in_control
        ):
            session.operator.request(TakeOver())
        elif order in ("left", "right", "let go"):
            session.jogger.hold("key", {} if order == "let go" else {1: 1.0 if order == "left" else -1.0})
        session.communicate()
        if order:
            ready = not session.jog_obstacle and session.status is not None and session.status.armed
            hashes = [each.entry.hash for each in session.store.audit]
            print(json.dumps({"ready": ready, "monitor": session.monitor.pid, "audit": hashes}), flush=True)
        time.sleep(0.02)
    session.close()


if __name__ == "__main__":
    main()
