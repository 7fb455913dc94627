"""A ROS 2 bag's database."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from twindeck.twin.errors import InputError, listed
from twindeck.twin.logs.batch import Batch, Stored, Topic, gathered

SQLITE = b"SQLite format 3\0"
_MESSAGES = (
    "SELECT topic_id, timestamp, data, rowid, 0 FROM messages "
    "WHERE typeof(timestamp) = 'integer' AND typeof(data) = 'blob'"
)


class SqliteBag:
    """A block is one message, and its number is that of its row."""

    def __init__(self, database: sqlite3.Connection, path: Path, size: int) -> None:
        self.topics: dict[int, Topic] = {}
        self.progress = 0.0
        self.whole = False
        self.skipped = 0
        self._database = database
        self._size = size
        self._indexed = False
        database.text_factory = lambda data: data.decode(errors="replace")
        with suppress(sqlite3.DatabaseError):
            self._read_topics(path)

    def __iter__(self) -> Iterator[Batch]:
        read = 0
        for batch in gathered(self.topics, self._every_message()):
            read += len(batch.data) + 40 * len(batch)
            self.progress = min(read / self._size, 1.0)
            yield batch

    def span(self) -> tuple[int, int] | None:
        query = "SELECT (SELECT min(timestamp) FROM messages), (SELECT max(timestamp) FROM messages)"
        with suppress(sqlite3.DatabaseError):
            first, last = self._database.execute(query).fetchone() if self._indexed else (None, None)
            if isinstance(first, int) and isinstance(last, int):
                return first, last
        return None

    def between(self, topic: Topic, start: int, end: int) -> Iterator[Batch]:
        channels = [channel for channel, each in self.topics.items() if each == topic]
        query = f"{_MESSAGES} AND timestamp BETWEEN ? AND ? AND topic_id IN ({', '.join('?' * len(channels))})"
        with suppress(sqlite3.DatabaseError):
            for row in self._database.execute(f"{query} ORDER BY timestamp, rowid", (start, end, *channels)):
                yield Batch.gather(self.topics, [row])

    def payload(self, block: int, offset: int) -> bytes:
        with suppress(sqlite3.DatabaseError):
            for row in self._database.execute(f"{_MESSAGES} AND rowid = ?", (block,)):
                return bytes(row[2])
        raise ValueError("the message is not in the database")

    def _read_topics(self, path: Path) -> None:
        execute = self._database.execute
        execute("PRAGMA writable_schema = ON")  # or a file that is shorter than its header says is refused
        tables = dict(execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'"))
        if not (tables.get("topics") and tables.get("messages")):
            raise InputError(f"{path} is a database, but not a ROS 2 bag; its tables are {listed(tables)}")
        known = "SELECT topic_type, encoded_message_definition FROM message_definitions"
        definitions = dict(execute(known)) if tables.get("message_definitions") else {}
        topics = "SELECT id, name, type, serialization_format FROM topics WHERE typeof(id) = 'integer'"
        for number, name, kind, encoding in execute(topics):
            self.topics[number] = Topic(str(name), str(kind), str(encoding), str(definitions.get(kind, "")))
        self._indexed = bool(execute("SELECT 1 FROM sqlite_master WHERE name = 'timestamp_idx'").fetchone())

    def _every_message(self) -> Iterator[Stored]:
        with suppress(sqlite3.DatabaseError):
            yield from self._database.execute(f"{_MESSAGES} ORDER BY rowid")
            self.whole = True
