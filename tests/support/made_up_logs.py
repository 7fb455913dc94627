"""A known motion of a UR5e, and writers that put it in files without any of twindeck's own code."""

import json
from dataclasses import dataclass
from functools import cache

import h5py
import numpy as np
import polars as pl
from mcap.writer import Writer

from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

JOINTS = tuple(f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"))
NM_PER_AMP = np.array([11.49, 10.65, 11.37, 7.27, 7.72, 7.91])
WORKING = (0.4, -1.1, 1.3, -1.8, -1.4, 0.1)
UPRIGHT = (0, -np.pi / 2, 0, -np.pi / 2, 0, 0)
FRICTION = np.array([6, 6, 5, 1.5, 1.5, 1.5])


@cache
def ur5e():
    return Model.load("ur5e")


@dataclass
class Motion:
    time: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    effort: np.ndarray

    @property
    def values(self):
        return {"position": self.position, "velocity": self.velocity, "effort": self.effort}


def motion(pose=WORKING, reach=0.4, rate=50, seconds=4, rest=0, gravity=None, load=0, seed=0):
    """It stands in the ``pose`` for the first ``rest`` seconds. ``load`` is kilograms at the tool."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    turn = random.uniform(1.2, 2.2, 6)
    size = reach * random.uniform(0.5, 1, 6) * random.choice([-1, 1], 6) / 2
    phase = np.maximum(time - rest, 0)[:, None] * turn
    states = (
        pose + size * (1 - np.cos(phase)),
        size * turn * np.sin(phase),
        size * turn**2 * np.cos(phase) * (phase > 0),
    )
    arm = ur5e().arm if gravity is None else Model.load("ur5e").arm
    if gravity is not None:
        arm.model.opt.gravity = gravity
    needed = Dynamics(arm).efforts(*states)
    effort = needed.links + load * needed.per_load[:, 0] + FRICTION * np.tanh(states[1] / 0.02)
    return Motion(time, *states[:2], effort + random.normal(0, 0.1, effort.shape))


def write_table(path, columns, separator=","):
    frame = pl.DataFrame(columns)
    if path.suffix == ".parquet":
        frame.write_parquet(path)
    else:
        frame.write_csv(path, separator=separator, decimal_comma=separator == ";")
    return path


def by_joint(pattern, values, names=JOINTS):
    """The columns of (rows, joints), named by a pattern with ``name`` or ``index``."""
    return {pattern.format(name=name, index=index): values[:, index] for index, name in enumerate(names)}


def table_format(path, time, values, names=JOINTS):
    columns = {"time": time}
    for quantity, array in values.items():
        columns |= by_joint(f"{{name}}.{quantity}", array, names)
    return write_table(path, columns)


def write_bag(path, time, values, names=JOINTS):
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=20_000)
        writer.start()
        channel = writer.register_channel("/joint_states", "json", writer.register_schema("state", "jsonschema", b""))
        for row, moment in enumerate(time):
            stamp = 1_700_000_000 * 10**9 + round(moment * 1e9)
            joints = [
                {"name": name} | {quantity: array[row, column] for quantity, array in values.items()}
                for column, name in enumerate(names)
            ]
            content = {"timestamp": {"sec": stamp // 10**9, "nsec": stamp % 10**9}, "joints": joints}
            writer.add_message(channel, stamp, json.dumps(content).encode(), stamp)
        writer.finish()
    return path


def write_hdf5(path, arrays, **attributes):
    with h5py.File(path, "w") as file:
        file.attrs.update(attributes)
        for name, array in arrays.items():
            file[name] = array
    return path


def write_dataset(root, fps, features, names=None):
    """A LeRobot dataset of one episode."""
    rows = len(next(iter(features.values())))
    for folder in ("data/chunk-000", "meta"):
        (root / folder).mkdir(parents=True)
    about = {key: {"dtype": "float32", "names": (names or {}).get(key)} for key in features}
    (root / "meta/info.json").write_text(json.dumps({"fps": fps, "features": about}))
    columns = {"timestamp": (np.arange(rows) / fps).astype("f4"), "episode_index": np.zeros(rows, int)}
    arrays = {key: array.astype("f4") for key, array in features.items()}
    write_table(root / "data/chunk-000/episode_000000.parquet", columns | arrays)
    return root


def write_map(folder, *lines):
    (path := folder / "map.toml").write_text("\n".join(["format = 1", *lines]))
    return path


def for_the_twin(path, robot="ur5e", **options):
    """The log as a verdict would get it. Raises the question, if there is one."""
    source = LogSource(path, SourceOptions(robot, **options))
    return source.table_for(source.model())
