"""The commands that ask a robot something and print its answer."""

from contextlib import ExitStack, closing
from typing import Annotated

import msgspec
import typer

from twindeck.comms import requests
from twindeck.comms.address import Address, LinkError
from twindeck.comms.commander import Commander
from twindeck.comms.messages import Reply
from twindeck.comms.release_texts import headline
from twindeck.comms.staged_release import ENDED, ON_TRIAL
from twindeck.console.cli.options import AddressText, Json, Person, Refused, Tied, say, show
from twindeck.console.cli.progress import progress
from twindeck.console.model.release_steps import release_content
from twindeck.console.model.steering import STOP_DOES, stance_text
from twindeck.twin.errors import InputError
from twindeck.twin.storage import key_ring

_CONNECT_SECONDS = 5.0
_INPUT_WORDS = {True: "yes", False: "no", None: "unknown"}
_LONGEST_REASON = 980  # with the words that the record puts before it, 1,000


def _short(reason: str) -> str:
    if len(reason) > _LONGEST_REASON:
        raise InputError(f"the reason has {len(reason)} characters, and the record takes {_LONGEST_REASON}")
    return reason


Override = Annotated[
    str, typer.Option(metavar="REASON", callback=_short, help="Deploy without a passed gate. It is recorded.")
]


def status(address: AddressText, as_json: Json = False) -> None:
    """Print the robot's mode and policy."""
    _ask(address, requests.Ping(), as_json)


def stop(
    address: AddressText,
    after_cycle: Annotated[bool, typer.Option("--after-cycle", help="Finish the episode first, then hold.")] = False,
    limp: Annotated[bool, typer.Option("--limp", help="A walker stops balancing too, and sinks.")] = False,
    person: Person = "",
    as_json: Json = False,
) -> None:
    """Stop the robot. It stays stopped until a reset."""
    _ask(address, requests.StopAfterCycle() if after_cycle and not limp else requests.Stop(limp), as_json, person)


def reset(address: AddressText, person: Person = "", as_json: Json = False) -> None:
    """Clear a stop. The robot holds until it is told to run."""
    _ask(address, requests.Reset(), as_json, person)


def run(address: AddressText, person: Person = "", as_json: Json = False) -> None:
    """Start the policy from hold."""
    _ask(address, requests.Run(), as_json, person)


def speed(
    address: AddressText,
    percent: Annotated[int, typer.Argument(min=round(100 * requests.SLOWEST_SHARE), max=100)],
    person: Person = "",
    as_json: Json = False,
) -> None:
    """Let the policy drive at a share of its own pace."""
    _ask(address, requests.SetSpeed(percent / 100), as_json, person)


def deploy(
    address: AddressText,
    version: str,
    override: Override = "",
    person: Person = "",
    as_json: Json = False,
    tied: Tied = False,
) -> None:
    """Send a version that has passed the gate, and wait until it takes over at the end of an episode."""
    from twindeck.twin.gate.deployment import release

    with commander_for(address, person) as commander, progress("Sending", tied=tied) as advance:
        reply = release(commander, version[:200], override, advance)
        _tell(commander, "Deploy", reply, as_json)


def rollout(
    version: str,
    addresses: Annotated[list[str], typer.Argument(metavar="ADDRESS...", help="The first is tried first.")],
    override: Override = "",
    person: Person = "",
    tied: Tied = False,
) -> None:
    """Deploy to one cell, and to the rest once the version has passed its probation there."""
    from twindeck.twin.gate.deployment import roll_out

    with ExitStack() as stack, progress("Rolling out", tied=tied) as advance:
        commanders = {address: stack.enter_context(commander_for(address, person)) for address in addresses}
        if lacking := roll_out(commanders, version[:200], override, advance):
            raise Refused("; ".join(f"{address}: {why}" for address, why in lacking.items()))
    say(f"{version} runs on all {len(commanders)} cells")


def rollback(
    address: AddressText,
    to: Annotated[str, typer.Option(metavar="VERSION", help="An earlier version than the previous one.")] = "",
    person: Person = "",
    as_json: Json = False,
) -> None:
    """Return to the previous policy at once."""
    _ask(address, requests.RollBack(to[:200]), as_json, person)


def commander_for(address: str, person: str = "", *, attended: bool = True) -> "closing[Commander]":
    parsed = Address.parse(address)
    commander = Commander(parsed, key_ring().credentials(parsed), attended=attended)
    commander.person = person or commander.person
    return closing(commander)


def _ask(address: str, request: requests.Ping | requests.Order, as_json: bool, person: str = "") -> None:
    with commander_for(address, person) as commander:
        _tell(commander, str(requests.order_name(request)), commander.ask(request, _CONNECT_SECONDS), as_json)


def _tell(commander: Commander, order: str, reply: Reply, as_json: bool) -> None:
    state = reply.status
    refusal = reply.refusal
    link = {"round_trip": commander.clock.round_trip, "clock_offset": commander.clock.wall_offset, "role": reply.role}
    if state is None:
        raise LinkError("the robot answered without its status")
    notes = [state.reason, "at rest" if state.at_rest else "moving", state.pending and f"{state.pending} is next"]
    notes += [state.stage and f"stage: {state.stage}"]
    if state.velocity_command is not None:
        notes += [str(stance_text(state)), f"on a Stop it {STOP_DOES[state.safe_state]}"]
    notes += [str(headline(state.staged)) if state.staged and state.staged.stage not in (*ON_TRIAL, *ENDED) else ""]
    notes += [state.probation and f"on probation: {state.probation}", state.release, state.trouble]
    notes += [f"unacknowledged alarm {each.id}: {each.what}" for each in state.unacknowledged]
    notes += [
        f"at {state.speed:.0%} speed" if state.speed < 1 else "",
        "stopping after this cycle" if state.stopping_after_cycle else "",
    ]
    notes += [f"{name}: {_INPUT_WORDS[value]}" for name, value in state.inputs.items()]
    policy = f", policy {state.policy} ({state.policy_hash[:12] or 'unverified'})" if state.policy else ""
    content = msgspec.to_builtins(state) | link | {"refusal": refusal or None}
    del content["type"], content["events"]
    content["staged"] = state.staged and release_content(state.staged)
    content["unacknowledged"] = [
        {"id": each.id, "cause": each.cause, "text": str(each.what)} for each in state.unacknowledged
    ]
    if as_json or not refusal:
        show(content, [f"{state.mode}{policy}: {'; '.join(filter(None, notes))}"], as_json=as_json)
    if refusal:
        raise Refused(f"{order} refused: {refusal}")
