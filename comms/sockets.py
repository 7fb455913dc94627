"""Connecting sockets that come back after their peer has lost power.

Such a peer sends neither FIN nor RST, so ZeroMQ keeps the dead connection, for ever if it has nothing to send on it.
"""

import time
from collections.abc import Mapping, Sequence

import zmq
from zmq.utils.monitor import recv_monitor_message

from twindeck.comms.address import Address, LinkError

REBUILD_SECONDS = 3.0


def heartbeats(timeout: float) -> dict[int, int]:
    """The options that end a connection whose peer does not answer for that many seconds.

    Never for a socket whose receive queue can fill: libzmq 4.3 then aborts the process (zeromq/libzmq issue 3937).
    """
    return {zmq.HEARTBEAT_IVL: 250, zmq.HEARTBEAT_TIMEOUT: round(timeout * 1000)}


def new_socket(kind: int, options: Mapping[int, int]) -> zmq.SyncSocket:
    socket: zmq.SyncSocket = zmq.Context.instance().socket(kind)
    socket.set(zmq.LINGER, 0)
    for option, value in options.items():
        socket.set(option, value)
    return socket


def connect(socket: zmq.SyncSocket, address: Address) -> None:
    """The socket is closed if the address is one that ZeroMQ cannot use."""
    socket.set(zmq.IPV6, address.is_ipv6)
    try:
        socket.connect(address.endpoint)
    except zmq.ZMQError as error:
        socket.close()
        raise LinkError(f"cannot connect to {address}: {error.strerror}") from error


class Subscriber:
    """A SUB socket that is rebuilt after a silence. That also cures an oversized frame, which ends one for good."""

    def __init__(self, address: Address, topics: Sequence[bytes], options: Mapping[int, int]) -> None:
        self._address = address
        self._topics = topics
        self._options = options
        self._open()

    def limit_queue(self, messages: int) -> None:
        """From now on, also on the connection that is open."""
        self._options = {**self._options, zmq.RCVHWM: messages}
        self._socket.set(zmq.RCVHWM, messages)

    def receive(self, milliseconds: int, most: int) -> list[list[bytes]]:
        """The frames of up to ``most`` messages, after waiting that long for the first."""
        messages: list[list[bytes]] = []
        self._socket.poll(milliseconds)
        while len(messages) < most:
            try:
                messages.append(self._socket.recv_multipart(zmq.DONTWAIT))
            except zmq.Again:
                break
        if self._alive(messages):
            self._heard = time.monotonic()
        elif time.monotonic() - self._heard > REBUILD_SECONDS:
            self.rebuild()
        return messages

    def rebuild(self) -> None:
        self.close()
        self._open()

    def close(self) -> None:
        self._socket.close()

    def _open(self) -> None:
        self._socket = self._new_socket()
        for topic in self._topics:
            self._socket.subscribe(topic)
        self._heard = time.monotonic()
        connect(self._socket, self._address)

    def _new_socket(self) -> zmq.SyncSocket:
        return new_socket(zmq.SUB, self._options)

    def _alive(self, messages: list[list[bytes]]) -> bool:
        return bool(messages)


class EventSubscriber(Subscriber):
    """For a publisher that may be silent for hours, and whose next message a needless rebuild could lose.

    It is alive while it answers heartbeats. For their sake ZeroMQ's queue has no limit, so the reader must set one.
    """

    def close(self) -> None:
        self._socket.disable_monitor()
        self._events.close(0)
        super().close()

    def _new_socket(self) -> zmq.SyncSocket:
        socket = new_socket(zmq.SUB, {**self._options, **heartbeats(REBUILD_SECONDS), zmq.RCVHWM: 0})
        self._events: zmq.SyncSocket = socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED)
        self._connected = False
        return socket

    def _alive(self, messages: list[list[bytes]]) -> bool:
        while self._events.poll(0):
            self._connected = recv_monitor_message(self._events)["event"] == zmq.EVENT_HANDSHAKE_SUCCEEDED
        return self._connected or bool(messages)
