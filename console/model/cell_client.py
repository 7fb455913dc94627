"""A console's end of the link to a cell's monitor. It finds the monitor, and follows it through restarts."""

import math
import time
from collections import deque
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from twindeck.comms.address import LOOPBACK, Address, LinkError
from twindeck.comms.channel import MONITOR_OPTIONS, CurveConnection
from twindeck.comms.commander import Commander, Ticket
from twindeck.comms.keys import Credentials, Key
from twindeck.comms.messages import Description, MonitorAddress
from twindeck.comms.people import login_name, tidy_name
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.comms.requests import Describe
from twindeck.console.restarted_child import RestartedChild
from twindeck.twin.history.cell_store import CellStore
from twindeck.twin.history.updates import EpisodeAt, Frames, StatusAt
from twindeck.twin.monitor import protocol
from twindeck.twin.monitor.protocol import Action, Answer, CaughtUp, FetchFile, Summary, Thumbnail, Told, Welcome
from twindeck.twin.policy.registry import EpisodeCounter
from twindeck.twin.scratch import TemporaryFolder
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import file_name, home, key_ring, recordings_folder, replacing

SILENCE_SECONDS = 1.5
_APPLY_SECONDS = 0.02
_REPEAT_SECONDS = 1.0
_EAGER_SECONDS = 0.1
_STARTING_SECONDS = 10.0


@dataclass
class Pending:
    """A request to the monitor, which is repeated until it has its answer. Times are on the monotonic clock."""

    body: Action | FetchFile
    person: str
    asked: float
    sent: float = -math.inf
    numbers: set[int] = field(default_factory=set)
    answer: Answer | None = None


class CellClient:
    """Fills ``store``. For a stream that has no monitor, or with a twin of the user's choosing, it starts its own."""

    live = True

    def __init__(
        self, address: Address, options: SourceOptions, commander: Commander | None, *, may_start_own: bool = True
    ) -> None:
        self.store = CellStore()
        self.summary: Summary | None = None
        self.thumbnail = b""
        self.in_view = True
        self.person = login_name()
        self.welcome: Welcome | None = None
        self.complete = False
        """Whether the store has all of the logbook's alarms, notes and incidents, as they last were."""
        self.heard = self.frames_at = self.summarised = -math.inf
        """When anything, live frames and the summary last came, on the monotonic clock."""
        self.own: RestartedChild | None = None
        self._address = address
        self._options = options
        self._may_start_own = may_start_own
        self._commander = commander
        self._described: Description | None = None
        self._describing: Ticket | None = None
        self._where: MonitorAddress | None = None
        self._connection: CurveConnection[list[msgspec.Raw]] | None = None
        self._link: tuple[Address, Credentials] | None = None
        self._inbox: deque[msgspec.Raw] = deque()
        self._pending: list[Pending] = []
        self._episode_counter = EpisodeCounter()
        self._has_own_key = True
        self._caught_up = False
        self._refusal = NOTHING
        self._followed = -math.inf
        self._began = time.monotonic()
        self._owned = ExitStack()
        if commander is None or options.arguments():
            self._start_own()
        else:
            self._connect(self._remembered() or MonitorAddress(address.of_monitor.port))

    @property
    def pid(self) -> int | None:
        """The monitor's, on its own computer."""
        return self.welcome.pid if self.welcome else None

    @property
    def is_local(self) -> bool:
        """Whether the monitor keeps its files in this computer's data folder. Its keys alone may have been copied."""
        recording = self.store.health.recording
        return self._has_own_key and (not recording or (recordings_folder() / Path(recording).name).exists())

    @property
    def connected(self) -> bool:
        return self.complete and time.monotonic() - self.heard < SILENCE_SECONDS

    @property
    def starting(self) -> bool:
        """The monitor has not answered yet, and may well be about to."""
        return self.summary is None and time.monotonic() - self._began < _STARTING_SECONDS

    @property
    def problem(self) -> Phrase:
        if self.connected:
            return NOTHING
        if self._refusal:
            return self._refusal
        if (self.starting and self._may_start_own) or time.monotonic() - self.heard < SILENCE_SECONDS:
            return phrase("Connecting to the cell's monitor…")
        status = self._commander.status if self._commander and self.own is None else None
        if status is not None and status.monitor is None and self.summary is None:
            return phrase(
                "This robot has no monitor, so its alarms are unknown. Run: twindeck monitor %1", self._address
            )
        where = self._connection.address if self._connection else self._address
        return phrase("The cell's monitor does not answer at %1, so its alarms are unknown.", where)

    @property
    def description(self) -> Description | None:
        """The robot's own, which is there also while the monitor is not."""
        return self._described or (self.store.layout.description if self.store.layout else None)

    @property
    def frames_waiting(self) -> bool:
        return bool(self._inbox) or (self._connection is not None and bool(self._connection.socket.poll(0)))

    def watch(self, in_view: bool) -> None:
        if in_view != self.in_view:
            self.in_view = in_view
            self.frames_at = self._followed = -math.inf
            self.store.forget_frames()
            self._send(time.monotonic())

    def ask(self, body: Action | FetchFile) -> Pending:
        self._pending.append(pending := Pending(body, tidy_name(self.person), time.monotonic()))
        self._send(pending.asked)
        return pending

    def withdraw(self, pending: Pending) -> None:
        self._pending = [each for each in self._pending if each is not pending]

    def poll(self) -> None:
        began = time.monotonic()
        self._ask_robot(began)
        if self._connection is None and self._where is not None and began - self._followed > _REPEAT_SECONDS:
            self._connect(self._where)
        self._send(began)
        while self._connection is not None and time.monotonic() - began < _APPLY_SECONDS:
            if not self._inbox:
                self._inbox.extend(item for _, items in self._connection.receive(most=1) for item in items)
            if not self._inbox:
                break
            self.heard = began
            try:
                told = protocol.TOLD.decode(self._inbox.popleft())
            except (ValueError, RecursionError):  # of a kind that a later release adds
                continue
            self._take(told)

    def await_first_update(self) -> None:
        """Raises if its own monitor cannot use what it was given."""
        if self._options.arguments():
            from twindeck.twin.sources.live_source import LiveSource

            LiveSource(self._address, self._options).close()

    def hang_up(self) -> None:
        if self.own is not None:
            self.own.hang_up()

    def close(self) -> None:
        self._where = self._commander = None
        self._disconnect()
        self._owned.close()

    def _ask_robot(self, now: float) -> None:
        """Whoever reads the controls polls the robot more often than this, as long as there are any."""
        commander = self._commander
        if commander is None:
            return
        if not self.in_view or now - commander.heard > 2 * commander.ping_seconds:
            commander.poll(measure=False)
        status = commander.status
        described = self._described
        ticket = self._describing
        if ticket is not None and ticket.reply is not None:
            self._described = described = ticket.reply.description or described
            self._describing = ticket = None
        outdated = described is None or described.session != commander.session
        outdated = outdated or (described is not None and status is not None and status.edition > described.edition)
        if outdated and now - commander.heard < _REPEAT_SECONDS and (not ticket or now - ticket.sent > _REPEAT_SECONDS):
            self._describing = commander.send(Describe())
        if self.own is not None or described is None:
            return
        if not described.monitored and self._may_start_own:
            self._start_own()
        elif status is not None and status.monitor is not None and status.monitor != self._where:
            self._connect(status.monitor)
            self._remember(status.monitor)

    def _start_own(self) -> None:
        port = Address.unused().port
        folder = self._owned.enter_context(TemporaryFolder())
        options = ["--tied", "--private", f"--port={port}", f"--logbook={folder}", *self._options.arguments()]
        self.own = self._owned.enter_context(closing(RestartedChild(["monitor", str(self._address), *options])))
        identity = key_ring().identity
        self._open(Address(LOOPBACK, port), Credentials(identity.public, identity))

    def _connect(self, where: MonitorAddress) -> None:
        """The key that the robot admits is the one that its monitor does."""
        self._where = where
        credentials = key_ring().credentials(self._address)
        try:
            key = msgspec.convert(where.key or credentials.robot, Key)
            address = Address.parse(f"tcp://{where.host or self._address.host}:{where.port}")
        except (LinkError, ValueError):
            return
        self._open(address, Credentials(key, credentials.identity))

    def _open(self, address: Address, credentials: Credentials) -> None:
        if self._connection is not None and self._link == (address, credentials):
            return
        self._disconnect()
        self._link = address, credentials
        self._connection = CurveConnection(address, credentials, protocol.LISTS, MONITOR_OPTIONS)
        self._has_own_key = credentials.robot == key_ring().identity.public
        self._followed = -math.inf

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None
        self._inbox.clear()
        self.heard = -math.inf

    def _remembered(self) -> MonitorAddress | None:
        """From an earlier console, for the time that the robot is down."""
        try:
            return msgspec.json.decode(self._memory().read_bytes(), type=MonitorAddress)
        except (OSError, ValueError):
            return None

    def _remember(self, where: MonitorAddress) -> None:
        path = self._memory()
        with suppress(OSError):
            if not where.host and where.port == self._address.of_monitor.port and self._has_own_key:
                path.unlink(missing_ok=True)
            elif where != self._remembered():
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as draft:
                    draft.write_bytes(msgspec.json.encode(where))

    def _memory(self) -> Path:
        return home() / "monitors" / f"{file_name(f'{self._address.host} {self._address.port}')}.json"

    def _send(self, now: float) -> None:
        connection = self._connection
        if connection is None:
            return
        if now - self._followed > (_REPEAT_SECONDS if self.connected else _EAGER_SECONDS):
            following = protocol.MonitorRequest(connection.sender, protocol.Follow(self.in_view))
            if connection.transmit(following) is not None:
                self._followed = now
        for pending in self._pending:
            if now - pending.sent > _REPEAT_SECONDS * (1 if isinstance(pending.body, Action) else 5):
                number = connection.transmit(protocol.MonitorRequest(connection.sender, pending.body, pending.person))
                if number is not None:
                    pending.numbers.add(number)
                    pending.sent = now

    def _take(self, told: Told) -> None:
        match told:
            case Welcome() if self.own is None and self._where and self._where.logbook not in ("", told.logbook):
                self._disconnect()  # another cell's monitor has that port now
            case Welcome():
                if self.welcome is not None and told.logbook != self.welcome.logbook:
                    self.store = CellStore()
                self.store.forget_logbook()
                self.welcome = told
                self.complete = self._caught_up = False
                self._refusal = NOTHING
            case Summary():
                self.summary = told
                self.summarised = time.monotonic()
                self.complete = True
            case CaughtUp():
                self._caught_up = True
            case Thumbnail(jpeg):
                self.thumbnail = jpeg
            case Answer():
                self._take_answer(told)
            case Frames() if self.in_view:
                self.store.apply(told)
                if self._caught_up:
                    self.frames_at = time.monotonic()
                    self.store.failure = ""
            case Frames():
                pass  # it was on its way as the cell left the view
            case StatusAt(_, status) if not self.in_view:
                self.store.latest_status = status
            case EpisodeAt(_, episode) if self._caught_up and not self.is_local and self.store.layout is not None:
                self.store.apply(told)
                with suppress(OSError):  # for this computer's list of policies, which can do without
                    self._episode_counter.follow([self.store.layout.description, episode])
            case _:
                self.store.apply(told)

    def _take_answer(self, answer: Answer) -> None:
        for pending in self._pending:
            if answer.number in pending.numbers:
                pending.answer = answer
                self.withdraw(pending)
                return
        if not self.complete:
            self._refusal = answer.refusal
