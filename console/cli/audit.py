"""``twindeck audit``: print and verify a robot's record of who did what."""

import itertools
import time
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from twindeck.comms.messages import AuditEntry
from twindeck.comms.phrases import NOTHING, Phrase
from twindeck.comms.requests import Describe, FetchAudit
from twindeck.console.cli.control import commander_for
from twindeck.console.cli.options import Json, Refused, show
from twindeck.console.model.audit_copy import AuditCopy
from twindeck.twin.agent.audit import SigningKey, breaks, departures, forgeries, read_entries
from twindeck.twin.agent.state_file import StateFile
from twindeck.twin.errors import InputError
from twindeck.twin.storage import home, key_ring

_MOST_FAULTS = 10


class _Chain(NamedTuple):
    entries: list[AuditEntry]
    key: str = ""  # that must have signed it, where that is known
    whole: bool = False
    least_length: int = 0
    departure: Phrase = NOTHING  # from this computer's own copy


def audit(
    source: Annotated[str, typer.Argument(help="A robot's address, an agent's audit.jsonl, or a recording.")],
    against: Annotated[str, typer.Option(metavar="COPY", help="Another of those, which shows a cut end.")] = "",
    as_json: Json = False,
) -> None:
    """Print the record of who did what, and verify its chain and its signatures."""
    entries, key, whole, count, departure = _read(source)
    found = [*filter(None, [departure]), *breaks(entries, whole=whole, count=count)]
    if against:
        copy = _read(against)
        if forged := next(itertools.chain(breaks(copy.entries, whole=False), forgeries(copy.entries, copy.key)), None):
            raise Refused(f"the copy {against} is itself broken: {forged}")
        if _is_recording(source):  # which ends when its recorder does
            copy = copy._replace(entries=[each for each in copy.entries if each.number <= entries[-1].number])
        found += departures(entries, copy.entries)
    found += itertools.islice(forgeries(entries, key), _MOST_FAULTS)
    fault = "; ".join(map(str, found[:_MOST_FAULTS]))
    lines = [
        f"{each.number:>5} {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(each.wall))}  {each.who}: {each.what}"
        + (f" ({each.why})" if each.why else "")
        for each in entries
    ]
    first_signed = next((each for each in entries if each.signer), None)
    if not fault:
        lines.append(f"The chain is whole from entry {entries[0].number}, and ends in {entries[-1].hash}")
        lines.append(_signing(first_signed, known=bool(key)))
    content = {
        "verified": not fault,
        "fault": fault or None,
        "signed_from": first_signed and first_signed.number,
        "entries": entries,
    }
    show(content, lines, as_json=as_json)
    if fault:
        raise Refused(f"the chain is broken: {fault}")


def _signing(first: AuditEntry | None, *, known: bool) -> str:
    if first is None:
        return "It is not signed, so only a copy can show that it was not rewritten"
    whose = "the robot's key" if known else "a key that only the robot or a copy can vouch for"
    return f"From entry {first.number} on it is signed with {whose}, {first.signer}"


def _is_recording(source: str) -> bool:
    return "://" not in source and Path(source).suffix.lower() == ".mcap"


def _read(source: str) -> _Chain:
    if "://" in source:
        chain = _fetched(source)
    else:
        chain = _recorded(Path(source)) if _is_recording(source) else _stored(Path(source))
    if not chain.entries:
        raise InputError(f"{source} has no audit entries")
    return chain


def _fetched(address: str) -> _Chain:
    entries: list[AuditEntry] = []
    with commander_for(address) as commander:
        description = commander.ask(Describe()).description
        copy = AuditCopy.of(description)
        held = copy.read() if copy else None
        while page := commander.ask(FetchAudit(entries[-1].number + 1 if entries else 0)).entries:
            if entries and page[-1].number <= entries[-1].number:
                break
            entries += page
            time.sleep(0.004)  # within the robot's allowance of requests
    chain = _Chain(entries, description.audit_key if description else "")
    if copy is None:
        return chain
    copy.advance(held, entries)
    return chain._replace(departure=copy.fault(held, entries))


def _stored(path: Path) -> _Chain:
    """The agent's state, beside its log, tells of entries at the end that its disk refused, and who signed them."""
    entries = list(read_entries(path))
    state = StateFile(path.parent).state if path.name == "audit.jsonl" else None
    signed = bool(state and state.signer) or any(each.signer for each in entries)
    if signed and path.resolve().is_relative_to((home() / "cells").resolve()):
        key = SigningKey(key_ring().identity).public
    else:
        key = state.signer if state else ""
    return _Chain(entries, key, whole=True, least_length=state.entries if state else 0)


def _recorded(path: Path) -> _Chain:
    from twindeck.twin.logs.recording import Recording

    return _Chain(Recording(path).audit_entries())
