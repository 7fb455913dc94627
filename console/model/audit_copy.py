"""This computer's own copy of where each robot's audit chain ends, against which a cut or a rewrite shows.

One signed entry is enough, since its hash covers all before it. The robot itself is asked, and not its monitor.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from twindeck.comms.commander import Commander, Ticket
from twindeck.comms.messages import AuditEntry, Description
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.comms.requests import FetchAudit
from twindeck.twin.agent.audit import digest, forgeries, from_line, to_line
from twindeck.twin.storage import file_name, home, replacing

_QUIET_SECONDS = 5.0
_EAGER_SECONDS = 0.25
_writer = ThreadPoolExecutor(1, "audit copies")


class AuditCopy:
    """It never leaves the chain that it is of, so a fault shows until somebody removes the file."""

    def __init__(self, robot: Description) -> None:
        self.session = robot.session
        self._key = robot.audit_key
        self.path = home() / "audit-copies" / f"{file_name(robot.name)}-{file_name(self._key)[:16]}.jsonl"

    @classmethod
    def of(cls, robot: Description | None) -> "AuditCopy | None":
        """None unless it signs its record, and keeps it from one run to the next."""
        return cls(robot) if robot is not None and robot.audit_key and robot.audit_kept else None

    def read(self) -> AuditEntry | None:
        """A copy that is damaged proves nothing, and is begun again."""
        try:
            entry = from_line(self.path.read_bytes())
        except OSError:
            return None
        return entry if entry is not None and self._is_genuine(entry) else None

    def fault(self, held: AuditEntry | None, entries: Sequence[AuditEntry]) -> Phrase:
        """The robot's ``entries`` were asked for after ``held`` was read, and from its number or earlier."""
        if held is None or any(each.hash == held.hash for each in entries):
            return NOTHING
        return phrase("it no longer has entry %1 as this computer saw it, which is kept in %2", held.number, self.path)

    def is_continued(self, held: AuditEntry | None, entries: Sequence[AuditEntry]) -> bool:
        has_more = bool(entries) and (held is None or entries[-1].number > held.number)
        return has_more and not self.fault(held, entries) and self._is_genuine(entries[-1])

    def advance(self, held: AuditEntry | None, entries: Sequence[AuditEntry]) -> None:
        """To the last of them, unless another console here has moved it meanwhile."""
        if self.is_continued(held, entries) and self.read() == held:
            with suppress(OSError):  # the older copy holds, and the next check tries again
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(self.path) as draft:
                    draft.write_bytes(to_line(entries[-1]))

    def _is_genuine(self, entry: AuditEntry) -> bool:
        return entry.hash == digest(entry) and not any(forgeries([entry], self._key))


class AuditWatch:
    """Keeps a live robot's copy up to date, and never waits for the disk to write it."""

    def __init__(self, commander: Commander) -> None:
        self.fault = NOTHING
        self._commander = commander
        self._asking: tuple[Ticket, AuditCopy, AuditEntry | None] | None = None
        self._asked = -math.inf
        self._checked: object = None

    def update(self, robot: Description | None, newest: str, now: float) -> None:
        """``newest`` is the hash of the last entry that the console shows."""
        if self._asking is not None and self._take_answer(*self._asking):
            self._asking = None
        if robot is None or robot.session != self._commander.session:
            return
        state = robot.session, newest
        if now - self._asked < (_QUIET_SECONDS if state == self._checked else _EAGER_SECONDS):
            return
        self._asked = now
        self._checked = state
        if (copy := AuditCopy.of(robot)) is None:
            self.fault = NOTHING
            return
        held = copy.read()
        self._asking = self._commander.send(FetchAudit(held.number if held else None)), copy, held

    def _take_answer(self, ticket: Ticket, copy: AuditCopy, held: AuditEntry | None) -> bool:
        reply = ticket.reply
        if reply is None or reply.session != copy.session:
            return False
        self.fault = copy.fault(held, reply.entries)
        if copy.is_continued(held, reply.entries):
            _writer.submit(copy.advance, held, reply.entries)
            self._checked = None  # there may be another page
        return True
