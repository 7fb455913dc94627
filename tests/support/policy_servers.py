"""Servers that behave as NVIDIA's and Physical Intelligence's do, and share no code with the clients under test.

They follow Isaac-GR00T's ``gr00t/policy/server_client.py`` (273b51f) and openpi's ``websocket_policy_server.py``, and
encode with the msgpack library as those do. ``infer`` takes a flat observation, and gives a chunk as (time, size).
"""

import asyncio
import threading
import time
import traceback

import msgpack
import numpy as np
import zmq
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from twindeck.comms.address import Address


class MockServer:
    def __init__(self, infer, states=("state",), token=None, port=None):
        self.infer, self.states, self.token = infer, states, token
        self.port = port or Address.unused().port
        self.address = f"{self.scheme}://127.0.0.1:{self.port}"
        self.metadata, self.requests = {}, []
        self._ready, self._done = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()
        assert self._ready.wait(10)

    def close(self):
        self._done.set()
        self._thread.join()


class GrootServer(MockServer):
    scheme = "tcp"

    def _serve(self):
        with zmq.Context() as context, context.socket(zmq.REP) as socket:
            socket.linger = 0
            socket.bind(self.address)
            self._ready.set()
            while not self._done.is_set():
                if socket.poll(20):
                    try:
                        reply = self._answer(msgpack.unpackb(socket.recv(), object_hook=self._decoded))
                    except Exception as error:
                        reply = {"error": str(error)}
                    socket.send(msgpack.packb(reply, default=self._encoded))

    def _answer(self, request):
        if self.token is not None and request.get("api_token") != self.token:
            return {"error": "Unauthorized: Invalid API token"}
        if request["endpoint"] == "get_modality_config":
            unsaid = {"sin_cos_embedding_keys": None, "action_configs": None, "delta_indices": [0], **self.metadata}
            keys = {"state": list(self.states), "action": ["arm"]}
            return {
                kind: {"__ModalityConfig__": True, "as_json": {"modality_keys": names, **unsaid}}
                for kind, names in keys.items()
            }
        return {"reset": lambda options: {}, "get_action": self._action}[request["endpoint"]](**request["data"])

    def _action(self, observation, options):
        self.requests.append(observation)
        states = observation["state"]
        assert all(each.dtype == np.float32 and each.shape[:-1] == (1, 1) for each in states.values())
        return {"arm": self.infer({name: each[0, 0] for name, each in states.items()})[None]}, {}

    @staticmethod
    def _encoded(array):
        return {b"nd": True, b"type": array.dtype.str, b"kind": b"", b"shape": array.shape, b"data": array.tobytes()}

    @staticmethod
    def _decoded(fields):
        return np.ndarray(fields[b"shape"], fields[b"type"], fields[b"data"]) if b"nd" in fields else fields


class OpenpiServer(MockServer):
    """It infers on its event loop. A token is checked as a proxy in front of it would."""

    scheme = "ws"

    def _serve(self):
        async def run():
            options = {"compression": None, "max_size": None, "process_request": self._admit, "close_timeout": 0.1}
            async with serve(self._talk, "127.0.0.1", self.port, **options):
                self._ready.set()
                await asyncio.to_thread(self._done.wait)

        asyncio.run(run())

    def _admit(self, connection, request):
        if self.token is not None and request.headers.get("Authorization") != f"Api-Key {self.token}":
            return connection.respond(401, "")
        return None

    async def _talk(self, socket):
        try:
            await socket.send(msgpack.packb(self.metadata, default=self._encoded))
            while True:
                self.requests.append(msgpack.unpackb(await socket.recv(), object_hook=self._decoded))
                began = time.monotonic()
                reply = {"actions": self.infer(self.requests[-1])}
                reply["server_timing"] = {"infer_ms": 1000 * (time.monotonic() - began)}
                await socket.send(msgpack.packb(reply, default=self._encoded))
        except ConnectionClosed:
            pass
        except Exception:
            await socket.send(traceback.format_exc())
            await socket.close(1011)

    @staticmethod
    def _encoded(value):
        if isinstance(value, np.generic):
            return {b"__npgeneric__": True, b"data": value.item(), b"dtype": value.dtype.str}
        return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}

    @staticmethod
    def _decoded(fields):
        return np.ndarray(fields[b"shape"], fields[b"dtype"], fields[b"data"]) if b"__ndarray__" in fields else fields
