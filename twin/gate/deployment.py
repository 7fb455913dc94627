"""Deploys a version: sends it if the robot lacks it, with the gate that it passed, and waits for the robot's word."""

import time
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from twindeck.comms.address import LinkError
from twindeck.comms.commander import Commander
from twindeck.comms.messages import Description, PolicyInfo, Reply, Status
from twindeck.comms.phrases import NOTHING, Phrase
from twindeck.comms.requests import UPLOAD_BYTES, Deploy, Describe, Order, Ping, Upload
from twindeck.twin.agent.gate_check import PassTerms, settings_of
from twindeck.twin.errors import InputError, explained
from twindeck.twin.gate.progress import Progress, ignore_progress
from twindeck.twin.gate.result_files import pass_for
from twindeck.twin.policy.registry import DamagedBundleError, find_version
from twindeck.twin.spec.loading import from_json
from twindeck.twin.world.scenario_files import library

CONNECT_SECONDS = 5.0
_EPISODE_SECONDS = 60.0


def lacks_pass(policy: PolicyInfo, status: Status, description: Description) -> Phrase:
    """Why it needs an override, so far as this computer can tell, or nothing. The robot has the last word."""
    try:
        order = _with_gate(Deploy(policy.name, "", policy.hash), status, description)
    except InputError as error:
        return explained(error)
    return _objection(order, status, description)


def send(
    commander: Commander,
    text: str,
    reason: str,
    progress: Progress = ignore_progress,
    wrapped: Callable[[Deploy], Order] = lambda order: order,
) -> tuple[Reply, Deploy]:
    """``text`` is a version's name or hash. Gives the robot's answer, and the order before it was ``wrapped``."""
    description = commander.ask(Describe(), CONNECT_SECONDS).description
    status = commander.ask(Ping()).status
    order = Deploy(text, reason)
    if description is None or status is None or description.watch_only:
        return commander.ask(wrapped(order)), order
    own = [each for each in description.policies if each.name.lower() == text.lower() or each.hash == text]
    try:
        version = None if own else find_version(text, {each.hash for each in description.policies})
    except DamagedBundleError:
        raise
    except InputError:
        return commander.ask(wrapped(order)), order  # the robot's refusal lists what it has
    name, digest = (version.name, version.hash) if version else (own[0].name, own[0].hash)
    order = Deploy(name, reason, digest)
    damage = ""
    try:
        order = _with_gate(order, status, description)
    except InputError as error:
        damage = str(error)  # an override, or a version that the robot has run, needs no pass
    acceptable = reason.strip() or (order.gate and not _objection(order, status, description))
    if version and digest not in description.assets and acceptable:
        data = version.data()
        for offset in range(0, len(data), UPLOAD_BYTES):
            reply = commander.ask(Upload(offset, data[offset : offset + UPLOAD_BYTES]))
            if reply.refusal:
                return reply, order
            progress(offset / len(data))
            time.sleep(0.004)  # within the robot's allowance of requests
    reply = commander.ask(wrapped(order))
    if reply.refusal and damage and not reason.strip():
        reply = replace(reply, refusal=damage)
    return reply, order


def release(commander: Commander, text: str, reason: str, progress: Progress = ignore_progress) -> Reply:
    reply, order = send(commander, text, reason, progress)
    deadline = time.monotonic() + _EPISODE_SECONDS
    while (
        not reply.refusal
        and reply.status is not None
        and (reply.status.policy, reply.status.policy_hash) != (order.version, order.hash)
    ):
        if order.version not in (reply.status.loading, reply.status.pending):
            return replace(reply, refusal=reply.status.release or "it was withdrawn before the episode ended")
        if time.monotonic() > deadline:
            break
        time.sleep(0.05)
        reply = commander.ask(Ping())
    return reply


def roll_out(commanders: Mapping[str, Commander], text: str, reason: str, progress: Progress) -> dict[str, str]:
    """To the first, and once it has passed its probation there, to the rest. Returns the refusals."""
    (first, canary), *rest = commanders.items()
    reply = release(canary, text, reason)
    status = reply.status
    why = reply.refusal
    name = (status.pending or status.policy) if status else ""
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
            refusals[address] = release(commander, text, reason).refusal
        except LinkError as error:
            refusals[address] = str(error)
    return {address: why for address, why in refusals.items() if why}


def _with_gate(order: Deploy, status: Status, description: Description) -> Deploy:
    """With this computer's scenarios for that cell, and its pass if it has one. Raises if either is damaged."""
    cell = from_json(description.cell)
    gate = pass_for(order.hash, status.policy_hash, description.model, settings_of(cell, description.calibration))
    return replace(order, gate=gate, scenarios={each.name: each.hash for each in library(cell.name, description.model)})


def _objection(order: Deploy, status: Status, description: Description) -> Phrase:
    terms = PassTerms(
        PolicyInfo(order.version, order.hash),
        PolicyInfo(status.policy, status.policy_hash),
        description.model,
        settings_of(from_json(description.cell), description.calibration),
        0.0,  # the floor may be in the robot's calibration, of which a description has only the hash
        order.scenarios.items(),
    )
    objection = terms.objection(order.gate)
    return objection.phrase if objection else NOTHING
