"""Served versions in the registry.

A version's data has no address. That is kept beside it, and only for a server that this computer's user has named.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from twindeck.comms.address import LinkError
from twindeck.comms.policy_frames import PolicyError
from twindeck.twin.agent.remote.connection import ServerConnection, ServerSetup
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.policy import registry
from twindeck.twin.policy.registry import Version
from twindeck.twin.spec.cell import Server
from twindeck.twin.storage import replacing

PATIENCE = 10.0
"""Seconds for each answer, where no robot waits for it."""


def patient_setup(server: Server, model: Model) -> ServerSetup:
    return ServerSetup.of(replace(server, timeout=PATIENCE), model.stock, model.cell.task, model.cell.cameras)


def probed_data(server: Server, model: Model) -> bytes:
    """Of the version that it serves now."""
    registry.check_spelling(server.name)
    connection = ServerConnection(patient_setup(server, model), server.instruction)
    try:
        connection.open()
    except (PolicyError, LinkError) as error:
        raise InputError(f"the server of {server.name} at {server.address} failed: {error}") from error
    finally:
        connection.interrupt()
    return connection.data


def register_served(data: bytes, server: Server) -> Version:
    """``server`` must come from the user, and never from a recording or the wire."""
    version = registry.register(data)
    if server.manifest:
        copy = version.path.with_suffix(".toml")
        with replacing(copy) as draft:
            draft.write_bytes(Path(server.manifest).read_bytes())
        server = replace(server, manifest=copy.name)
    with replacing(version.path.with_suffix(".server")) as draft:
        draft.write_bytes(msgspec.json.encode(_ServerFile(1, server)))
    return version


class _ServerFile(msgspec.Struct):
    format: Literal[1]
    server: Server


def server_of(data: bytes, name: str) -> Server:
    path = registry.policies_folder() / f"{hashlib.sha256(data).hexdigest()}.server"
    try:
        server = msgspec.json.decode(path.read_bytes(), type=_ServerFile).server
    except (OSError, ValueError) as error:
        advice = "run twindeck policy --robot CELL.toml, or policy add ADDRESS"
        raise InputError(f"{name} is served, and this computer does not have its address: {advice}") from error
    return replace(server, manifest=str(path.with_name(server.manifest))) if server.manifest else server


def version_named(text: str, model: Model, own: Iterable[Version]) -> Version:
    """A server in the cell file is asked what it serves now. Any other version is found in the registry."""
    for server in model.cell.policies.servers:
        if server.name.lower() == text.lower():
            return register_served(probed_data(server, model), server)
    return registry.find_version(text, {each.hash for each in own})
