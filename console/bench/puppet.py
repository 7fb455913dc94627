"""A console without its window, in a process that the link benchmark can freeze and kill.

It obeys one line at a time on its standard input, and answers each with one line of JSON.
"""

import json
import queue
import sys
import threading
import time

from twindeck.comms.address import Address
from twindeck.comms.requests import TakeOver
from twindeck.twin.monitor.desk import Desk


def main() -> None:
    desk, lines = Desk.connect(Address.parse(sys.argv[1])), queue.SimpleQueue[str]()

    def listen() -> None:
        for text in sys.stdin:
            lines.put(text.strip())
        lines.put("end")

    threading.Thread(target=listen, daemon=True).start()
    while (order := "" if lines.empty() else lines.get()) != "end":
        desk.update()
        if order == "take over" and desk.operator is not None and desk.operator.linked and not desk.operator.in_control:
            desk.operator.request(TakeOver())
        elif order in ("left", "right", "let go"):
            desk.jogger.hold("key", {} if order == "let go" else {1: 1.0 if order == "left" else -1.0})
        desk.communicate()
        if order:
            ready = not desk.jog_obstacle and desk.status is not None and desk.status.armed
            hashes = [each.entry.hash for each in desk.store.audit]
            print(json.dumps({"ready": ready, "monitor": desk.watch.child.pid, "audit": hashes}), flush=True)
        time.sleep(0.02)
    desk.close()


if __name__ == "__main__":
    main()
