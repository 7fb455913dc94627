"""What the commands are timed on. Each function fills the data folder with ``scale`` times the usual amount."""

import shutil
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import trimesh
from msgspec.structs import replace

from twindeck.comms.messages import Asset, AuditEntry, Description, PolicyInfo
from twindeck.console import child_processes
from twindeck.console.bench.board_views import BoardRig, pose_rows, write_table
from twindeck.console.bench.example_cells import WALKERS, example_cell
from twindeck.console.bench.log_formats import WRITERS, waves
from twindeck.console.bench.loop import command
from twindeck.twin.agent import audit
from twindeck.twin.gate.packed_twin import open_cell
from twindeck.twin.gate.result_files import gate_results, keep_result, kept_twin
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.updates import Frames, Layout, Trigger, Update
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.incidents.incident_detector import new_incident
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.logs.recording import Recording
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import GRAPH, pack
from twindeck.twin.policy.registry import register
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.results import work_through
from twindeck.twin.storage import home, key_ring
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.scenario_files import add_scenario

_SIMULATED_SECONDS = 11


def shift(cell: str, data: Path, scale: int) -> None:
    """``log.mcap`` repeats one short run of a cell, with the twin's results and an incident each time."""
    run = home().parent / f"{cell}.mcap"
    if not run.exists():
        robot = example_cell(data, cell) if cell in WALKERS else cell
        simulation = ["sim", f"--cell={robot}", f"--record={run}", f"--seconds={_SIMULATED_SECONDS}"]
        child_processes.start(simulation).communicate()
    results = _results(run)
    layout = next(each for each in results if isinstance(each, Layout))
    frames = [each.arrays() for each in results if isinstance(each, Frames)]
    messages = list(Recording(run).with_pictures())
    again = [each for each in messages if not isinstance(each, Asset | Description | AuditEntry)]
    recorder = Recorder(home() / "log.mcap", {"results": ""})
    recorded_stream.write(recorder, [layout])
    for turn in range(3 * scale):
        began = turn * (_SIMULATED_SECONDS + 2 * GAP_SECONDS)  # where a timeline puts a clock that restarts
        recorded_stream.write(recorder, again if turn else messages)
        recorded_stream.write(recorder, [Frames.of(times + began, values.astype(float)) for times, values in frames])
        recorded_stream.write(recorder, [new_incident(layout, None, Trigger(began + 5.0, "marked", "marked"))])
    recorder.close()


@cache
def _results(path: Path) -> list[Update]:
    return list(work_through(LogSource(path, SourceOptions())))


def long_logs(scale: int) -> None:
    """Five minutes of six joints at 100 Hz, in 150 files where a format has one for each episode."""
    for name, write in WRITERS.items():
        write(home() / name, waves(30_000 * scale, 6))


def wide_logs(scale: int) -> None:
    for name, write in WRITERS.items():
        write(home() / name, waves(6000, 12 * scale))


def meshed_arm(scale: int) -> None:
    """Six links, with a mesh of 20,000 triangles each at the usual size."""
    sphere = trimesh.creation.icosphere(5, 0.03)
    meshes = [[f"{link}-{index}" for index in range(scale)] for link in range(6)]
    links = ""
    for link, names in enumerate(meshes):
        links += f'<body name="link{link}" pos="0 0 0.1"><joint name="joint{link}" axis="0 1 0" range="-90 90"/>'
        for index, name in enumerate(names):
            sphere.copy().apply_translation([0.001 * index, 0.001 * link, 0]).export(home() / f"{name}.stl")
            links += f'<geom type="mesh" mesh="{name}"/>'
    assets = "".join(f'<mesh file="{name}.stl"/>' for names in meshes for name in names)
    text = f"<mujoco><asset>{assets}</asset><worldbody>{links}{'</body>' * len(meshes)}</worldbody></mujoco>"
    (home() / "arm.xml").write_text(text)


def incidents(scale: int) -> None:
    """The first has an id that begins with ``abc``."""
    catalogue = Catalogue()
    for number in range(300 * scale):
        incident = new_incident(None, None, Trigger(60.0 * number, "marked", "marked"))
        incident = replace(incident, id=f"{0xABC << 36 if number == 0 else number:012x}")
        catalogue.keep(incident)
        Recorder(catalogue.recording(incident)).close()


def versions(scale: int) -> None:
    """Each with a megabyte of weights, and a gate's result whose id is its number."""
    _, (first, *_) = open_cell("pick")
    graph = zipfile.Path(first.path, GRAPH).read_bytes()
    (home() / "policy.onnx").write_bytes(graph)
    command("gate", "v3", "--against", "v2")
    (result,) = gate_results()
    twin = kept_twin(result)
    for number in range(30 * scale):
        version = register(pack(replace(first.manifest, name=f"copy-{number}"), graph, bytes(2**20)))
        keep_result(replace(result, id=f"{number:012x}", candidate=PolicyInfo(version.name, version.hash)), twin)


def scenarios(scale: int) -> None:
    for number in range(40 * scale):
        add_scenario(Scenario(f"case {number}", "incident", {"latency": 20 + number}))


def audit_log(scale: int) -> None:
    """That of the simulated cell ``audited``."""
    key = audit.SigningKey(key_ring().identity)
    entry = AuditEntry(0, 0.0, 1.7e9, "an operator", "request", "Run", "", "hold", "policy", "v2", "0" * 64, [0.1] * 7)
    folder = home() / "cells" / "audited"
    folder.mkdir(parents=True)
    with (folder / "audit.jsonl").open("wb") as file:
        for number in range(5000 * scale):
            entry = key.signed(audit.chained(entry, number, entry.hash))
            file.write(audit.to_line(entry))


def board_views(scale: int) -> None:
    """Fifteen views. More are the same again."""
    random = np.random.default_rng(0)
    rig = BoardRig.drawn(Model.load("ur5e"), random, 15, on_tool=True)
    pictures = rig.write_pictures(home(), random)
    names = [f"{copy}-{name}" for copy in range(scale) for name in pictures]
    for name in names:
        shutil.copyfile(home() / name.partition("-")[2], home() / name)
    rows = np.tile(pose_rows(rig.tool_poses(rig.joints)), (scale, 1))
    write_table(home() / "poses.csv", names, "x,y,z,qx,qy,qz,qw", rows)
