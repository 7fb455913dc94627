"""``twindeck audit``: print and verify a robot's record of who did what."""

import itertools
import time
from pathlib import Path
from typing import Annotated

import typer

from twindeck.comms.messages import AuditEntry
from twindeck.comms.requests import FetchAudit
from twindeck.console.cli.control import commander_for
from twindeck.console.cli.options import Json, Refused, show
from twindeck.twin.agent.audit import breaks, read_entries
from twindeck.twin.agent.state_file import StateFile
from twindeck.twin.errors import InputError


def audit(
    source: Annotated[str, typer.Argument(help="A robot's address, an agent's audit.jsonl, or a recording.")],
    as_json: Json = False,
) -> None:
    """Print the record of who did what, and verify its hash chain."""
    whole = "://" not in source and Path(source).suffix.lower() != ".mcap"
    if "://" in source:
        entries = _fetch(source)
    elif whole:
        entries = list(read_entries(Path(source)))
    else:
        entries = _recorded(Path(source))
    if not entries:
        raise InputError(f"{source} has no audit entries")
    # The agent's state, beside its log, tells of entries at the end that its disk refused.
    state = StateFile(Path(source).parent).state if whole and Path(source).name == "audit.jsonl" else None
    found = breaks(entries, whole=whole, count=state.entries if state else 0)
    fault = "; ".join(map(str, itertools.islice(found, 10)))
    lines = [
        f"{each.number:>5} {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(each.wall))}  {each.who}: {each.what}"
        + (f" ({each.why})" if each.why else "")
        for each in entries
    ]
    if not fault:
        lines.append(f"The chain is whole from entry {entries[0].number}, and ends in {entries[-1].hash}")
    show({"verified": not fault, "fault": fault or None, "entries": entries}, lines, as_json=as_json)
    if fault:
        raise Refused(f"the chain is broken: {fault}")


def _fetch(address: str) -> list[AuditEntry]:
    entries: list[AuditEntry] = []
    with commander_for(address) as commander:
        while page := commander.ask(FetchAudit(entries[-1].number + 1 if entries else 0)).entries:
            if entries and page[-1].number <= entries[-1].number:
                break
            entries += page
            time.sleep(0.004)  # within the robot's allowance of requests
    return entries


def _recorded(path: Path) -> list[AuditEntry]:
    from twindeck.twin.logs.recording import Recording

    return [message for message in Recording(path) if isinstance(message, AuditEntry)]
