"""A simulated cell's cameras as real ones behave: at their own rates, as JPEG, and a little late."""

import queue
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from PIL import Image

from twindeck.comms.messages import Picture
from twindeck.twin.cameras.jpeg import decoded, jpeg_of
from twindeck.twin.world.rendered_cameras import Exposure
from twindeck.twin.world.world import World

DELAY = 0.03
"""Seconds from an exposure to its picture. The picture is stamped with the first."""
_QUALITY = 80
_PATIENCE = 0.1
_ROUNDING = 1e-9


@dataclass
class _LazyPicture:
    """It is rendered when it is first asked for."""

    time: float
    exposure: Exposure

    @cached_property
    def message(self) -> Picture:
        jpeg = jpeg_of(Image.fromarray(self.exposure.picture()), _QUALITY)
        return Picture(self.time, self.exposure.geometry.name, jpeg)

    @cached_property
    def picture(self) -> Image.Image:
        return decoded(self.message.jpeg)


class _NewestPictures(Mapping[str, tuple[float, Image.Image]]):
    def __init__(self, shots: dict[str, _LazyPicture]) -> None:
        self._shots = shots

    def __getitem__(self, camera: str) -> tuple[float, Image.Image]:
        shot = self._shots[camera]
        return shot.time, shot.picture

    def __iter__(self) -> Iterator[str]:
        return iter(self._shots)

    def __len__(self) -> int:
        return len(self._shots)


class SimulatedCameras:
    """After each tick, call one of three: ``advance`` or ``poll`` without a clock, and ``expose`` in real time."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._periods = {each.name: 1 / each.rate for each in world.cell.cameras if each.kind == "simulated"}
        self._due = dict.fromkeys(self._periods, 0.0)
        self._waiting: dict[str, queue.Queue[_LazyPicture]] = {name: queue.Queue(1) for name in self._periods}
        self._on_the_way: deque[_LazyPicture] = deque()
        self._newest = {name: _LazyPicture(world.time - DELAY, world.expose(name)) for name in self._periods}
        self.pictures: Mapping[str, tuple[float, Image.Image]] = _NewestPictures(self._newest)
        """The newest that has arrived of each camera, with when it was taken. Only what is read gets rendered."""

    def advance(self) -> None:
        self._arrivals()

    def poll(self) -> list[Picture]:
        """Those that arrive now."""
        return [each.message for each in self._arrivals()]

    def expose(self) -> None:
        """Only copies the state, for ``stream``. A camera that has fallen behind misses this picture."""
        for shot in self._shots():
            with suppress(queue.Full):
                self._waiting[shot.exposure.geometry.name].put_nowait(shot)

    def stream(self, camera: str) -> Iterator[Picture | None]:
        """For a thread of the camera's own. None while there is no picture."""
        while True:
            try:
                picture = self._waiting[camera].get(timeout=_PATIENCE).message
            except queue.Empty:
                yield None
            else:
                if self._waiting[camera].empty():
                    time.sleep(min(max(picture.time + DELAY - self._world.time, 0.0), DELAY))
                yield picture

    def _arrivals(self) -> list[_LazyPicture]:
        self._on_the_way.extend(self._shots())
        arrived = []
        while self._on_the_way and self._on_the_way[0].time + DELAY <= self._world.time + _ROUNDING:
            shot = self._on_the_way.popleft()
            self._newest[shot.exposure.geometry.name] = shot
            arrived.append(shot)
        return arrived

    def _shots(self) -> Iterator[_LazyPicture]:
        world = self._world
        for name, period in self._periods.items():
            if world.time + _ROUNDING >= self._due[name]:
                self._due[name] = max(self._due[name] + period, world.time + period / 2)
                yield _LazyPicture(world.shown_time, world.expose(name))
