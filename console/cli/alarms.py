"""``twindeck alarms``: a cell's alarms, as every console shows them."""

import time
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from twindeck.comms.address import Address, LinkError
from twindeck.comms.people import login_name, tidy_name
from twindeck.console.cli.options import AddressText, Json, aligned, show, warn
from twindeck.twin.errors import InputError, listed

if TYPE_CHECKING:
    from twindeck.twin.alarms.alarm import Alarm


def alarms(
    address: AddressText,
    acknowledge: Annotated[str | None, typer.Option(metavar="ID", help="Acknowledge this one first.")] = None,
    person: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="For the record. By default, your login name.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List a cell's alarms, or acknowledge one."""
    from twindeck.console.cli.alarm_client import AlarmClient
    from twindeck.twin.pipeline.summary import alarm_facts

    parsed = Address.parse(address)
    if acknowledge is not None and not acknowledge.strip():
        raise InputError("--acknowledge needs an alarm's id")
    if acknowledge and person is not None and not tidy_name(person):
        raise InputError("--as needs a name")
    with closing(AlarmClient(parsed, tidy_name(person or login_name()))) as cell:
        if acknowledge:
            cell.acknowledge(acknowledge.strip().lower())
        epoch, found = cell.alarms()
        problem = cell.problem
        doubt = problem or cell.silence
        shown = [each for each in found if each.is_open or each.raised >= cell.shift_start]
    facts = [alarm_facts(each, 0.0) | {"id": each.id, "acknowledged_by": each.acknowledged_by} for each in found]
    rows = [(each.id, _clock(epoch, each.time), each.priority, _state(each), _what(each)) for each in shown]
    lines = aligned(rows) or ["No alarms are known" if doubt else "No alarms"]
    show({"alarms": facts, "epoch": epoch, "warnings": [doubt] if doubt else []}, lines, as_json=as_json)
    if problem and not acknowledge:
        raise LinkError(problem)
    if doubt:
        warn(doubt)


def _clock(epoch: float | None, moment: float) -> str:
    if epoch is None:
        return f"{moment:.1f} s"
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(max(epoch + moment, 0)))


def _what(alarm: "Alarm") -> str:
    """With the reward terms whose drift is told under it."""
    terms = dict.fromkeys(each.term for each in alarm.consequences if each.term)
    return f"{alarm.headline}; reward terms that drifted with it: {listed(terms)}" if terms else str(alarm.headline)


def _state(alarm: "Alarm") -> str:
    seen = f"acknowledged by {alarm.acknowledged_by}" if alarm.acknowledged_by else "not acknowledged"
    return f"{'active' if alarm.cleared is None else 'over'}, {seen}"
