"""A console's subscription to a robot's stream, through late starts, restarts and outages."""

import hashlib
import math
import time
from typing import Protocol

from twindeck.comms.address import Address
from twindeck.comms.channel import Channel
from twindeck.comms.events import worded
from twindeck.comms.keys import Credentials
from twindeck.comms.messages import Asset, AuditEntry, Description, Received, Reply, Sample, Status, Streamed
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.comms.requests import CHUNK_BYTES, Describe, Fetch, FetchAudit, Query, Subscribe

MAX_ASSET_BYTES = 256 * 1024 * 1024
_SILENCE_SECONDS = 0.5


class Stream(Protocol):
    """A live source of messages."""

    lost: int
    """Messages known to have gone missing on the way."""
    malformed: int

    @property
    def problem(self) -> Phrase:
        """The best explanation for silence."""

    def receive(self, timeout: float) -> list[Received]: ...

    def close(self) -> None: ...


class Subscription:
    """Describe, fetch the missing assets, fetch the missed audit entries, then subscribe. Silence starts it over.

    ``last_entry`` is the newest that the caller holds from before.
    """

    def __init__(self, address: Address, credentials: Credentials, last_entry: AuditEntry | None = None) -> None:
        self.lost = self.malformed = 0
        self.departures: list[int] = []
        """Each audit entry that was held here, and that the robot then no longer had. The new chain is followed."""
        self._channel = Channel(address, credentials)
        self._asked: tuple[int, Query] | None = None
        self._retry_at = -math.inf
        self._refusal = NOTHING
        self._offered: Description | None = None
        self._description: Description | None = None
        self._fetched: set[str] = set()
        self._partial = bytearray()
        self._last_number: int | None = None
        self._last_entry = last_entry
        self._subscribed = False

    @property
    def problem(self) -> Phrase:
        return self._refusal or self._channel.problem

    def receive(self, timeout: float) -> list[Received]:
        if time.monotonic() > self._retry_at:
            self._ask(Describe())
        received: list[Received] = []
        for number, message in self._channel.receive(timeout):
            if not isinstance(message, Reply):
                received += self._streamed(number, message)
            elif self._asked is not None and self._asked[0] == number:
                question = self._asked[1]
                self._asked = None
                received += self._answered(question, message)
        self.malformed += self._channel.malformed
        self._channel.malformed = 0
        return received

    def close(self) -> None:
        self._channel.close()

    def _ask(self, question: Query) -> None:
        number = self._channel.send(question, self._offered.session if self._offered else "")
        self._asked = None if number is None else (number, question)
        self._retry_at = time.monotonic() + (0.02 if number is None else 4 * _SILENCE_SECONDS)

    def _answered(self, question: Query, reply: Reply) -> list[Received]:
        self._refusal = worded(reply.refusal, reply.refusal_event)
        self._retry_at = time.monotonic() + _SILENCE_SECONDS
        if reply.refusal:
            return []
        match question:
            case Describe() if reply.description is not None:
                self._offered = reply.description
                self._partial.clear()
                return self._proceed(reply.description)
            case Fetch(name) if self._offered is not None:
                return self._collect(name, reply.data, self._offered)
            case Subscribe():
                self._subscribed = True
                self._ask_for_entries()
            case FetchAudit(start):
                return self._take_entries(start, reply.entries)
        return []

    def _proceed(self, offered: Description) -> list[Received]:
        for name in offered.assets:
            if name not in self._fetched:
                self._ask(Fetch(name, len(self._partial)))
                return []
        self._subscribed = False
        if offered.audit_id:
            self._ask_for_entries()
        else:
            self._ask(Subscribe())
        known = self._description
        self._description = offered
        if known == offered:
            return []
        if known is None or known.session != offered.session:
            self._last_number = None
        return [offered]

    def _ask_for_entries(self) -> None:
        """From the last one that is held, to see that the robot still has it."""
        self._ask(FetchAudit(self._last_entry.number if self._last_entry else None))

    def _take_entries(self, start: int | None, page: tuple[AuditEntry, ...]) -> list[Received]:
        last = self._last_entry
        keeps_record = self._description is not None and self._description.audit_id
        if keeps_record and last is not None and last.number == start and _departs(page, last):
            self.departures.append(last.number)
            self._last_entry = None
            self._ask_for_entries()
            return []
        fresh = [entry for entry in page if last is None or entry.number > last.number]
        if fresh:
            self._last_entry = fresh[-1]
            self._ask_for_entries()
        elif not self._subscribed:
            self._ask(Subscribe())
        return list(fresh)

    def _collect(self, name: str, chunk: bytes, offered: Description) -> list[Received]:
        self._partial += chunk
        if len(chunk) == CHUNK_BYTES and len(self._partial) < MAX_ASSET_BYTES:
            return self._proceed(offered)
        data = bytes(self._partial)
        self._partial.clear()
        if hashlib.sha256(data).hexdigest() != name:
            self._refusal = phrase(
                "%1 sent a model or policy that is too large or does not match its hash", self._channel.address
            )
            return []
        self._fetched.add(name)
        return [Asset(name, data), *self._proceed(offered)]

    def _streamed(self, number: int, message: Streamed) -> list[Received]:
        if self._description is None or (self._last_number is not None and number <= self._last_number):
            self.malformed += 1
            return []
        if self._last_number is not None and number > self._last_number + 1:
            self.lost += number - self._last_number - 1
            self._catch_up()
        self._last_number = number
        self._retry_at = max(self._retry_at, time.monotonic() + _SILENCE_SECONDS)
        if isinstance(message, Sample) and not fits(message, len(self._description.joints)):
            self.malformed += 1
            return []
        outdated = isinstance(message, Status) and message.edition != self._description.edition
        if outdated and self._asked is None:
            self._ask(Describe())
        if isinstance(message, AuditEntry):
            if self._last_entry is None or message.previous != self._last_entry.hash:
                self._catch_up()
                return []
            self._last_entry = message
        return [message]

    def _catch_up(self) -> None:
        """While it subscribes anew, that is done anyway."""
        if self._subscribed:
            self._ask_for_entries()


def _departs(page: tuple[AuditEntry, ...], held: AuditEntry) -> bool:
    """Whether a page from the number of ``held`` shows a chain that was cut or rewritten. A hole shows neither."""
    if not page:
        return True
    if page[0].number == held.number:
        return page[0].hash != held.hash
    return page[0].number == held.number + 1 and page[0].previous != held.hash


def fits(sample: Sample, joints: int) -> bool:
    optional = (sample.velocity, sample.effort, sample.command)
    return len(sample.position) == joints and all(len(values) in (0, joints) for values in optional)
