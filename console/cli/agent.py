"""``twindeck init``, ``agent`` and ``serve``: what runs on a robot's computer, or beside it."""

import secrets
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from twindeck.comms.address import DEFAULT_PORT, LOOPBACK, Address
from twindeck.comms.messages import Streamed
from twindeck.console.child_processes import closing_event
from twindeck.console.cli.garbage_collection import collect_briefly
from twindeck.console.cli.metrics import MetricsOptions, Otlp, Prometheus
from twindeck.console.cli.monitor import Monitored, cell_monitor, logbook_folder
from twindeck.console.cli.options import Bind, Overwrite, Port, Tied, say, warn, warning_lines
from twindeck.twin.errors import InputError
from twindeck.twin.storage import check_output, file_name, home, key_ring, replacing

if TYPE_CHECKING:
    from twindeck.twin.agent.agent import Agent
    from twindeck.twin.agent.watch_only_agent import WatchOnlyAgent
    from twindeck.twin.cameras.simulated_camera import SimulatedCameras
    from twindeck.twin.spec.cell import Camera


def init(
    robot: Annotated[str, typer.Argument(help="ur5e, ur10e, so101, a Menagerie name, or an MJCF, URDF or xacro file.")],
    output: Annotated[Path, typer.Argument(metavar="[CELL.toml]")] = Path("cell.toml"),
    driver: Annotated[str, typer.Option(help="ur, ros2, lerobot or zmq. By default, the robot's usual one.")] = "",
    overwrite: Overwrite = False,
) -> None:
    """Write a commented cell file for a robot. It is watch-only until you say otherwise."""
    from twindeck.twin.physics.model import Model
    from twindeck.twin.spec.template import cell_text

    check_output(output, overwrite=overwrite, suffixes=(".toml",))
    model = Model.load(robot)
    with replacing(output) as draft:
        text = cell_text(model.cell, model.built_in, model.arm.joints, driver.lower(), output.parent)
        draft.write_text(text, encoding="utf-8")
    advice = f"Wrote {output}. Fill in its [driver.options], then run: twindeck agent {output}"
    say(advice, *warning_lines(map(str, model.arm.warnings)))


def agent(
    cell: Annotated[Path, typer.Argument(metavar="CELL.toml")],
    port: Port = DEFAULT_PORT,
    bind: Bind = LOOPBACK,
    check: Annotated[bool, typer.Option("--check", help="Only read from the robot, and check the driver.")] = False,
    monitored: Monitored = True,
    prometheus: Prometheus = "",
    otlp: Otlp = "",
    tied: Tied = False,
) -> None:
    """Run the agent on a robot."""
    from twindeck.comms.plain import PlainStream
    from twindeck.twin.agent.agent import Agent
    from twindeck.twin.agent.journal import DiskJournal
    from twindeck.twin.agent.watch_only_agent import WatchOnlyAgent
    from twindeck.twin.drivers import conformance
    from twindeck.twin.drivers.hardware import Hardware
    from twindeck.twin.drivers.registry import opener
    from twindeck.twin.spec.validation import naming_lines
    from twindeck.twin.task.checking import checked_model

    address = Address.parse(f"tcp://{bind}:{port}")
    metrics = MetricsOptions.parse(prometheus, otlp, monitored=monitored)
    model = checked_model(cell)
    for warning in model.arm.warnings:
        warn(str(warning))
    connection = model.cell.driver
    session = secrets.token_hex(8)
    if connection is None:
        raise InputError(f"{cell} has no [driver]: twindeck init writes a file with one")
    with naming_lines(cell), ExitStack() as stack:
        if check:
            kept = conformance.check(opener(msgspec.structs.replace(connection, motion=False), model.stock.joints))
            say(*(f"Kept: {rule}" for rule in kept))
            return
        # The lock comes first, so that a second agent never opens the robot.
        journal = DiskJournal(home() / "cells" / file_name(model.cell.name)) if connection.motion else None
        if monitored:
            # Nothing keeps two watch-only agents from having one name.
            name = model.cell.name if journal else f"{port} {model.cell.name}"
            stack.enter_context(cell_monitor(address, logbook_folder(name), metrics))
        outside = PlainStream(Address.parse(model.cell.outside), alone=True) if model.cell.outside else None
        safety = model.cell.safety if connection.motion else None
        hardware = Hardware(
            opener(connection, model.stock.joints), model.stock, connection.rate, outside, safety, task=model.cell.task
        )
        stack.callback(hardware.close)
        robot = (
            Agent(model, hardware, journal, session, hardware.epoch)
            if journal
            else WatchOnlyAgent(model, hardware, session, hardware.epoch)
        )
        run_agent(robot, address, closing_event(tied=tied).is_set, model.cell.cameras, news=hardware.news)


def run_agent(
    robot: "Agent | WatchOnlyAgent",
    address: Address,
    done: Callable[[], bool],
    cameras: "Sequence[Camera]",
    simulated: "SimulatedCameras | None" = None,
    news: "deque[Streamed] | None" = None,
) -> None:
    from twindeck.comms.server import RobotServer
    from twindeck.twin.agent import service
    from twindeck.twin.agent.agent import Agent
    from twindeck.twin.cameras.camera_publisher import CameraPublisher

    with (
        service.reporting_thread_deaths(robot),
        closing(robot),
        closing(RobotServer(address, key_ring(), robot.description, robot.assets)) as link,
        ExitStack() as stack,
    ):
        if cameras:
            publisher = stack.enter_context(
                closing(CameraPublisher(cameras, address, robot.description, lambda: robot.time, simulated))
            )
            if isinstance(robot, Agent):
                robot.controller.runner.pictures = publisher.pictures
        watch_only = ", watch only" if robot.description.watch_only else ""
        say(f"{robot.description.name} is at {address}{watch_only}")
        collect_briefly()
        service.serve(robot, link, done, deque() if news is None else news)
    if robot.journal.trouble:
        raise InputError(str(robot.journal.trouble))


def serve(version: str, port: Port = 5555, bind: Bind = LOOPBACK, tied: Tied = False) -> None:
    """Serve a policy version over the GR00T protocol."""
    from twindeck.twin.gate.packed_twin import demo_hashes
    from twindeck.twin.policy.bundle import Bundle
    from twindeck.twin.policy.registry import find_version
    from twindeck.twin.policy.serving import serve_bundle

    address = Address.parse(f"tcp://{bind}:{port}")
    bundle = Bundle(find_version(version, demo_hashes()).data())
    say(f"Serving {bundle.manifest.name} at {address}")
    collect_briefly()
    serve_bundle(bundle, address, closing_event(tied=tied).is_set)
