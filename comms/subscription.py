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
    """Describe, fetch the missing assets, subscribe, then fetch the missed audit entries. Silence starts it over."""

    def __init__(self, address: Address, credentials: Credentials) -> None:
        self.lost = self.malformed = 0
        self._channel = Channel(address, credentials)
        self._asked: tuple[int, Query] | None = None
        self._retry_at = -math.inf
        self._refusal = NOTHING
        self._offered: Description | None = None
        self._description: Description | None = None
        self._fetched: set[str] = set()
        self._partial = bytearray()
        self._last_number: int | None = None
        self._next_entry: int | None = None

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
                self._ask(FetchAudit(self._next_entry))
            case FetchAudit() if reply.entries:
                if self._next_entry is None:
                    self._next_entry = reply.entries[0].number
                fresh = [entry for entry in reply.entries if entry.number >= self._next_entry]
                self._next_entry = max(self._next_entry, reply.entries[-1].number + 1)
                self._ask(FetchAudit(self._next_entry))
                return list(fresh)
        return []

    def _proceed(self, offered: Description) -> list[Received]:
        for name in offered.assets:
            if name not in self._fetched:
                self._ask(Fetch(name, len(self._partial)))
                return []
        self._ask(Subscribe())
        known = self._description
        self._description = offered
        if known == offered:
            return []
        if known is None or known.session != offered.session:
            self._last_number = None
        if known is None or known.audit_id != offered.audit_id:
            self._next_entry = None
        return [offered]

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
            self._ask(FetchAudit(self._next_entry))
        self._last_number = number
        self._retry_at = max(self._retry_at, time.monotonic() + _SILENCE_SECONDS)
        if isinstance(message, Sample) and not fits(message, len(self._description.joints)):
            self.malformed += 1
            return []
        outdated = isinstance(message, Status) and message.edition != self._description.edition
        if outdated and self._asked is None:
            self._ask(Describe())
        if isinstance(message, AuditEntry):
            if message.number != self._next_entry:
                self._ask(FetchAudit(self._next_entry))
                return []
            self._next_entry = message.number + 1
        return [message]


def fits(sample: Sample, joints: int) -> bool:
    optional = (sample.velocity, sample.effort, sample.command)
    return len(sample.position) == joints and all(len(values) in (0, joints) for values in optional)
