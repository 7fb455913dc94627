"""A console's part in a staged release on one robot: it asks for the steps that need a person, and waits."""

import time
from collections.abc import Collection

from msgspec.structs import replace

from twindeck.comms.address import LinkError
from twindeck.comms.commander import Commander
from twindeck.comms.events import Code
from twindeck.comms.messages import Reply
from twindeck.comms.requests import Describe, Ping, Promote, StartShadow
from twindeck.comms.staged_release import SHADOWING, Stage, StagedRelease
from twindeck.twin.errors import InputError
from twindeck.twin.gate.deployment import CONNECT_SECONDS, send
from twindeck.twin.gate.progress import Progress, ignore_progress

RESTART_SECONDS = 60.0
"""For so long a robot may be silent while it is waited for."""
POLL_SECONDS = 0.5


def staged_in(reply: Reply) -> StagedRelease | None:
    return reply.status.staged if reply.status else None


def present_release(commander: Commander) -> Reply:
    """Raises for a robot that would not answer the orders of a staged release."""
    description = commander.ask(Describe(), CONNECT_SECONDS).description
    if description is not None and not description.watch_only and not description.stages_releases:
        raise InputError("this robot's agent is too old for a staged release: upgrade it, or use deploy")
    return commander.ask(Ping())


def start_shadow(commander: Commander, text: str, reason: str, progress: Progress = ignore_progress) -> Reply:
    """Once the robot has loaded the version."""
    present_release(commander)
    reply, order = send(commander, text, reason, progress, StartShadow)
    if reply.refusal:
        return reply
    while reply.status is not None and reply.status.loading == order.version:
        time.sleep(POLL_SECONDS / 10)
        reply = commander.ask(Ping())
    release = staged_in(reply)
    if release is None or release.version != order.version:
        return replace(reply, refusal=(reply.status and reply.status.release) or "it was withdrawn while it loaded")
    return reply


def promote(commander: Commander, version: str, reason: str) -> Reply:
    """With this computer's pass and scenarios, so that the robot checks them as they are now."""
    reply = present_release(commander)
    release = staged_in(reply)
    if release is None or release.stage not in SHADOWING:
        return replace(reply, refusal="no version is in shadow")
    if version.lower() not in ("", release.version.lower(), release.hash):
        return replace(reply, refusal=str(Code.NOT_IN_SHADOW(version)))
    return send(commander, release.hash or release.version, reason, wrapped=Promote)[0]


def after_stages(commander: Commander, reply: Reply, stages: Collection[Stage]) -> Reply:
    """Waits until the release is in none of them, through a restart of the robot too."""
    heard = time.monotonic()
    while (release := staged_in(reply)) is not None and release.stage in stages:
        time.sleep(POLL_SECONDS)
        try:
            reply = commander.ask(Ping())
            heard = time.monotonic()
        except LinkError:
            if time.monotonic() - heard > RESTART_SECONDS:
                raise
    return reply
