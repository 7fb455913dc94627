"""The policies and the mode with which an agent starts, given what it remembers."""

from collections.abc import Sequence
from contextlib import suppress

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import Mode
from twindeck.twin.agent.remote.registered import register_served
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.state_file import Memory
from twindeck.twin.agent.versions import Version, Versions
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Server


def identified(server: Server, model: Model, memory: Memory) -> RemotePolicy:
    policy = RemotePolicy(server, model.stock, model.cell.task, model.cell.cameras, memory.served.get(server.name, ""))
    policy.identify()
    if policy.hash:
        with suppress(OSError):  # only for the gate and the twin on this computer
            register_served(policy.data, server)
    return policy


def starting_versions(policies: Sequence[Version], memory: Memory, first: Sequence[str], chosen: str) -> Versions:
    """``first`` is the history of a cell that remembers none."""
    changed = [each for each in policies if isinstance(each, RemotePolicy) and each.take_change()]
    names = {policy.manifest.name for policy in policies if policy not in changed}
    versions = Versions(policies, [name for name in memory.history if name in names] or first)
    if chosen:
        versions.deploy(chosen)
        versions.switch()
    return versions


def starting_mode(memory: Memory, doubt: Event | None, simulated: bool) -> tuple[Mode, Event | None]:
    if doubt is not None:
        return "stopped", doubt
    if memory.mode == "stopped":
        return "stopped", memory.event or Code.HARDWARE_STOP(memory.reason)
    if simulated and memory.mode == "policy" and not memory.alarms:
        return "policy", None
    return "hold", Code.JUST_STARTED()
