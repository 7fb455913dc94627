import io
import random
from functools import partial
from types import SimpleNamespace

import pytest
import zstandard
from mcap.reader import make_reader
from mcap.writer import Writer

from twindeck.twin.logs.batch import Batch
from twindeck.twin.logs.mcap_file import McapFile
from twindeck.twin.logs.mcap_writer import McapWriter


def messages_in(file):
    reader = make_reader(io.BytesIO(file.getvalue()), validate_crcs=True)
    found = [(channel.topic, each.log_time, each.data) for _, channel, each in reader.iter_messages()]
    assert reader.get_summary().statistics.message_count == len(found)
    return found


@pytest.mark.parametrize("seed", range(6))
def test_the_file_is_the_librarys_byte_for_byte(seed, monkeypatch):
    monkeypatch.setattr("mcap.writer.zstandard", SimpleNamespace(compress=partial(zstandard.compress, level=1)))
    draw, our_file, their_file = random.Random(seed), io.BytesIO(), io.BytesIO()
    ours, theirs = McapWriter(our_file, "ros2", "test"), Writer(their_file)
    theirs.start("ros2", "test")
    channels = 0
    for _ in range(100 * seed):
        step = draw.random()
        if step < 0.05 or not channels:
            channels = ours.add_channel(f"/t{channels}", "a/msg/B", "int32 c", {"k": "v"})
            schema = theirs.register_schema("a/msg/B", "ros2msg", b"int32 c")
            assert theirs.register_channel(f"/t{channels - 1}", "cdr", schema, {"k": "v"}) == channels
        elif step < 0.07:
            ours.add_attachment("name", "text/plain", b"attached")
            theirs.add_attachment(0, 0, "name", "text/plain", b"attached")
        elif step < 0.09:
            ours.add_metadata("about", {"é": "x"})
            theirs.add_metadata("about", {"é": "x"})
        elif step < 0.11:
            ours.end_chunk()
            theirs.flush()
        else:
            channel, time, data = draw.randint(1, channels), draw.randrange(2**62), bytes(draw.choice([0, 7, 150_000]))
            ours.add_message(channel, time, data)
            theirs.add_message(channel, time, data, time)
    ours.finish()
    theirs.finish()
    assert our_file.getvalue() == their_file.getvalue()


def test_some_messages_of_another_file_go_in_on_channels_of_its_own():
    source, copy = io.BytesIO(), io.BytesIO()
    writer = McapWriter(source, "ros2", "test")
    numbers = [writer.add_channel(topic, "a/msg/B", "", {}) for topic in ("/a", "/b")]
    for time in range(90):
        writer.add_message(numbers[time % 2], time, bytes([time]) * time)
        if time % 40 == 0:
            writer.end_chunk()
    writer.finish()
    source.seek(0)
    (batch,) = (each for each in McapFile(source) if isinstance(each, Batch))
    writer = McapWriter(copy, "ros2", "test")
    *_, b, a = (writer.add_channel(topic, "a/msg/B", "", {}) for topic in ["/unused"] * 300 + ["/b", "/a"])
    writer.add_message(a, 0, b"own")
    writer.add_batch(batch.take(batch.times % 7 > 0), dict(zip(numbers, (a, b), strict=True)))
    writer.finish()
    assert messages_in(copy) == [("/a", 0, b"own"), *(each for each in messages_in(source) if each[1] % 7)]
