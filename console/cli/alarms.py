"""``twindeck alarms``: a cell's alarms, as every console shows them."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from twindeck.comms.address import Address, LinkError
from twindeck.comms.commander import Commander
from twindeck.comms.requests import Acknowledge
from twindeck.console.cli.options import AddressText, Json, Person, Refused, aligned, show, warn
from twindeck.twin.errors import InputError
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import key_ring

if TYPE_CHECKING:
    from twindeck.console.model.cell_client import CellClient
    from twindeck.twin.alarms.alarm import Alarm
    from twindeck.twin.history.store import Store

_PATIENCE_SECONDS = 8.0
_ROBOT_SECONDS = 0.5


def alarms(
    address: AddressText,
    acknowledge: Annotated[str, typer.Option(metavar="ID", help="Acknowledge this one first.")] = "",
    person: Person = "",
    as_json: Json = False,
) -> None:
    """List a cell's alarms, or acknowledge one."""
    from twindeck.console.model.cell_client import CellClient
    from twindeck.twin.alarms.other_alarms import alarm_of_robot

    parsed = Address.parse(address)
    with (
        closing(Commander(parsed, key_ring().credentials(parsed), attended=False)) as commander,
        closing(CellClient(parsed, SourceOptions(), commander, may_start_own=False)) as client,
    ):
        client.person = commander.person = person or commander.person
        client.watch(in_view=False)
        _wait(client, lambda: client.connected)
        _wait(client, lambda: commander.status is not None, _ROBOT_SECONDS)
        if not client.connected and commander.role is None:
            raise LinkError(commander.problem)
        if acknowledge:
            _acknowledge(client, commander, acknowledge.strip().lower())
        store = client.store
        known = {name for each in store.alarms.values() for name in each.robot_ids}
        listed = commander.status.unacknowledged if commander.status else ()
        only_listed = [alarm_of_robot(each, store.end) for each in listed if each.id not in known]
        problem = "" if client.connected else str(client.problem)
        counts = client.summary.counts if client.summary else None
        _list(store, only_listed, counts.start if counts else 0.0, problem, as_json)
    if problem and not acknowledge:
        raise LinkError(problem)
    if problem:
        warn(problem)


def _wait(client: "CellClient", done: Callable[[], object], seconds: float = _PATIENCE_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not done() and time.monotonic() < deadline:
        time.sleep(0.005)
        client.poll()


def _acknowledge(client: "CellClient", commander: Commander, name: str) -> None:
    """At the robot too, so that a Run may follow at once."""
    from twindeck.twin.monitor.protocol import AcknowledgeAlarms

    alarm = next((each for each in client.store.alarms.values() if name in (each.id, *each.robot_ids)), None)
    names = (name, *(alarm.robot_ids if alarm else ()))
    listed = tuple(
        each.id for each in (commander.status.unacknowledged if commander.status else ()) if each.id in names
    )
    if alarm is None and not listed:
        raise InputError(f"the cell has no alarm {name!r}") if client.connected else LinkError(str(client.problem))
    if alarm is not None:
        pending = client.ask(AcknowledgeAlarms((alarm.id,)))
        _wait(client, lambda: pending.answer)
        if pending.answer is not None and pending.answer.refusal:
            raise Refused(f"Acknowledge refused: {pending.answer.refusal}")
        if pending.answer is None and not listed:
            raise LinkError("unconfirmed: the monitor has not stored the acknowledgement")
    if listed and (refusal := commander.ask(Acknowledge(listed)).refusal):
        raise Refused(f"Acknowledge refused: {refusal}")


def _list(store: "Store", only_listed: list["Alarm"], shift_start: float, problem: str, as_json: bool) -> None:
    """The lines are of this shift, and whatever is still open. The object has all that the logbook holds."""
    from twindeck.twin.pipeline.summary import alarm_facts

    epoch = store.layout.epoch if store.layout else None
    kept = sorted(store.alarms.values(), key=lambda each: each.time)
    rows = [
        (each.id, _clock(epoch, each.time), each.priority, _state(each), str(each.headline))
        for each in kept
        if each.is_open or each.raised >= shift_start
    ]
    rows += [(each.id, "", each.priority, "not acknowledged", str(each.headline)) for each in only_listed]
    facts = [
        alarm_facts(each, 0.0) | {"id": each.id, "acknowledged_by": each.acknowledged_by}
        for each in (*kept, *only_listed)
    ]
    warnings = [problem] if problem else []
    lines = aligned(rows) or ["The robot lists no alarm that bars Run" if problem else "No alarms"]
    show({"alarms": facts, "epoch": epoch, "warnings": warnings}, lines, as_json=as_json)


def _clock(epoch: float | None, moment: float) -> str:
    if epoch is None:
        return f"{moment:.1f} s"
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(max(epoch + moment, 0)))


def _state(alarm: "Alarm") -> str:
    seen = f"acknowledged by {alarm.acknowledged_by}" if alarm.acknowledged_by else "not acknowledged"
    return f"{'active' if alarm.cleared is None else 'over'}, {seen}"
