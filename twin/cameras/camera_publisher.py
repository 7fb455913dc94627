"""Takes each camera's pictures on a thread of its own, and streams them on the port after the robot's."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from importlib.util import find_spec

from PIL import Image

from twindeck.comms.address import Address, LinkError
from twindeck.comms.messages import Description, Picture
from twindeck.comms.requests import Query
from twindeck.comms.server import RobotServer
from twindeck.twin.cameras import sources
from twindeck.twin.cameras.jpeg import decoded, jpeg_of
from twindeck.twin.cameras.simulated_camera import SimulatedCameras
from twindeck.twin.errors import WrongValue
from twindeck.twin.spec.cell import Camera
from twindeck.twin.storage import key_ring

_QUEUED = 4
_RETRY_SECONDS = 1.0


class CameraPublisher:
    """It shares no socket, context or thread with the robot's link, so a picture never delays a Stop.

    A camera that fails with ``OSError`` is tried again. Any other error ends its thread, for ``threading.excepthook``.
    """

    def __init__(
        self,
        cameras: Sequence[Camera],
        address: Address,
        description: Description,
        clock: Callable[[], float],
        simulated: SimulatedCameras | None,
    ) -> None:
        self.pictures: dict[str, tuple[float, Image.Image]] = dict(simulated.pictures if simulated else {})
        _check(cameras, simulated=simulated is not None)
        self._clock = clock
        self._simulated = simulated
        self._closing = threading.Event()
        self._ready: deque[Picture] = deque(maxlen=_QUEUED * len(cameras))
        bare = Description(description.session, description.name, description.joints)
        self._link = RobotServer(address.beside(1), key_ring(), bare, {}, backlog=_QUEUED * len(cameras))
        self._threads = [
            threading.Thread(target=self._take, args=(each,), name=f"camera {each.name}", daemon=True)
            for each in cameras
        ]
        self._threads.append(threading.Thread(target=self._send, name="pictures", daemon=True))
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join(3.0)

    def _take(self, camera: Camera) -> None:
        if camera.kind == "simulated" and self._simulated is not None:
            self._pass_on(self._simulated.stream(camera.name))
            return
        source = {"usb": sources.from_usb, "lerobot": sources.from_lerobot, "plain": sources.from_plain}[camera.kind]
        due = -math.inf
        while not self._closing.is_set():
            with suppress(OSError):  # its pictures grow old on the console until it is back
                for frame in source(camera):
                    if self._closing.is_set():
                        return
                    now = time.monotonic()
                    if frame is not None and now >= due:
                        due = max(due + 1 / camera.rate, now - 1 / camera.rate)
                        taken = self._clock() - frame.age
                        picture = frame.picture
                        picture.thumbnail(camera.size)
                        self.pictures[camera.name] = taken, picture
                        self._ready.append(Picture(taken, camera.name, jpeg_of(picture)))
            self._closing.wait(_RETRY_SECONDS)

    def _pass_on(self, pictures: Iterator[Picture | None]) -> None:
        for picture in pictures:
            if self._closing.is_set():
                return
            if picture is not None:
                self.pictures[picture.camera] = picture.time, decoded(picture.jpeg)
                self._ready.append(picture)

    def _send(self) -> None:
        with closing(self._link) as link:
            while not self._closing.is_set():
                for incoming in link.receive(0.01):
                    link.reply(
                        incoming,
                        refusal="" if isinstance(incoming.request.body, Query) else "this port has only pictures",
                    )
                while self._ready:
                    link.publish(self._ready.popleft())


def _check(cameras: Sequence[Camera], simulated: bool) -> None:
    for index, camera in enumerate(cameras):
        if camera.kind == "simulated" and not simulated:
            raise WrongValue("only the simulated cell has a simulated camera", "cameras")
        if any(camera.name == other.name for other in cameras[:index]):
            raise WrongValue(f"two cameras are named {camera.name!r}", f"cameras.{index}.name")
        if camera.kind == "usb" and find_spec("av") is None:
            raise WrongValue("a USB camera needs the av package: pip install av", f"cameras.{index}.kind")
        if camera.kind in ("lerobot", "plain"):
            try:
                Address.parse(camera.source)
            except LinkError as error:
                raise WrongValue(str(error), f"cameras.{index}.source") from error
