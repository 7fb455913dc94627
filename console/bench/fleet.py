"""What one console spends on 32 cells. Their monitors share one twin, in another process, and are otherwise real."""

import itertools
import multiprocessing
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing

from msgspec.structs import replace

from twindeck.comms.address import Address
from twindeck.comms.listener import Listener
from twindeck.comms.messages import Asset, MonitorAddress, Picture, Status
from twindeck.comms.server import RobotServer
from twindeck.console import app
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.traffic import Cycle, picking
from twindeck.console.bench.window_harness import spin
from twindeck.console.model.session import Session
from twindeck.console.windows.fleet_window import FleetWindow
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.causes import wording
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.errors import InputError
from twindeck.twin.history.updates import Health, Layout, PictureAt, Update
from twindeck.twin.monitor import protocol
from twindeck.twin.monitor.console_server import BACKLOG, ConsoleServer
from twindeck.twin.monitor.logbook import Logbook
from twindeck.twin.monitor.shift_log import ShiftLog
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.storage import home, key_ring

_CELLS = 32
_RATE = 100
_STEP_SECONDS = 0.2
_EARLIER_ALARMS = 100


def run(seconds: int = 60) -> Iterator[Figure]:
    addresses = Address.several(_CELLS)
    cycle = picking(_RATE, pictures=True)
    cells = multiprocessing.get_context("spawn").Process(target=_serve, args=(cycle, addresses), daemon=True)
    cells.start()
    app.application()
    sessions = [Session.connect(address) for address in addresses]
    window = FleetWindow(sessions)

    def shown() -> bool:
        return all(each.thumbnail and each.summary and each.summary.position and each.status for each in sessions)

    try:
        window.setGeometry(0, 0, 1920, 1080)
        window.show()
        spin(120, shown)
        spin(3)
        began = time.monotonic()
        before = time.process_time()
        spin(seconds, every=1000)
        share = 100 * (time.process_time() - before) / (time.monotonic() - began)
        if not shown():
            raise InputError("not every tile had its picture and figures")
    finally:
        window.close()
        cells.kill()
        cells.join()
    note = f"of one core, over {seconds} s, with a picture and {_EARLIER_ALARMS} earlier alarms in each"
    yield Figure(f"A console on {_CELLS} cells", share, "%", at_most=50, note=note)


class _ServedCell:
    def __init__(self, number: int, address: Address, cycle: Cycle, stack: ExitStack) -> None:
        self._description = replace(cycle.description, name=f"Cell {number}", watch_only=False, monitored=True)
        self._robot = stack.enter_context(closing(RobotServer(address, key_ring(), self._description, cycle.assets)))
        self._log = ShiftLog(Logbook(home() / str(number)), time.time())
        listener = stack.enter_context(closing(Listener(Address.unused(), key_ring(), protocol.REQUESTS, BACKLOG)))
        self._monitor = MonitorAddress(listener.address.port)
        self._server = ConsoleServer(listener, self._log)
        words = wording(Finding("torque", 0.0, "payload", estimate=0.5))
        for _ in range(_EARLIER_ALARMS):
            alarm = Alarm(0, -99.0, -99.0, "payload", "medium", "physical", "external_force", cleared=-98.0)
            self._log.alarms.add(replace(alarm, acknowledged_by="an operator" if number % 8 else "").saying(*words))

    def answer(self, status: Status) -> None:
        self._server.serve(0)
        for incoming in self._robot.receive(0):
            self._robot.reply(incoming, status=replace(status, clock=time.monotonic(), monitor=self._monitor))

    def publish(self, results: list[Update], others: list[Update]) -> None:
        own = (replace(each, description=self._description) if isinstance(each, Layout) else each for each in results)
        self._log.tick(time.time())
        self._log.follow(own, 0.0)
        self._server.publish([*self._log.drain(), *others], time.monotonic())


def _serve(cycle: Cycle, addresses: Sequence[Address]) -> None:
    pipeline = Pipeline()
    for asset in cycle.assets.items():
        pipeline.feed(Asset(*asset))
    pipeline.feed(cycle.description)
    status = Status(0, 0, "policy")
    with ExitStack() as stack:
        cells = [_ServedCell(number, address, cycle, stack) for number, address in enumerate(addresses, 1)]
        began = time.monotonic()
        for step, messages in itertools.groupby(cycle, lambda each: each.time // _STEP_SECONDS):
            others: list[Update] = []
            for message in messages:
                pipeline.feed(message)
                if isinstance(message, Picture):
                    others.append(PictureAt(message.time, message))
                elif isinstance(message, Status):
                    status = message
            results = pipeline.drain()
            for cell in cells:
                cell.answer(status)
                cell.publish(results, [*others, Health(samples=pipeline.samples)])
            while time.monotonic() < began + step * _STEP_SECONDS:
                time.sleep(0.02)
                for cell in cells:
                    cell.answer(status)
