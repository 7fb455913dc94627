"""NVIDIA Isaac GR00T's policy protocol: one msgpack frame each way, with arrays as msgpack-numpy writes them."""

import hmac
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import zmq
from numpy.typing import NDArray

from twindeck.comms.address import Address, LinkError
from twindeck.comms.policy_frames import MAX_FRAME_BYTES, NoAnswer, PolicyError, number_type, packed, unpacked
from twindeck.comms.sockets import connect, new_socket

CONFIG = "__ModalityConfig__"
_POLL_MILLISECONDS = 20


def pack(content: object) -> bytes:
    return packed(content, _array_fields)


def unpack(frame: bytes) -> Any:
    return unpacked(frame, _array_in)


def _array_fields(array: NDArray[Any]) -> object:
    return {b"nd": True, b"type": array.dtype.str, b"kind": b"", b"shape": array.shape, b"data": array.tobytes()}


def _array_in(fields: dict[Any, Any]) -> NDArray[Any] | None:
    if "__ndarray_class__" in fields:
        raise ValueError("it has GR00T's older array encoding, so update the server")
    if b"nd" not in fields:
        return None
    return np.frombuffer(fields[b"data"], number_type(fields[b"type"])).reshape(fields.get(b"shape", ()))


class GrootClient:
    """One connection, which is never made again. Each call blocks for at most ``timeout`` seconds."""

    def __init__(self, address: Address, timeout: float, token: str = "") -> None:
        self._address = address
        self._timeout = timeout
        self._credentials = {"api_token": token} if token else {}
        self._sockets: tuple[zmq.SyncSocket, zmq.SyncSocket] | None = None
        self._in_use = threading.Lock()
        self._closed = False

    def call(self, endpoint: str, **data: object) -> Any:
        request = pack({"endpoint": endpoint, "data": data, **self._credentials})
        try:
            with self._in_use:
                content = unpack(self._exchange(request))
        finally:
            if self._closed:
                self.close()
        if isinstance(content, dict) and "error" in content:
            raise PolicyError(str(content["error"])[:200])
        return content

    def close(self) -> None:
        """From any thread, and without waiting. A call in progress fails, and closes the sockets itself."""
        self._closed = True
        if self._in_use.acquire(blocking=False):
            if self._sockets is not None:
                self._sockets[0].disable_monitor()
                for socket in self._sockets:
                    socket.close(0)
            self._sockets = None
            self._in_use.release()

    def _exchange(self, request: bytes) -> bytes:
        """ZeroMQ would connect again unnoticed, perhaps to another policy, so a lost connection is an error."""
        if self._closed:
            raise LinkError("it is not connected")
        socket, losses = self._sockets = self._sockets or self._connected()
        deadline = time.monotonic() + self._timeout
        socket.send(request, zmq.DONTWAIT)
        while not self._closed and time.monotonic() < deadline:
            answered = socket.poll(_POLL_MILLISECONDS)
            if losses.poll(0):
                self._closed = True
                raise LinkError("the connection was lost")
            if answered:
                return socket.recv_multipart()[0]
        self._closed = True
        raise NoAnswer(self._timeout)

    def _connected(self) -> tuple[zmq.SyncSocket, zmq.SyncSocket]:
        socket = new_socket(zmq.REQ, {zmq.MAXMSGSIZE: MAX_FRAME_BYTES})
        # Named, since the default name has a file number that a socket which is still closing may hold.
        losses = socket.get_monitor_socket(zmq.EVENT_DISCONNECTED, f"inproc://{uuid.uuid4()}")
        try:
            connect(socket, self._address)
        except LinkError:
            losses.close(0)
            raise
        return socket, losses


def answer_calls(
    address: Address, endpoints: Mapping[str, Callable[..., object]], done: Callable[[], bool], token: str = ""
) -> None:
    """A server. It has no ``kill`` endpoint."""
    with zmq.Context() as context, context.socket(zmq.REP) as socket:
        socket.set(zmq.LINGER, 0)
        socket.set(zmq.MAXMSGSIZE, MAX_FRAME_BYTES)
        try:
            socket.bind(address.endpoint)
        except zmq.ZMQError as error:
            raise LinkError(f"cannot listen on {address}: {error.strerror}") from error
        while not done():
            if socket.poll(100):
                try:
                    request = unpack(socket.recv_multipart()[0])
                    if token and not hmac.compare_digest(str(request.get("api_token")).encode(), token.encode()):
                        raise PolicyError("the API token is wrong")
                    if (name := request.get("endpoint", "get_action")) not in endpoints:
                        raise PolicyError(f"there is no endpoint {name!r}")
                    reply = pack(endpoints[name](**request.get("data") or {}))
                except Exception as error:  # whatever the policy raises, the caller must be told
                    reply = pack({"error": f"{type(error).__name__}: {error}"})
                socket.send(reply)
