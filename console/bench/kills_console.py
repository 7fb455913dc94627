"""A console without its window, in a process that the benchmark of kills can end.

It obeys one line at a time on its standard input, and answers each with one line of JSON: what it shows.
"""

import json
import sys
import time
from contextlib import suppress
from typing import Any

from twindeck.comms.address import Address
from twindeck.console.bench.link_client import orders
from twindeck.console.model.session import Session
from twindeck.console.model.shift import ShiftClient
from twindeck.twin.errors import InputError


def main() -> None:
    session = Session.connect(Address.parse(sys.argv[1]))
    shift = session.shift
    assert shift is not None
    session.sign_in(sys.argv[2])
    for order in orders():
        session.update()
        session.communicate()
        if order:
            taken = False
            with suppress(InputError):
                _obey(session, shift, order)
                taken = True
            print(json.dumps(_shown(session, shift) | {"taken": taken}), flush=True)
        time.sleep(0.03)
    session.close()


def _obey(session: Session, shift: ShiftClient, order: str) -> None:
    verb, _, text = order.partition(" ")
    rows = session.alarm_list.rows
    if verb == "note":
        session.note(text)
    elif verb == "acknowledge":
        for row in rows:
            shift.acknowledge(row)
    elif verb == "shelve":
        for row in [each for each in rows if each.may_shelve][:1]:
            (shift.unshelve if row.shelf else shift.shelve)(row)


def _shown(session: Session, shift: ShiftClient) -> dict[str, Any]:
    store = session.store
    counts = shift.counts
    return {
        "monitor": session.monitor.pid,
        "settled": not (session.monitor_problem or session.stale or shift.unconfirmed),
        "cell": {
            "alarms": {
                each.id: [each.cause, each.raised, each.acknowledged_by, each.cleared, each.robot_ids]
                for each in session.alarm_list.history
            },
            "rows": [[row.key, row.calling, row.shelf and row.shelf.who] for row in session.alarm_list.rows],
            "notes": [[each.who, each.text] for each in store.notes],
            "people": [each.who for each in store.people],
            "incidents": {
                each.id: [[trigger.kind, trigger.time] for trigger in each.triggers]
                for each in store.incidents.values()
            },
            "counts": counts
            and [counts.good, counts.bad, counts.takeovers, sorted([str(e.reason), e.times] for e in counts.downtime)],
        },
    }


if __name__ == "__main__":
    main()
