"""A TCP relay on loopback that can delay, stall and cut the link."""

import asyncio
import threading
import time
from contextlib import suppress

from twindeck.comms.address import LOOPBACK, Address


class Relay:
    """``delay`` is seconds each way. While ``stalled``, bytes wait. While ``cut``, there are no connections."""

    def __init__(self, robot: Address, delay: float = 0.0) -> None:
        self.delay = delay
        self.stalled = False
        self.cut = False
        self.address = Address.unused()
        self._robot = robot
        self._closing = False
        listening = threading.Event()
        self._writers: set[asyncio.StreamWriter] = set()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(listening)), name="relay", daemon=True)
        self._thread.start()
        listening.wait()

    def close(self) -> None:
        self._closing = True
        self._thread.join()

    async def _serve(self, listening: threading.Event) -> None:
        async with await asyncio.start_server(self._connect, LOOPBACK, self.address.port):
            listening.set()
            while self._writers or not self._closing:
                await asyncio.sleep(0.005)
                if self.cut or self._closing:
                    for writer in list(self._writers):
                        writer.transport.abort()

    async def _connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.CancelledError):
            if not (self.cut or self._closing):
                far_reader, far_writer = await asyncio.open_connection(self._robot.host, self._robot.port)
                self._writers |= {writer, far_writer}
                await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))
                self._writers -= {writer, far_writer}
        writer.close()

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        waiting: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def deliver() -> None:
            while True:
                due, data = await waiting.get()
                if not data:
                    break
                await asyncio.sleep(due - time.monotonic())
                while self.stalled and not self._closing:
                    await asyncio.sleep(0.005)
                if not writer.is_closing():
                    writer.write(data)
            writer.close()

        delivery = asyncio.create_task(deliver())
        with suppress(OSError):
            while data := await reader.read(65536):
                waiting.put_nowait((time.monotonic() + self.delay, data))
        waiting.put_nowait((0.0, b""))
        await delivery
