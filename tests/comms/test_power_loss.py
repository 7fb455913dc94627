"""A peer that loses power closes nothing: its connections stay open at our end, and carry no more bytes."""

import json
import select
import socket
import threading
import time
from contextlib import ExitStack, closing, suppress

import pytest
import zmq

from twindeck.comms import plain, wire
from twindeck.comms.address import LOOPBACK, Address
from twindeck.comms.channel import Channel
from twindeck.comms.keys import KeyRing
from twindeck.comms.messages import Description, EpisodeStarted, Sample
from twindeck.comms.plain import PlainStream, PlainTargets, newest_frames
from twindeck.comms.requests import Ping
from twindeck.comms.server import RobotServer

START = [b"episode", b'{"event": "start"}']
STATES = [b"joint_states", b'{"time": 1, "name": ["a"], "position": [0]}']


class SilentRelay:
    """While it is not ``powered`` it swallows all bytes. A connection that it had then stays so for good."""

    def __init__(self, peer):
        self.address, self.powered, self.connections = Address.unused(), True, 0
        self._peer, self._done, self._routes = peer, False, {}
        self._listener = socket.create_server((LOOPBACK, self.address.port))
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def lose_power(self):
        self.powered = False
        while any(self._routes.copy().values()):
            time.sleep(0.001)

    def close(self):
        self._done = True
        self._thread.join()
        for each in (self._listener, *self._routes):
            each.close()

    def _carry(self):
        while not self._done:
            if not self.powered:
                self._routes = dict.fromkeys(self._routes)
            for ready in select.select([self._listener, *self._routes], [], [], 0.005)[0]:
                if ready is self._listener:
                    near, far = ready.accept()[0], socket.create_connection((LOOPBACK, self._peer.port))
                    self._routes |= {near: far, far: near} if self.powered else {near: None, far: None}
                    self.connections += 1
                else:
                    self._forward(ready)

    def _forward(self, source):
        data, other = b"", self._routes[source]
        with suppress(OSError):
            data = source.recv(1 << 20)
        with suppress(OSError):
            if other and data:
                other.sendall(data)
            elif other:
                other.shutdown(socket.SHUT_WR)
        if not data:
            del self._routes[source]
            source.close()


@pytest.fixture
def kept():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def behind_relay(kept):
    def bind(kind):
        peer, address = kept(zmq.Context.instance().socket(kind)), Address.unused()
        peer.linger = 0
        peer.bind(address.endpoint)
        return peer, kept(SilentRelay(address))

    return bind


def outside(behind_relay, kept):
    publisher, relay = behind_relay(zmq.PUB)
    stream = kept(PlainStream(relay.address, alone=True))
    return relay, lambda: publisher.send_multipart(START) or stream.receive(0)


def joint_states(behind_relay, kept):
    publisher, relay = behind_relay(zmq.PUB)
    stream = kept(PlainStream(relay.address))
    return relay, lambda: publisher.send_multipart(STATES) or Sample in map(type, stream.receive(0))


def camera(behind_relay, kept):
    publisher, relay = behind_relay(zmq.PUB)
    frames = kept(newest_frames(relay.address))
    return relay, lambda: publisher.send(b"picture") or next(frames)


def targets(behind_relay, kept):
    simulator, relay = behind_relay(zmq.SUB)
    simulator.subscribe(b"")
    sender = kept(PlainTargets(relay.address))

    def exchange():
        sender.unbroken()
        sender.send(0.0, ["a"], [float(relay.powered)])
        arrived = []
        while simulator.poll(0):
            arrived += json.loads(simulator.recv_multipart()[1])["position"]
        assert all(arrived), "a target from the outage was delivered"
        return arrived

    return relay, exchange


@pytest.mark.parametrize("link", [outside, joint_states, camera, targets])
def test_a_plain_link_comes_back(link, behind_relay, kept, until, monkeypatch):
    with suppress(ImportError, AttributeError):
        monkeypatch.setattr("twindeck.comms.sockets.REBUILD_SECONDS", 0.6)
    relay, exchange = link(behind_relay, kept)
    until(exchange)
    relay.lose_power()
    until(lambda: [exchange()] and relay.connections > 1, 8)  # this attempt meets silence too
    until(lambda: not exchange())
    relay.powered = True
    assert until(exchange, 8)


def test_a_consoles_channel_comes_back(kept, until, tmp_path, monkeypatch):
    monkeypatch.setattr("twindeck.comms.channel.REBUILD_SECONDS", 0.6)
    keys, address = KeyRing(tmp_path), Address.unused()
    robot = kept(RobotServer(address, keys, Description("one", "arm", ("a",)), {}))
    relay = kept(SilentRelay(address))
    channel = kept(Channel(relay.address, keys.credentials(address)))

    def exchange():
        channel.receive()
        channel.send(Ping(), stamp=float(relay.powered))
        stamps = [incoming.request.stamp for incoming in robot.receive(0.01)]
        assert all(stamps), "a request from the outage was delivered"
        return stamps

    until(exchange)
    relay.lose_power()
    until(lambda: [exchange()] and relay.connections > 1, 8)
    relay.powered = True
    assert until(exchange, 8)


def test_a_quiet_outside_stream_keeps_its_connection_and_so_misses_nothing(behind_relay, kept, until, monkeypatch):
    monkeypatch.setattr("twindeck.comms.sockets.REBUILD_SECONDS", 0.6)
    publisher, relay = behind_relay(zmq.XPUB)
    stream = kept(PlainStream(relay.address, alone=True))
    publisher.recv()
    assert not any(stream.receive(0.1) for _ in range(15)) and relay.connections == 1
    publisher.send_multipart(START)
    assert [type(each) for each in until(lambda: stream.receive(0))] == [EpisodeStarted]


def test_an_outside_stream_outlives_an_oversized_frame(behind_relay, kept, until, monkeypatch):
    with suppress(ImportError, AttributeError):
        monkeypatch.setattr("twindeck.comms.sockets.REBUILD_SECONDS", 0.3)
    publisher, relay = behind_relay(zmq.XPUB)
    stream = kept(PlainStream(relay.address, alone=True))
    publisher.recv()
    publisher.send_multipart([b"part", bytes(wire.MAX_MESSAGE_BYTES + 1)])
    assert until(lambda: publisher.send_multipart(START) or stream.receive(0), 8)


def test_the_backlog_of_an_outside_stream_is_bounded_and_its_loss_counted(behind_relay, kept, until, monkeypatch):
    monkeypatch.setattr(plain, "_READS_PER_CALL", 1)
    monkeypatch.setattr(plain, "_MOST_QUEUED", 10)
    publisher, relay = behind_relay(zmq.XPUB)
    stream, received = kept(PlainStream(relay.address, alone=True)), []
    publisher.recv()
    for _ in range(500):
        publisher.send_multipart(START)
    until(lambda: received.extend(stream.receive(0.1)) or stream.lost)
    assert 10 < len(received) < 500 and not stream.receive(0.1) and "faster than" in str(stream.problem)
