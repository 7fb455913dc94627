"""The monitor's end of its link to consoles."""

import bisect
import io
import math
import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from twindeck.comms import wire
from twindeck.comms.events import Code
from twindeck.comms.listener import Arrival, Listener
from twindeck.comms.messages import Note
from twindeck.comms.people import recorded_name
from twindeck.comms.phrases import phrase
from twindeck.twin.alarms.alarm import Alarm, Shelf
from twindeck.twin.cameras.jpeg import jpeg_of
from twindeck.twin.errors import InputError, explained
from twindeck.twin.history.forecasts import RISK_VERDICT, EarlyWarning
from twindeck.twin.history.shift_records import Handover, MissedParts, RecordingPart, SignIn
from twindeck.twin.history.spill import HISTORY_SECONDS
from twindeck.twin.history.updates import (
    AuditAt,
    EpisodeAt,
    Failure,
    Frames,
    Health,
    Incident,
    Layout,
    PictureAt,
    StatusAt,
    Update,
)
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.monitor.protocol import (
    FILE_CHUNK_BYTES,
    Action,
    Answer,
    CaughtUp,
    FetchFile,
    Follow,
    MonitorRequest,
    Summary,
    Thumbnail,
    Told,
    Welcome,
)
from twindeck.twin.monitor.shift_actions import ShiftActions
from twindeck.twin.monitor.shift_log import ShiftLog
from twindeck.twin.storage import recordings_folder

BACKLOG = 500
MOST_CONSOLES = 64
_RECENT_SECONDS = 30.0
_SUMMARY_SECONDS = 0.5
_THUMBNAIL_SECONDS = 2.0
_THUMBNAIL_PIXELS = 320
_PAGE = 500
_FIGURES = (
    "score",
    "physical.verdict",
    "behavioural.verdict",
    "task.verdict",
    "success_rate",
    "episodes",
    RISK_VERDICT,
)
_NO_DATA = phrase("the monitor has not heard the robot yet")
_FOR_TILES = Layout | Alarm | Shelf | SignIn | Handover | Failure


class ConsoleServer:
    """A console gets the logbook whole, and then every change. One that falls behind is dropped, and begins again."""

    def __init__(self, listener: Listener[MonitorRequest], log: ShiftLog) -> None:
        self._listener = listener
        self._log = log
        self.actions = ShiftActions(log)
        self._followers: dict[bytes, tuple[str, bool]] = {}
        """Each connection's key, and whether it has the cell in view."""
        self._confirming: deque[tuple[int, bytes, int]] = deque(maxlen=1000)
        self._recent: deque[Frames] = deque()
        self._status: StatusAt | None = None
        self._health = Health(str(_NO_DATA), phrases=(_NO_DATA,))
        self._picture: PictureAt | None = None
        self._prunings = 0
        self._summarised = self._pictured = -math.inf

    @property
    def watched(self) -> bool:
        return bool(self._followers)

    @property
    def in_view(self) -> bool:
        return any(in_view for _, in_view in self._followers.values())

    def serve(self, timeout: float) -> None:
        """Waits that long at most, and only a moment while the disk owes a confirmation."""
        for arrival in self._listener.receive(min(timeout, 0.01) if self._confirming else timeout):
            body = arrival.request.body
            if isinstance(body, Follow):
                self._follow(arrival, body.in_view)
                continue
            try:
                if isinstance(body, FetchFile):
                    self._send(arrival.connection, [Answer(arrival.number, data=self._piece(body))])
                else:
                    self._act(arrival, body)
            except (InputError, OSError) as error:
                self._send(arrival.connection, [Answer(arrival.number, explained(error))])

    def publish(self, updates: list[Update], now: float) -> None:
        """Call it with all that the log has, before the next ``serve``."""
        for update in updates:
            self._remember(update)
        if self._prunings != self._log.logbook.prunings:  # so that no console keeps what the cell has forgotten
            self._prunings = self._log.logbook.prunings
            self._followers.clear()
        self._broadcast(updates, in_view=True)
        self._broadcast([each for each in updates if isinstance(each, _FOR_TILES)], in_view=False)
        if self._followers and now - self._summarised > _SUMMARY_SECONDS:
            self._summarised = now
            summary = self._summary()
            self._broadcast([summary], in_view=True)
            self._broadcast([*self._standing(), summary, *self._thumbnail(now)], in_view=False)
        while self._confirming and self._confirming[0][0] <= self._log.logbook.durable:
            _, connection, number = self._confirming.popleft()
            self._send(connection, [Answer(number)])

    def _act(self, arrival: Arrival[MonitorRequest], action: Action) -> None:
        if arrival.peer.role == "viewer":
            raise InputError(Code.NEEDS_ROLE(phrase("operator"), phrase("viewer")).phrase)
        self.actions.carry_out(action, recorded_name(arrival.request.person, arrival.peer))
        self._confirming.append((self._log.logbook.commit(), arrival.connection, arrival.number))
        self._summarised = -math.inf

    def _follow(self, arrival: Arrival[MonitorRequest], in_view: bool) -> None:
        connection = arrival.connection
        follower = arrival.peer.public, in_view
        if self._followers.get(connection) == follower:
            return
        if len(self._followers.keys() - {connection}) >= MOST_CONSOLES:
            refusal = phrase("the monitor already has %1 consoles", MOST_CONSOLES)
            self._send(connection, [Answer(arrival.number, refusal)])
            return
        self._followers[connection] = follower
        welcome = Welcome(self._log.state.id, os.getpid(), arrival.peer.role != "viewer", in_view)
        told = [welcome, *self._logbook(in_view), *self._standing(), CaughtUp()]
        for start in range(0, len(told), _PAGE):
            if not self._send(connection, told[start : start + _PAGE]):
                return

    def _logbook(self, in_view: bool) -> Iterator[Told]:
        """What an operator needs first comes first."""
        records = self._log.logbook.records
        for kind in (Layout, Alarm, Shelf, SignIn, Handover, *((Incident, Note, RecordingPart) if in_view else ())):
            yield from records(kind)
        yield self._summary()
        if not in_view:
            return
        yield from self._recent
        since = self._log.now - HISTORY_SECONDS
        histories = records(StatusAt), records(AuditAt), records(MissedParts), records(EpisodeAt), records(EarlyWarning)
        for history in histories:
            first = bisect.bisect(history, since, key=lambda each: each.time)
            yield from history[max(first - 1, 0) :]

    def _standing(self) -> list[Told]:
        return [self._status, self._health] if self._status else [self._health]

    def _remember(self, update: Update) -> None:
        match update:
            case Frames():
                self._recent.append(update)
                while self._recent[0].end < update.end - _RECENT_SECONDS:
                    self._recent.popleft()
            case Layout():
                self._recent.clear()
            case StatusAt():
                self._status = update
            case Health():
                self._health = update
            case PictureAt(_, picture) if self._picture is None or picture.camera <= self._picture.picture.camera:
                self._picture = update

    def _summary(self) -> Summary:
        log = self._log
        layout = log.store.layout
        mode_since = None
        for each in reversed(log.store.stretches):
            if each.status.mode != log.store.stretches[-1].status.mode:
                break
            mode_since = each.time
        if layout is None or not self._recent or self._health.problem:
            return Summary(log.now, log.counts, mode_since)
        newest = dict(zip(layout.columns[1:], self._recent[-1].arrays()[1][:, -1].tolist(), strict=False))
        position = tuple(newest.get(f"{joint}.position", math.nan) for joint in layout.joints)
        figures = {name: newest.get(name, math.nan) for name in _FIGURES}
        return Summary(log.now, log.counts, mode_since, position, figures)

    def _thumbnail(self, now: float) -> list[Told]:
        """Empty once the camera's pictures have stopped, so that a tile shows no old one."""
        if now - self._pictured < _THUMBNAIL_SECONDS or all(in_view for _, in_view in self._followers.values()):
            return []
        self._pictured = now
        if self._picture is not None and self._log.now - self._picture.time < _THUMBNAIL_SECONDS:
            with suppress(OSError, ValueError, Image.DecompressionBombError):
                picture = Image.open(io.BytesIO(self._picture.picture.jpeg), formats=["JPEG"])
                picture.thumbnail((_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS))
                return [Thumbnail(jpeg_of(picture))]
        return [Thumbnail(b"")]

    def _piece(self, wanted: FetchFile) -> bytes:
        with self._path(wanted.name).open("rb") as file:
            file.seek(wanted.offset)
            return file.read(FILE_CHUNK_BYTES)

    def _path(self, name: str) -> Path:
        store = self._log.store
        if name in store.parts:
            return recordings_folder() / name
        if incident := store.incidents.get(name.removesuffix(".mcap")):
            return Catalogue().recording(incident)
        raise InputError(phrase("the cell has no such recording"))

    def _broadcast(self, told: Sequence[Told], *, in_view: bool) -> None:
        frame = b""
        for connection, follower in list(self._followers.items()):
            if follower[0] not in self._listener.peers:
                del self._followers[connection]
            elif told and follower[1] == in_view:
                frame = frame or wire.encode(0, told)
                self._send_frame(connection, frame)

    def _send(self, connection: bytes, told: Sequence[Told]) -> bool:
        return self._send_frame(connection, wire.encode(0, told))

    def _send_frame(self, connection: bytes, frame: bytes) -> bool:
        sent = self._listener.send(connection, frame, expendable=False)
        if not sent:
            self._followers.pop(connection, None)
        return sent
