"""What a cell remembers: records in memory, and a SQLite file that a thread of its own keeps up with them."""

import hashlib
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar, cast

import filelock
import msgspec
from msgspec import Struct, field

from twindeck.comms.keys import Peer
from twindeck.comms.messages import CameraReference, Note, Reference, RiskReference
from twindeck.comms.phrases import NOTHING, phrase
from twindeck.twin.alarms.alarm import Alarm, Shelf
from twindeck.twin.errors import InputError
from twindeck.twin.history.forecasts import EarlyWarning
from twindeck.twin.history.shift_records import Handover, MissedParts, RecordingPart, SignIn
from twindeck.twin.history.spill import HISTORY_SECONDS
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import AuditAt, EpisodeAt, Incident, Layout, StatusAt
from twindeck.twin.monitor.protocol import MOST_ALARMS
from twindeck.twin.storage import numbered

FORMAT = 1
Record = (
    Layout | Alarm | Shelf | SignIn | Handover | Note | Incident | RecordingPart | StatusAt | AuditAt | EpisodeAt
) | (MissedParts | Reference | EarlyWarning)
KEPT: dict[type, int] = {
    Layout: 1,
    Alarm: MOST_ALARMS,
    Shelf: 500,
    CameraReference: 32,
    RiskReference: 64,
    EarlyWarning: 2000,
    SignIn: 500,
    Handover: 200,
    Note: 2000,
    Incident: 2000,
    RecordingPart: 1000,
    MissedParts: 1000,
    StatusAt: 10_000,
    AuditAt: 10_000,
    EpisodeAt: 50_000,
}
"""So many of the newest of each kind, and up to a tenth more."""
FEWEST_EPISODES = 1000
"""From which the next monitor recalls the success rates. Any more are kept only while a console can show them."""
RETRY_SECONDS = 1.0
_LOCK_SECONDS = 8.0
_STATE = "State", ""
_TABLE = "CREATE TABLE IF NOT EXISTS records (kind TEXT, key TEXT, body BLOB, PRIMARY KEY (kind, key))"
_WRITE = "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_Changes = dict[tuple[str, str], bytes | None]
_Kind = TypeVar("_Kind")


def new_id() -> str:
    return secrets.token_hex(8)


class CellState(Struct, tag="State"):
    """What a monitor needs in order to go on where the last one left off. Times are on the timeline."""

    id: str = field(default_factory=new_id)
    epoch: float | None = None
    session: str = ""  # of the robot, whose data clock is ``offset`` behind the timeline
    offset: float = 0.0
    time: float | None = None  # of the newest data
    wall: float = 0.0  # Unix time when that came
    agent_began: float | None = None  # Unix time
    shift_start: float | None = None
    recording: str = field(default_factory=new_id)
    parts_counted: tuple[int, int] | None = None  # of the robot's totals of good and bad
    peers: tuple[Peer, ...] = ()
    running: bool = False


_decoder: msgspec.msgpack.Decoder[Record | CellState] = msgspec.msgpack.Decoder(Record | CellState)


class Logbook:
    """``store`` shows the records. All that one ``commit`` covers reaches the disk whole or not at all.

    A disk that is slow or full costs the caller nothing: ``durable`` stays behind, and ``problem`` says why.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(folder / "lock", thread_local=False)
        try:
            self._lock.acquire(timeout=_LOCK_SECONDS)  # the last monitor may still be closing
        except filelock.Timeout:
            raise InputError(f"another monitor already has the logbook in {folder}") from None
        self._path = folder / "logbook.sqlite"
        self.state = CellState()
        self.problem = self.damage = NOTHING
        self.durable = 0
        """The newest commit that is on the disk."""
        self.prunings = 0
        self._records: dict[type, dict[str, Record]] = {kind: {} for kind in KEPT}
        self._changes: _Changes = {}
        self._unwritten: _Changes = {}
        self._commits = 0
        self._closing = False
        self._waiting = threading.Condition()
        try:
            self._read()
        except BaseException:
            self._lock.release()
            raise
        self.store = self._shown()
        self._thread = threading.Thread(target=self._work, name="logbook", daemon=True)
        self._thread.start()

    @property
    def changed(self) -> bool:
        return bool(self._changes)

    def records(self, kind: type[_Kind]) -> list[_Kind]:
        """In the order in which they were first written."""
        return cast(list[_Kind], list(self._records[kind].values()))

    def write(self, record: Record) -> None:
        """It takes the place of an earlier form of itself."""
        kind = type(record)
        body = msgspec.msgpack.encode(record)
        key = _key(record) or hashlib.sha256(body).hexdigest()[:16]
        self._records[kind][key] = record
        self._changes[kind.__name__, key] = body
        _show(record, self.store)
        if len(self._records[kind]) > 1.1 * KEPT[kind]:
            self._prune(kind)
        if isinstance(record, EpisodeAt):
            self._forget_episodes(record.time - HISTORY_SECONDS)

    def commit(self) -> int:
        """With the state. Returns the number that ``durable`` will reach."""
        self._changes[_STATE] = msgspec.msgpack.encode(self.state)
        with self._waiting:
            self._unwritten |= self._changes
            self._commits += 1
            self._waiting.notify()
        self._changes = {}
        return self._commits

    def close(self) -> None:
        self.commit()
        with self._waiting:
            self._closing = True
            self._waiting.notify()
        self._thread.join()
        self._lock.release()

    def _prune(self, kind: type) -> None:
        """Alarms that still matter go last."""
        records = self._records[kind]
        for key in sorted(records, key=lambda key: _matters(records[key]))[: -KEPT[kind]]:
            del records[key]
            self._changes[kind.__name__, key] = None
        self.store = self._shown()
        self.prunings += 1

    def _forget_episodes(self, before: float) -> None:
        """They are most of a logbook's memory. Consoles forget theirs by themselves, so this is no pruning."""
        records = self._records[EpisodeAt]
        while len(records) > FEWEST_EPISODES and self.store.episodes[0].time < before:
            key = next(iter(records))
            del records[key], self.store.episodes[0]
            self._changes[EpisodeAt.__name__, key] = None

    def _shown(self) -> Store:
        store = Store()
        for records in self._records.values():
            for record in records.values():
                _show(record, store)
        return store

    def _read(self) -> None:
        if not self._path.exists():
            return
        state = None
        whole = True
        try:
            for key, body in self._rows():
                try:
                    record = _decoder.decode(body)
                except (ValueError, TypeError, RecursionError):
                    whole = False
                    continue
                if isinstance(record, CellState):
                    state = record
                else:
                    self._records[type(record)][_key(record) or key] = record
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if not _is_damage(error):
                raise InputError(f"{self._path} cannot be read: {error}") from error
            whole = False
        self.state = state or self._state_of_records()
        if state is None or not whole:
            self._set_aside()

    def _rows(self) -> Iterator[tuple[str, bytes]]:
        """Damage to the index shows only in the check, and would fail every later write."""
        with closing(sqlite3.connect(self._path)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("PRAGMA writable_schema = ON")  # or a file that is cut short gives no row at all
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise InputError(f"{self._path} was written by a newer twindeck: update this one")
            yield from database.execute("SELECT key, body FROM records ORDER BY rowid")
            if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                yield "", b""

    def _state_of_records(self) -> CellState:
        """So that the timeline goes on after whatever could be read."""
        epoch = next((each.epoch for each in self.records(Layout)), None)
        timed = (
            each
            for records in self._records.values()
            for each in records.values()
            if isinstance(each, Alarm | Note | StatusAt | AuditAt | EpisodeAt)
        )
        end = max((each.time for each in timed), default=None)
        if end is None:
            return CellState()
        return CellState(epoch=epoch, time=end, wall=time.time() if epoch is None else epoch + end)

    def _set_aside(self) -> None:
        copy = next(each for each in numbered(self._path.with_suffix(".damaged")) if not each.exists())
        self._path.rename(copy)
        self.damage = phrase("The logbook was damaged, and is kept as %1", copy)

    def _work(self) -> None:
        while True:
            with self._waiting:
                if self.problem and not self._closing:
                    self._waiting.wait_for(lambda: self._closing, RETRY_SECONDS)
                self._waiting.wait_for(lambda: self._unwritten or self._closing)
                changes, self._unwritten = self._unwritten, {}
                commit = self._commits
                last = self._closing
            try:
                self._store(changes)
            except (sqlite3.Error, OSError) as error:
                self.problem = phrase("the logbook cannot be written: %1", error)
                with self._waiting:
                    self._unwritten = changes | self._unwritten
            else:
                self.problem = NOTHING
                self.durable = commit
            if last:
                return

    def _store(self, changes: _Changes) -> None:
        try:
            self._write_file(changes)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if not _is_damage(error):
                raise
            self._set_aside()
            self._write_file(changes)

    def _write_file(self, changes: _Changes) -> None:
        """A new file begins with every record, since it may take the place of one that was damaged or removed."""
        with closing(sqlite3.connect(self._path, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE")
            if database.execute("PRAGMA user_version").fetchone() == (0,):
                changes = self._encoded() | changes
            database.execute(_TABLE)
            database.execute(f"PRAGMA user_version = {FORMAT}")
            for (kind, key), body in changes.items():
                if body is None:
                    database.execute("DELETE FROM records WHERE kind = ? AND key = ?", (kind, key))
                else:
                    database.execute(_WRITE, (kind, key, body))
            database.execute("COMMIT")

    def _encoded(self) -> _Changes:
        """From copies, since the other thread goes on changing them."""
        kept = ((kind, *each) for kind, records in self._records.items() for each in records.copy().items())
        return {(kind.__name__, key): msgspec.msgpack.encode(record) for kind, key, record in kept}


def _show(record: Record, store: Store) -> None:
    if not isinstance(record, Reference):  # which is for the next monitor alone
        store.apply(record)


def _is_damage(error: Exception) -> bool:
    """Of the file, and not of the disk. SQLite's own message quotes a damaged schema, which need not be text."""
    return isinstance(error, UnicodeDecodeError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE


def _key(record: Record) -> str:
    """Empty for a record that never changes."""
    match record:
        case Layout():
            return "newest"
        case Alarm():
            return str(record.number)
        case Incident():
            return record.id
        case Shelf():
            return repr(record.key)
        case RecordingPart():
            return record.name
        case CameraReference():
            return f"of {record.camera}"
        case RiskReference():
            return f"of {record.policy}"
    return ""


def _matters(record: Record) -> bool:
    if isinstance(record, Alarm):
        return record.cleared is None or record.bars_running
    return isinstance(record, Shelf) and record.until is not None
