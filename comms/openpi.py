"""Physical Intelligence's openpi protocol: a WebSocket on which the server first sends its metadata, then answers."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from twindeck.comms.address import Address, LinkError
from twindeck.comms.policy_frames import MAX_FRAME_BYTES, NoAnswer, PolicyError, number_type, packed, unpacked


def pack(content: object) -> bytes:
    return packed(content, _array_fields)


def unpack(frame: bytes) -> Any:
    return unpacked(frame, _array_in)


def _array_fields(array: NDArray[Any]) -> object:
    return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}


def _array_in(fields: dict[Any, Any]) -> NDArray[Any] | None:
    if b"__ndarray__" in fields:
        return np.frombuffer(fields[b"data"], number_type(fields[b"dtype"])).reshape(fields[b"shape"])
    if b"__npgeneric__" in fields:
        return np.array(fields[b"data"], number_type(fields[b"dtype"]))
    return None


class OpenpiClient:
    """One connection, which is never made again. Each call blocks for at most ``timeout`` seconds."""

    def __init__(self, address: Address, timeout: float, token: str = "") -> None:
        self._address = address
        self._timeout = timeout
        self._token = token
        self._socket: socket.socket | None = None
        self._connection: ClientConnection | None = None
        self._closed = False

    def open(self) -> Any:
        """Returns the server's metadata."""
        host, port = self._address.host, self._address.port
        with self._deadline():
            # On a socket of our own, no proxy or redirect can lead to another address.
            self._socket = socket.create_connection((host.strip("[]"), port), self._timeout)
            self._connection = connect(
                f"ws://{host}:{port}",
                sock=self._socket,
                compression=None,
                additional_headers={"Authorization": f"Api-Key {self._token}"} if self._token else {},
                open_timeout=self._timeout,
                ping_interval=None,  # the server answers none while it infers
                max_size=MAX_FRAME_BYTES,
                max_queue=1,
                legacy=True,
            )
            return _content(self._connection.recv(self._timeout))

    def infer(self, observation: object) -> Any:
        if self._connection is None:
            raise LinkError("it is not connected")
        with self._deadline():
            self._connection.send(pack(observation))
            return _content(self._connection.recv(self._timeout))

    def close(self) -> None:
        """From any thread, and without waiting. A call in progress fails."""
        self._closed = True
        if self._socket is not None:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def _deadline(self) -> Iterator[None]:
        """The library has no timeout for sending to a server that has stopped reading."""
        timer = threading.Timer(self._timeout, self.close)
        timer.daemon = True
        timer.start()
        try:
            yield
        except (OSError, ValueError, WebSocketException) as error:
            late = self._closed or isinstance(error, TimeoutError)
            self._closed = True
            if late:
                raise NoAnswer(self._timeout) from error
            cause = str(error).replace(self._token, "…") if self._token else error  # one that is no header is quoted
            raise LinkError(f"the connection failed: {cause}") from error
        finally:
            timer.cancel()
            if self._closed:
                self.close()


def _content(frame: str | bytes) -> Any:
    if isinstance(frame, str):  # a traceback, whose last line has the cause
        raise PolicyError(frame.strip().rpartition("\n")[2][:200])
    return unpack(frame)
