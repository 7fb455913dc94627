import contextlib
import hashlib
import json
import math
import stat
import threading
import time

import msgspec
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from twindeck.comms import wire
from twindeck.comms.address import Address, LinkError
from twindeck.comms.channel import Channel
from twindeck.comms.clock import RobotClock
from twindeck.comms.commander import Commander
from twindeck.comms.keys import Credentials, Identity, KeyRing
from twindeck.comms.messages import Asset, Description, Sample
from twindeck.comms.plain import PlainStream
from twindeck.comms.requests import Jog, Ping, Request, Stop, Subscribe
from twindeck.comms.server import RobotServer
from twindeck.comms.subscription import Subscription

MODEL = bytes(range(256)) * 2048
MODEL_HASH = hashlib.sha256(MODEL).hexdigest()


class Robot:
    """The robot's end of the link, answering everything and streaming about a thousand samples a second."""

    def __init__(self, address, keys, session="one", burst=1):
        description = Description(session, "arm", ("a",), model=MODEL_HASH)
        self.link = RobotServer(address, keys, description, {MODEL_HASH: MODEL})
        self.requests, self.sent, self.burst, self.mute, self.done = [], 0, burst, False, False
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()

    def serve(self):
        while not self.done:
            for incoming in self.link.receive(0.001):
                self.requests.append(incoming.request.body)
                if not self.mute:
                    self.link.reply(incoming)
            for _ in range(self.burst):
                self.sent += 1
                self.link.publish(Sample(self.sent / 1000, [float(self.sent)] * (1 if self.burst == 1 else 200)))
        self.link.close()

    def close(self):
        self.done = True
        self.thread.join()


@pytest.fixture
def keys(tmp_path):
    return KeyRing(tmp_path / "robot")


@pytest.fixture
def address():
    return Address.unused()


@pytest.fixture
def kept():
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


def gather(stream, until, enough):
    received = []
    until(lambda: received.extend(stream.receive(0.02)) or enough(received))
    return received


def test_either_end_may_start_first_or_restart(keys, address, kept, until):
    console = kept(Subscription(address, keys.credentials(address)))
    assert console.receive(0.1) == []
    robot = kept(Robot(address, keys))
    asset, description, *samples = gather(console, until, lambda received: len(received) > 200)
    assert (asset, description.session) == (Asset(MODEL_HASH, MODEL), "one")
    assert [sample.position[0] - samples[0].position[0] for sample in samples] == list(range(len(samples)))
    robot.close()
    console.receive(0.1)
    kept(Robot(address, keys, session="two"))
    again = gather(console, until, lambda received: len(received) > 10)
    assert [type(message) for message in again[:2]] == [Description, Sample]
    assert (again[0].session, console.lost) == ("two", 0)


def test_an_unknown_key_gets_no_data_and_no_control(keys, address, kept, until):
    robot, stranger = kept(Robot(address, keys)), Credentials(keys.identity.public, Identity.generate())
    commander, stream = kept(Commander(address, stranger)), kept(Subscription(address, stranger))
    commander.send(Stop())
    with pytest.raises(LinkError, match="does not accept this computer's key"):
        commander.ask(Ping(), 1.5)
    assert (stream.receive(0.2), robot.requests) == ([], [])
    assert robot.link.dropped["unknown key"] > 0


def test_pairing_takes_two_steps_and_revoking_cuts_a_live_stream(keys, address, kept, until, tmp_path):
    robot, laptop = kept(Robot(address, keys)), KeyRing(tmp_path / "laptop")
    with pytest.raises(LinkError, match="paired"):
        kept(Commander(address, laptop.credentials(address))).ask(Ping(), 1.0)
    keys.invite("night-desk", "viewer", tmp_path / "invitation")
    laptop.join(tmp_path / "invitation", address)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*") if path.is_file()} == {0o600}
    assert kept(Commander(address, laptop.credentials(address))).ask(Ping()).role == "viewer"
    stream = kept(Subscription(address, laptop.credentials(address)))
    gather(stream, until, lambda received: len(received) > 10)
    keys.revoke("night-desk")
    until(lambda: not robot.link.watched)
    until(lambda: not stream.receive(0.2))
    until(lambda: not stream.receive(0.05) and robot.link.dropped.get("revoked key"))


def test_bad_messages_are_dropped_and_counted_and_stop_still_gets_through(keys, address, kept, until):
    robot = kept(Robot(address, keys))
    console, pest = (
        kept(Commander(address, keys.credentials(address))),
        kept(Channel(address, keys.credentials(address))),
    )
    until(lambda: pest.send(Ping()))
    jog = wire.encode(1000, Request("pest", Jog()))
    for frames in (
        [b"junk"],
        [b"\x91" * 5000],
        [b"a", b"b"],
        [wire.encode(1, Request("p", Jog(velocity=(math.nan,))))],
        [jog],
        [jog],
    ):
        pest.socket.send_multipart(frames)
    for number in range(2000):
        pest.socket.send(wire.encode(2000 + number, Request("pest", Ping())))
    pest.socket.send(wire.encode(9000, Request("pest", Stop())))
    until(lambda: Stop() in robot.requests)
    pest.socket.send(bytes(wire.MAX_REQUEST_BYTES + 1))
    assert console.ask(Stop()).refusal == ""
    assert (robot.link.dropped["malformed"], robot.link.dropped["replayed"], robot.requests.count(Jog())) == (4, 1, 1)
    assert robot.link.dropped["flood"] > 0


def test_a_console_that_reads_nothing_never_stalls_the_robot(keys, address, kept, until):
    robot, slow = kept(Robot(address, keys, burst=200)), kept(Channel(address, keys.credentials(address)))
    until(lambda: slow.send(Subscribe(), "one"))
    until(lambda: robot.link.dropped.get("slow console"))
    assert kept(Commander(address, keys.credentials(address))).ask(Stop()).refusal == ""


def test_an_unanswered_request_is_unconfirmed_and_wedges_nothing(keys, address, kept):
    robot, console = kept(Robot(address, keys)), kept(Commander(address, keys.credentials(address)))
    console.ask(Ping())
    robot.mute = True
    with pytest.raises(LinkError, match="unconfirmed"):
        console.ask(Jog(), 0.2)
    robot.mute = False
    assert console.ask(Jog()).refusal == ""


def test_only_stop_outlives_an_outage(keys, address, kept):
    console = kept(Commander(address, keys.credentials(address)))
    jogs, stop = [console.send(Jog()) for _ in range(50)], console.send(Stop())
    robot = kept(Robot(address, keys))
    assert console.wait(stop, 10) is not None
    console.ask(Ping())
    assert Jog() not in robot.requests and not any(jog.reply for jog in jogs)


def test_another_protocol_version_is_named(keys, address, kept, until):
    kept(Robot(address, keys))
    channel = kept(Channel(address, keys.credentials(address)))
    until(lambda: channel.send(Ping()))
    channel.socket.send(msgspec.msgpack.encode([99, 5, {}]))
    until(lambda: channel.receive(0.05) is None or channel.malformed)
    with pytest.raises(wire.OtherVersion, match="version 99"):
        wire.decode(msgspec.msgpack.encode([99, 5, {}]), wire.ANSWERS)


@given(st.binary(max_size=40), st.integers(0, 90))
def test_any_bytes_decode_or_are_malformed(noise, at):
    good = wire.encode(1, Request("sender", Jog(velocity=(0.1,) * 6)))
    with contextlib.suppress(wire.Malformed):
        assert isinstance(wire.decode(good[:at] + noise + good[at + len(noise) :], wire.REQUESTS)[1], Request)


@given(st.floats(-600, 600), st.lists(st.tuples(st.floats(0, 0.2), st.floats(0, 0.2)), min_size=1, max_size=20))
def test_clocks_minutes_apart_are_estimated_and_never_overestimated(offset, delays):
    clock, now = RobotClock(), 1000.0
    for there, back in delays:
        clock.observe(now, now + there + back, now + there + offset, offset - back)
        now += there + back
    assert now + offset - 0.2001 <= clock.at_least(now) <= now + offset + 1e-9
    assert clock.wall_offset == pytest.approx(offset, abs=0.1001)


def test_the_plain_stream_takes_json_and_msgpack_in_any_joint_order(address, kept, until):
    publisher = zmq.Context.instance().socket(zmq.XPUB)
    publisher.bind(address.endpoint)
    stream = kept(PlainStream(Address.parse(f"plain+{address}")))
    publisher.recv()
    for payload in (
        json.dumps({"time": time.time(), "name": ["a", "b"], "position": [1, 2], "effort": [math.nan, None]}).encode(),
        b"{broken",
        msgspec.msgpack.encode({"time": 2, "name": ["a"], "position": [1.0, 2.0]}),
        msgspec.msgpack.encode(
            {"time": 2, "name": ["b", "a"], "position": [4.0, 3.0], "velocity": [], "command": [6, 5]}
        ),
    ):
        publisher.send_multipart([b"joint_states", payload])
    description, first, second = gather(stream, until, lambda received: len(received) == 3)
    publisher.close(0)
    assert (description.joints, description.watch_only, stream.malformed) == (("a", "b"), True, 2)
    assert first.position == [1, 2] and all(map(math.isnan, first.effort))
    assert second == Sample(2, [3, 4], command=[5, 6])


def test_a_plain_streams_arm_and_gripper_are_merged_by_name_while_fresh():
    stream = PlainStream(Address.unused())
    sent = [(0.0, "ab", [1, 2]), (0.05, "g", [7]), (0.1, "ba", [4, 3]), (0.7, "ab", [5, 6])]
    frames = [
        json.dumps({"time": time, "name": list(names), "position": values}).encode() for time, names, values in sent
    ]
    received = [message for frame in frames for message in stream._read([frame])]
    stream.close()
    assert [each.joints for each in received if isinstance(each, Description)] == [("a", "b"), ("a", "b", "g")]
    np.testing.assert_equal(
        [each.position for each in received if isinstance(each, Sample)], [[1, 2], [3, 4, 7], [5, 6, np.nan]]
    )
