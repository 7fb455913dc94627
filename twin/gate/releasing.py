"""Deploys a version: sends it if the robot lacks it, with the gate that it passed, and waits for the robot's word."""

import time
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from twindeck.comms.address import LinkError
from twindeck.comms.commander import Commander
from twindeck.comms.messages import Reply
from twindeck.comms.requests import UPLOAD_BYTES, Deploy, Describe, Ping, Upload
from twindeck.twin.errors import InputError
from twindeck.twin.gate.results import pass_for
from twindeck.twin.policy.registry import find_version

_CONNECT_SECONDS, _EPISODE_SECONDS = 5.0, 60.0


def release(commander: Commander, text: str, reason: str, progress: Callable[[float], object]) -> Reply:
    description = commander.ask(Describe(), _CONNECT_SECONDS).description
    status = commander.ask(Ping()).status
    if description is None or status is None or description.watch_only:
        return commander.ask(Deploy(text, reason))
    own = [each for each in description.policies if each.name.lower() == text.lower() or each.hash == text]
    try:
        version = None if own else find_version(text, {each.hash for each in description.policies})
    except InputError:
        return commander.ask(Deploy(text, reason))  # the robot's refusal lists what it has
    name, digest = (version.name, version.hash) if version else (own[0].name, own[0].hash)
    order = Deploy(name, reason, digest, pass_for(digest, status.policy_hash, description.model))
    if version and digest not in description.assets and (order.gate or reason.strip()):
        data = version.data()
        for offset in range(0, len(data), UPLOAD_BYTES):
            if (reply := commander.ask(Upload(offset, data[offset : offset + UPLOAD_BYTES]))).refusal:
                return reply
            progress(offset / len(data))
            time.sleep(0.004)  # within the robot's allowance of requests
    reply, deadline = commander.ask(order), time.monotonic() + _EPISODE_SECONDS
    while (
        not reply.refusal
        and reply.status is not None
        and (reply.status.policy, reply.status.policy_hash) != (name, digest)
    ):
        if name not in (reply.status.loading, reply.status.pending):
            return replace(reply, refusal=reply.status.release or "it was withdrawn before the episode ended")
        if time.monotonic() > deadline:
            break
        time.sleep(0.05)
        reply = commander.ask(Ping())
    return reply


def roll_out(
    commanders: Mapping[str, Commander], text: str, reason: str, progress: Callable[[float], object]
) -> dict[str, str]:
    """To the first, and once it has passed its probation there, to the rest. Returns the refusals."""
    (first, canary), *rest = commanders.items()
    reply = release(canary, text, reason, float)
    status, why = reply.status, reply.refusal
    name = status.pending or status.policy if status else ""
    while not why and status is not None and (status.probation or status.pending == name):
        time.sleep(0.2)
        status = canary.ask(Ping()).status
    if why or status is None or status.policy != name:
        why = why or (status and status.release) or "it was taken off again"
        return {first: why} | {address: "it was not sent" for address, _ in rest}
    refusals = {}
    for done, (address, commander) in enumerate(rest, 1):
        progress(done / len(commanders))
        try:
            refusals[address] = release(commander, text, reason, float).refusal
        except LinkError as error:
            refusals[address] = str(error)
    return {address: why for address, why in refusals.items() if why}
