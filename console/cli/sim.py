"""``twindeck sim``: the simulated cell."""

import dataclasses
import itertools
import math
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twindeck.comms.address import DEFAULT_PORT, LOOPBACK, Address
from twindeck.comms.messages import Asset, Description, Streamed
from twindeck.console.child_processes import closing_event
from twindeck.console.cli.agent import run_agent
from twindeck.console.cli.metrics import MetricsOptions, Otlp, Prometheus
from twindeck.console.cli.monitor import Monitored, cell_monitor, logbook_folder
from twindeck.console.cli.options import Bind, Overwrite, Port, Seed, Tied, positive, warn
from twindeck.resources import CELLS
from twindeck.twin.errors import InputError
from twindeck.twin.faults import FAULTS, Fault
from twindeck.twin.storage import check_output, file_name, home, replacing

if TYPE_CHECKING:
    from twindeck.twin.agent.agent import Agent
    from twindeck.twin.agent.journal import Journal
    from twindeck.twin.cameras.simulated_camera import SimulatedCameras
    from twindeck.twin.physics.model import Model
    from twindeck.twin.plant.plant import Plant

Policy = Annotated[str | None, typer.Option(help="The version to start on.")]
SimulatedCell = Annotated[str, typer.Option(help=f"{', '.join(CELLS)}, a built-in robot, or a cell file.")]
Faults = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME[:JOINT]=VALUE@SECONDS", help=f"One of {', '.join(FAULTS)}. May be repeated."),
]
_LONGEST_RECORDING = 24 * 3600
_MONITOR_SECONDS = 10.0


def sim(
    port: Port = DEFAULT_PORT,
    bind: Bind = LOOPBACK,
    policy: Policy = None,
    seed: Seed = 0,
    fault: Faults = None,
    cell: SimulatedCell = "pick",
    record: Annotated[Path | None, typer.Option(metavar="OUT.mcap", help="Run unpaced, without sockets.")] = None,
    seconds: Annotated[
        float | None, typer.Option(callback=positive, help="Stop after this much simulated time.")
    ] = None,
    motion: Annotated[Path | None, typer.Option(help="With --record: follow a table's commands, not a policy.")] = None,
    pictures: Annotated[bool, typer.Option(help="With --record: render its cameras too.")] = True,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Neither recall nor keep the stop latch, history and logbook.")
    ] = False,
    engine: Annotated[str, typer.Option(help="mujoco, or pybullet, on which the cell starts uncalibrated.")] = "mujoco",
    overwrite: Overwrite = False,
    name: Annotated[str, typer.Option(help="In place of the cell file's.")] = "",
    monitored: Monitored = True,
    prometheus: Prometheus = "",
    otlp: Otlp = "",
    tied: Tied = False,
) -> None:
    """Run the simulated cell."""
    from twindeck.twin.agent.journal import Journal
    from twindeck.twin.spec.loading import load_cell

    address = Address.parse(f"tcp://{bind}:{port}")
    faults = [Fault.parse(text) for text in fault or ()]
    metrics = MetricsOptions.parse(prometheus, otlp, monitored=monitored and record is None)
    if motion is not None:
        if record is None:
            raise InputError("--motion goes with --record")
        check_output(record, overwrite=overwrite)
        _record_motion(cell, seed, faults, motion, record)
        return
    closing = closing_event(tied=tied)
    if record is not None:
        if seconds is None or seconds > _LONGEST_RECORDING:
            raise InputError(f"--record needs --seconds, of at most {_LONGEST_RECORDING}")
        check_output(record, overwrite=overwrite)
        agent = build_agent(cell, policy, seed, faults, paced=False, engine=engine, pictures=pictures)
        _record(agent, record, seconds, closing.is_set)
        return

    name = name[:190] or load_cell(cell).name
    name, journal = (name, Journal()) if fresh else _claim(name)
    with ExitStack() as stack:
        logbook = None if fresh else logbook_folder(name)
        monitor = stack.enter_context(cell_monitor(address, logbook, metrics)) if monitored else None
        from twindeck.twin.cameras.simulated_camera import SimulatedCameras  # while the monitor's process loads

        model, plant = _build_plant(cell, seed, faults, engine)
        model = _offering(model, policy, name)
        cameras = SimulatedCameras(plant)
        renders = _can_render(cameras)
        if monitor is not None:  # this cell moves at once, and its first seconds are to be recorded too
            monitor.begun.wait(_MONITOR_SECONDS)
        agent = _agent(model, plant, journal, policy, seed, paced=True)
        plant.after_tick = cameras.expose
        run_agent(
            agent,
            address,
            lambda: closing.is_set() or agent.time >= (seconds or math.inf),
            [each for each in agent.cell.cameras if renders or each.kind != "simulated"],
            cameras if renders else None,
        )


def build_agent(
    cell_file: str,
    policy: str | None,
    seed: int,
    faults: list[Fault],
    *,
    paced: bool,
    engine: str = "mujoco",
    pictures: bool = False,
) -> "Agent":
    """It remembers nothing of other runs. It emits ``pictures``, or else renders only those that its policy sees."""
    from twindeck.twin.agent.journal import Journal
    from twindeck.twin.cameras.simulated_camera import SimulatedCameras

    model, plant = _build_plant(cell_file, seed, faults, engine)
    agent = _agent(_offering(model, policy, model.cell.name), plant, Journal(), policy, seed, paced=paced)
    cameras = SimulatedCameras(plant)
    agent.controller.runner.pictures = cameras.pictures

    def emit_pictures() -> None:
        for picture in cameras.poll():
            agent.emit(picture)

    plant.after_tick = emit_pictures if pictures and _can_render(cameras) else cameras.advance
    return agent


def _agent(
    model: "Model", plant: "Plant", journal: "Journal", policy: str | None, seed: int, *, paced: bool
) -> "Agent":
    from twindeck.twin.agent.agent import Agent

    session, epoch = (secrets.token_hex(8), time.time()) if paced else (f"seed {seed}", None)
    return Agent(model, plant, journal, session, epoch, policy or "")


def _can_render(cameras: "SimulatedCameras") -> bool:
    """On a computer that cannot, the robot still runs."""
    try:
        dict(cameras.pictures)  # loads OpenGL and compiles the shaders, before the robot moves
    except InputError as error:
        warn(f"there will be no pictures: {error}")
        return False
    return True


def _offering(model: "Model", policy: str | None, name: str) -> "Model":
    """Under that name, and with the ``policy`` among its cell's own if only this computer's registry has it."""
    from msgspec.structs import replace

    from twindeck.twin.agent.remote.registered import server_of
    from twindeck.twin.policy.registry import find_version, version_names

    cell = replace(model.cell, name=name)
    if (
        policy
        and policy in version_names()
        and policy not in (Path(each).stem for each in cell.policies.bundles)
        and policy not in (each.name for each in cell.policies.servers)
    ):
        version, own = find_version(policy), cell.policies
        if version.manifest.served:
            own = replace(own, servers=(*own.servers, server_of(version.data(), version.name)))
        else:
            own = replace(own, bundles=(*own.bundles, str(version.path)))
        cell = replace(cell, policies=own)
    return dataclasses.replace(model, cell=cell)


def checked_plant_options(policy: str | None, seed: int, faults: list[str], cell: str = "pick") -> list[str]:
    """As arguments for a child ``sim``. A mistake in them is reported here, where the user is looking."""
    if policy or faults or cell not in CELLS:
        build_agent(cell, policy, seed, [Fault.parse(text) for text in faults], paced=False).close()
    options = [f"--cell={cell}", f"--seed={seed}"]
    if policy:
        options.append(f"--policy={policy}")
    return options + [f"--fault={text}" for text in faults]


def _claim(name: str) -> tuple[str, "Journal"]:
    """A second simulation of one cell is another cell, with a latch and a record of its own."""
    from twindeck.twin.agent.journal import CellInUse, DiskJournal

    numbered = (f"{name} {count}" for count in itertools.count(2))
    for candidate in itertools.chain([name], itertools.islice(numbered, 63)):
        try:
            return candidate, DiskJournal(home() / "cells" / file_name(candidate))
        except CellInUse:
            continue
    raise InputError(f"64 simulations of {name} are already running")


def _build_plant(cell_file: str, seed: int, faults: list[Fault], engine: str = "mujoco") -> tuple["Model", "Plant"]:
    from twindeck.twin.plant.plant import Plant
    from twindeck.twin.task.checking import checked_model

    model = checked_model(cell_file)
    # The cell's calibration is that of the MuJoCo plant, and to its collision detector another engine is another robot.
    plant = Plant(model, seed, faults, engine)
    if engine != "mujoco":
        model = model.using(None)
    return model, plant


@contextmanager
def _recording(path: Path, description: Description, assets: dict[str, bytes]) -> Iterator[Callable[[Streamed], None]]:
    from twindeck.twin.logs.recorder import Recorder

    with replacing(path) as draft:
        recorder = Recorder(draft)
        try:
            for name, data in assets.items():
                recorder.write(Asset(name, data))
            recorder.write(description)
            yield recorder.write
            recorder.close()
        finally:
            recorder.abandon()


def _record_motion(cell: str, seed: int, faults: list[Fault], motion: Path, path: Path) -> None:
    from twindeck.twin.importers.formats import read_commands

    model, plant = _build_plant(cell, seed, faults)
    commands = read_commands(motion, model.stock.joints)
    description = model.describe(Description(f"seed {seed}", model.cell.name, model.stock.joints, simulated=True))
    with _recording(path, description, model.assets) as write:
        for sample in plant.follow(*commands):
            write(sample)
    print(f"Recorded {plant.time:g} s to {path}")


def _record(agent: "Agent", path: Path, seconds: float, interrupted: Callable[[], bool]) -> None:
    with _recording(path, agent.description, agent.assets) as write:
        agent.emit = write
        while agent.time < seconds and not interrupted():
            agent.tick(agent.time)
    print(f"Recorded {agent.time:g} s to {path}")
