"""The commands that ask a robot something and print its answer."""

import time
from contextlib import closing
from typing import Annotated

import msgspec
import typer

from twindeck.comms import requests
from twindeck.comms.address import Address, LinkError
from twindeck.comms.commander import Commander
from twindeck.console.cli.options import AddressText, Json, Refused, show
from twindeck.twin.storage import key_ring

_CONNECT_SECONDS = 5.0
_EPISODE_SECONDS = 60.0


def status(address: AddressText, as_json: Json = False) -> None:
    """Print the robot's mode and policy."""
    _ask(address, requests.Ping(), as_json)


def stop(address: AddressText, as_json: Json = False) -> None:
    """Stop the robot. It stays stopped until a reset."""
    _ask(address, requests.Stop(), as_json)


def reset(address: AddressText, as_json: Json = False) -> None:
    """Clear a stop. The arm holds until it is told to run."""
    _ask(address, requests.Reset(), as_json)


def run(address: AddressText, as_json: Json = False) -> None:
    """Start the policy from hold."""
    _ask(address, requests.Run(), as_json)


def deploy(
    address: AddressText,
    version: str,
    override: Annotated[str, typer.Option(metavar="REASON", help="A reason for the robot's record.")] = "",
    as_json: Json = False,
) -> None:
    """Change the policy when the present episode ends, and wait for that."""
    _ask(address, requests.Deploy(version[:200], override[:1000]), as_json)


def rollback(
    address: AddressText,
    to: Annotated[str, typer.Option(metavar="VERSION", help="An earlier version than the previous one.")] = "",
    as_json: Json = False,
) -> None:
    """Return to the previous policy at once."""
    _ask(address, requests.RollBack(to[:200]), as_json)


def commander_for(address: str) -> "closing[Commander]":
    parsed = Address.parse(address)
    return closing(Commander(parsed, key_ring().credentials(parsed)))


def _ask(address: str, request: requests.Ping | requests.Order, as_json: bool) -> None:
    with commander_for(address) as commander:
        reply = commander.ask(request, _CONNECT_SECONDS)
        state, refusal, deadline = reply.status, reply.refusal, time.monotonic() + _EPISODE_SECONDS
        if isinstance(request, requests.Deploy) and state is not None and not refusal:
            wanted = state.pending or state.policy
            while state is not None and state.pending == wanted and time.monotonic() < deadline:
                time.sleep(0.05)
                state = commander.ask(requests.Ping()).status
            if state is not None and wanted not in (state.policy, state.pending):
                refusal = "it was withdrawn before the episode ended"
        link = {
            "round_trip": commander.clock.round_trip,
            "clock_offset": commander.clock.wall_offset,
            "role": reply.role,
        }
    if state is None:
        raise LinkError(f"{address} answered without its status")
    notes = [state.reason, "at rest" if state.at_rest else "moving", state.pending and f"{state.pending} is next"]
    policy = f", policy {state.policy} ({state.policy_hash[:12]})" if state.policy else ""
    content = msgspec.to_builtins(state) | link | {"refusal": refusal or None}
    del content["type"]
    if as_json or not refusal:
        show(content, [f"{state.mode}{policy}: {'; '.join(filter(None, notes))}"], as_json=as_json)
    if refusal:
        raise Refused(f"{requests.order_name(request)} refused: {refusal}")
