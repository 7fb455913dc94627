"""NVIDIA Isaac GR00T's policy protocol: one msgpack frame each way, with arrays as msgpack-numpy writes them."""

import hmac
import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import numpy as np
import zmq

from twindeck.comms.address import Address, LinkError
from twindeck.comms.sockets import connect, new_socket

MAX_FRAME_BYTES = 64 * 1024 * 1024
CONFIG = "__ModalityConfig__"
_DEEPEST = 16


class PolicyError(Exception):
    """The server said so, or what it sent is not this protocol."""


def pack(content: object) -> bytes:
    return msgspec.msgpack.encode(content, enc_hook=_array_fields)


def unpack(frame: bytes) -> Any:
    try:
        return _with_arrays(msgspec.msgpack.decode(frame), _DEEPEST)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise PolicyError(f"a message cannot be read: {error}") from error


def _array_fields(array: object) -> object:
    if not isinstance(array, np.ndarray):
        raise NotImplementedError(f"{type(array).__name__} cannot be sent")
    return {b"nd": True, b"type": array.dtype.str, b"kind": b"", b"shape": array.shape, b"data": array.tobytes()}


def _with_arrays(content: Any, depth: int) -> Any:
    """Numbers only. msgpack-numpy itself would unpickle an array of objects."""
    if not depth:
        raise ValueError("it is nested too deeply")
    if isinstance(content, list):
        return [_with_arrays(each, depth - 1) for each in content]
    if not isinstance(content, dict):
        return content
    if "__ndarray_class__" in content:
        raise ValueError("it has GR00T's older array encoding, so update the server")
    if b"nd" not in content:
        return {key: _with_arrays(value, depth - 1) for key, value in content.items()}
    if not re.fullmatch(r"[<>|=]?[biuf]\d", content[b"type"]):
        raise ValueError("an array is not of numbers")
    return np.frombuffer(content[b"data"], content[b"type"]).reshape(content.get(b"shape", ()))


class PolicyClient:
    """Never blocks. A new call gives up the one before, whose answer can then never be taken for its own."""

    def __init__(self, address: Address, token: str = "") -> None:
        self._address = address
        self._token = token
        self._socket: zmq.SyncSocket | None = None
        self.waiting = False

    def call(self, endpoint: str, **data: object) -> None:
        if self.waiting or self._socket is None:
            self.close()
            socket = new_socket(zmq.REQ, {zmq.MAXMSGSIZE: MAX_FRAME_BYTES})
            connect(socket, self._address)
            self._socket = socket
        request = {"endpoint": endpoint, "data": data}
        if self._token:
            request["api_token"] = self._token
        self._socket.send(pack(request), zmq.DONTWAIT)
        self.waiting = True

    def answer(self) -> tuple[Any] | None:
        if self._socket is None or not self.waiting or not self._socket.poll(0):
            return None
        content = unpack(self._socket.recv_multipart()[0])
        self.waiting = False
        if isinstance(content, dict) and "error" in content:
            raise PolicyError(str(content["error"])[:200])
        return (content,)

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close(0)
        self._socket = None
        self.waiting = False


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
