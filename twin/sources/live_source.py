"""The messages of a live robot."""

from functools import cached_property

from twindeck.comms.address import Address
from twindeck.comms.commander import Commander
from twindeck.comms.messages import (
    AuditEntry,
    Description,
    Imu,
    Picture,
    Received,
    Sample,
    Status,
)
from twindeck.comms.plain import PlainStream
from twindeck.comms.subscription import Stream, Subscription
from twindeck.twin.history.migration import typed_status
from twindeck.twin.meaning.names import built_in_for
from twindeck.twin.sources.chosen_model import described_with, load_chosen
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.plain_check import PlainCheck
from twindeck.twin.spec.loading import from_json
from twindeck.twin.storage import key_ring


class LiveSource:
    def __init__(self, address: Address, options: SourceOptions, last_entry: AuditEntry | None = None) -> None:
        """``last_entry`` is the newest of the robot's audit log that the caller holds from before."""
        self._address = address
        self._chosen = load_chosen(options)
        self._cameras: Subscription | None = None
        self._check: PlainCheck | None = None
        self._asking: Commander | None = None
        self.stream: Stream = (
            PlainStream(address)
            if address.plain
            else Subscription(address, key_ring().credentials(address), last_entry)
        )

    @property
    def shares_keys(self) -> bool:
        """Whether the robot runs from this computer's data folder."""
        return key_ring().credentials(self._address).robot == self._own_key

    @cached_property
    def _own_key(self) -> str:
        return key_ring().identity.public

    def has_monitor_here(self) -> bool:
        """Whether the robot has named a monitor that runs from this data folder. It never waits, so ask again."""
        if self._asking is None:
            self._asking = Commander(self._address, key_ring().credentials(self._address), attended=False)
            self._asking.ping_seconds = 0.5
        self._asking.poll(measure=False)
        status = self._asking.status
        return status is not None and status.monitor is not None and status.monitor.key == self._own_key

    def take_departures(self) -> list[int]:
        """The audit entries that the robot has been found to have lost."""
        if not isinstance(self.stream, Subscription):
            return []
        departures = self.stream.departures
        self.stream.departures = []
        return departures

    def receive(self, timeout: float) -> list[Received]:
        received: list[Received] = []
        for message in self.stream.receive(timeout):
            if isinstance(message, Description):
                received += described_with(message, *self._chosen)
                if self._address.plain and (model := self._chosen[0] or built_in_for(message.joints)):
                    self._check = PlainCheck(model.arm, message.joints)
                if message.cell and not self._cameras and from_json(message.cell).cameras:
                    self._cameras = Subscription(self._address.beside(1), key_ring().credentials(self._address))
            elif self._check and isinstance(message, Sample):
                received += self._check.checked(message)
            elif self._check and isinstance(message, Imu):
                received += self._check.checked_imu(message)
            else:
                received.append(typed_status(message) if isinstance(message, Status) else message)
        if self._cameras is not None:
            received += [each for each in self._cameras.receive(0) if isinstance(each, Picture)]
        return received

    def close(self) -> None:
        self.stream.close()
        for link in (self._cameras, self._asking):
            if link is not None:
                link.close()
