"""A recording says what reached the disk, whatever went wrong on the way."""

import errno
import json
import os
import resource
import threading
import time

import pytest
import zmq

from twindeck.comms.address import Address
from twindeck.comms.messages import Description, Note, Sample
from twindeck.console.cli import record as command
from twindeck.twin.history import recorded_stream
from twindeck.twin.logs.recording import Recording
from twindeck.twin.monitor import live
from twindeck.twin.recording.writer import RecordingWriter

ARM = Description("first", "arm", ("a",), 1.7e9)
UNIX = 1.8e9


def samples(start, end):
    return [Sample(1 + index / 100, [float(index)]) for index in range(start, end)]


def on_disk(path):
    return sum(isinstance(each, Sample) for each in Recording(path))


@pytest.fixture
def record(twindeck, monkeypatch):
    """Records a plain stream, on which ``play`` sends, until ``play`` returns."""

    def run(play, *arguments):
        address, ending = Address.unused(), threading.Event()
        monkeypatch.setattr(command, "closing_event", lambda: ending)
        with zmq.Context.instance().socket(zmq.XPUB) as socket:
            socket.set(zmq.SNDHWM, 0)
            socket.set(zmq.LINGER, 0)
            socket.bind(address.endpoint)

            def send(stamps, pause=0.0):
                for stamp in stamps:
                    state = {"time": stamp, "name": ["a"], "position": [0.1]}
                    socket.send_multipart([b"joint_states", json.dumps(state).encode()])
                    time.sleep(pause)

            def robot():
                try:
                    while socket.poll(20_000) and socket.recv() != b"\1joint_states":
                        pass
                    play(send)
                finally:
                    ending.set()

            (thread := threading.Thread(target=robot)).start()
            result = twindeck("record", f"plain+{address}", *arguments, "--json")
            thread.join()
        return result

    return run


def stamps(start, end):
    return [UNIX + row / 100 for row in range(start, end)]


@pytest.mark.parametrize(
    "wrong",
    [dict.fromkeys(range(0, 1000, 50), 0), {500: UNIX + 365 * 86400, 700: UNIX - 60}],
    ids=["zeros", "a year ahead"],
)
def test_wrong_stamps_neither_end_nor_stretch_a_recording(record, twindeck, tmp_path, wrong):
    def play(send):
        send(wrong.get(row, stamp) for row, stamp in enumerate(stamps(0, 1000)))
        time.sleep(0.6)

    result = record(play, tmp_path / "a.mcap")
    found = twindeck("info", tmp_path / "a.mcap", "--json").json
    assert (found["samples"], found["warnings"]) == (1000, []) and found["duration"] == pytest.approx(9.99, abs=0.01)
    assert (result.status, result.json["samples"], result.json["mended"]) == (0, 1000, len(wrong))


def test_what_waits_in_the_socket_at_the_end_is_recorded(record, tmp_path, monkeypatch):
    take = live.LiveMonitor.take
    monkeypatch.setattr(live.LiveMonitor, "take", lambda *arguments: time.sleep(0.5) or take(*arguments))
    result = record(lambda send: (send(stamps(0, 9000)), time.sleep(0.1)), tmp_path / "a.mcap")
    assert (result.status, result.json["samples"], on_disk(tmp_path / "a.mcap")) == (0, 9000, 9000)


def test_a_spell_of_full_disk_is_counted_and_fails_the_command(record, home, monkeypatch):
    monkeypatch.setattr("twindeck.twin.recording.writer.RETRY_SECONDS", 0.05)
    monkeypatch.setattr("twindeck.twin.recording.writer.FLUSH_SECONDS", 0.05)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def play(send):
        send(stamps(0, 50), 0.01)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            send(stamps(50, 150), 0.01)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        send(stamps(150, 250), 0.01)

    result = record(play)
    kept = on_disk(next(home.glob("recordings/*.mcap")))
    assert 0 < kept < 250 and (result.json["samples"], result.json["lost"]) == (kept, 250 - kept)
    assert result.failed_with("the recording is not whole: File too large", status=1)


@pytest.mark.parametrize(
    "place", [(recorded_stream, "write"), (recorded_stream.PartHeader, "follow")], ids=["the file", "the thread"]
)
@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_an_unexpected_error_in_the_recorder_is_an_alarm_and_fails_the_command(record, tmp_path, monkeypatch, place):
    alarms, take = [], live.LiveMonitor.take

    def watched(monitor, *arguments):
        updates = take(monitor, *arguments)
        alarms.extend(each.what for each in updates if getattr(each, "cause", "") == "storage")
        return updates

    def play(send):
        send(stamps(0, 70), 0.01)
        monkeypatch.setattr(*place, lambda *_: 1 / 0)
        send(stamps(70, 140), 0.01)

    monkeypatch.setattr(live.LiveMonitor, "take", watched)
    result = record(play, tmp_path / "a.mcap")
    assert result.failed_with("ZeroDivisionError") and "ZeroDivisionError" in alarms[0]


def test_an_old_file_outlives_a_recording_that_cannot_begin(record, tmp_path, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "out").mkdir()
    (old := tmp_path / "out" / "a.mcap").write_text("last night")
    monkeypatch.setattr(os, "fsync", refuse)
    assert record(lambda send: send(stamps(0, 30), 0.01), old, "--overwrite").failed_with(
        "recording failed: No space left"
    )
    assert list(old.parent.iterdir()) == [old] and old.read_bytes() == b"last night"


def test_a_recording_that_is_deleted_meanwhile_is_not_reported_as_made(tmp_path, until):
    writer = RecordingWriter("arm", path := tmp_path / "a.mcap")
    writer.write([ARM, *samples(0, 10)])
    until(path.exists)
    path.unlink()
    writer.close()
    assert "deleted" in str(writer.problem) and (writer.samples, writer.lost) == (0, 10)


def test_a_stalled_disk_loses_only_numbers_and_counts_them(tmp_path, monkeypatch, until):
    stalled, freed, fsync = threading.Event(), threading.Event(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (stalled.set(), freed.wait(), fsync(file)))
    writer = RecordingWriter("arm", path := tmp_path / "a.mcap")
    writer.write([ARM, *samples(0, 1)])
    until(stalled.is_set)
    for index in range(1, 400):
        writer.write(samples(index, index + 1))
    writer.write([note := Note(3.0, "the last word")])
    freed.set()
    writer.close()
    assert note in list(Recording(path))
    assert (writer.samples, writer.lost) == (on_disk(path), 400 - on_disk(path)) and writer.lost


def test_a_note_that_is_made_while_the_disk_is_full_waits_for_it(home, monkeypatch, until):
    monkeypatch.setattr("twindeck.twin.recording.writer.RETRY_SECONDS", 0.05)
    home.write_text("nothing can be written under this")
    writer, rows = RecordingWriter("arm"), iter(range(1, 10_000))
    writer.write([ARM, *samples(0, 1), note := Note(1.0, "it began to rattle")])
    until(lambda: writer.problem)
    home.unlink()
    until(lambda: writer.write(samples(row := next(rows), row + 1)) or not writer.problem)
    writer.close()
    assert list(Recording(writer.path)).count(note) == 1
