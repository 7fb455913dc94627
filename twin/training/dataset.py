"""Recorded episodes as a LeRobot dataset, version 3."""

import io
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet

from twindeck.comms.messages import Description, EpisodeEnded, Percept
from twindeck.twin.errors import InputError
from twindeck.twin.importers.table import parquet_bytes
from twindeck.twin.logs.recording import Recording
from twindeck.twin.spec.cell import Task
from twindeck.twin.spec.loading import from_json
from twindeck.twin.storage import blaming, draft_for, replacing
from twindeck.twin.task.quantities import object_states
from twindeck.twin.training.recorded_episodes import EpisodeFrame, episodes_in

FPS = 50
_OBJECTS = "observation.environment_state"
_FILE = "chunk-000/file-000.parquet"
_PERCENTILES = (1, 10, 50, 90, 99)
"""Those that LeRobot writes. Its normaliser needs the outer two pairs."""
_PANDAS_INDEX = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": "task", "field_name": "task", "pandas_type": "unicode", "numpy_type": "object", "metadata": None}
    ],
}


def write_dataset(logs: Sequence[Path], folder: Path) -> int:
    """Returns how many episodes it has. The folder appears only once it is whole."""
    if folder.exists():
        raise InputError(f"{folder} already exists: choose another name")
    robot, *others = (Recording(path).described()[0] for path in logs)
    if any(each.joints != robot.joints for each in others):
        raise InputError("the recordings are of robots with different joints")
    task = _task_of(robot)
    described = (task and task.description) or robot.name
    if any(_pose_names(_task_of(each)) != _pose_names(task) for each in others):
        raise InputError("the recordings are of tasks with different objects")
    recorded = (each for path in logs for each in episodes_in(path, FPS, with_objects=bool(_pose_names(task))))
    episodes = [_frames(index, *each, task) for index, each in enumerate(recorded)]
    if not episodes:
        raise InputError("the recordings have no whole episode")
    frames = pl.concat(episodes).with_columns(index=pl.int_range(pl.len()), task_index=pl.lit(0, pl.Int64))
    statistics = {name: _statistics(frames[name]) for name in frames.columns}
    # LeRobot takes a task's text from the pandas index, which polars cannot write.
    tasks = pyarrow.table({"task_index": [0], "task": [described]}, metadata={"pandas": json.dumps(_PANDAS_INDEX)})
    packed_tasks = io.BytesIO()
    pyarrow.parquet.write_table(tasks, packed_tasks)
    files = {
        f"data/{_FILE}": parquet_bytes(frames),
        f"meta/episodes/{_FILE}": parquet_bytes(_listing(episodes, described)),
        "meta/tasks.parquet": packed_tasks.getvalue(),
        "meta/info.json": json.dumps(_info(robot, frames, len(episodes)), indent=2).encode(),
        "meta/stats.json": json.dumps(statistics, indent=2).encode(),
    }
    draft = draft_for(folder)
    try:
        with blaming(folder, draft):
            draft.mkdir()
            for name, data in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                with replacing(draft / name) as file:
                    file.write_bytes(data)
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return len(episodes)


def _listing(episodes: Sequence[pl.DataFrame], task: str) -> pl.DataFrame:
    ends = np.cumsum([0, *map(len, episodes)])
    in_first_file = {f"{part}/{name}_index": 0 for part in ("data", "meta/episodes") for name in ("chunk", "file")}
    spans = {"length": np.diff(ends), "dataset_from_index": ends[:-1], "dataset_to_index": ends[1:]}
    about = {"episode_index": np.arange(len(episodes)), "tasks": [[task]] * len(episodes)}
    return pl.DataFrame(about | spans | in_first_file)


def _info(robot: Description, frames: pl.DataFrame, episodes: int) -> dict[str, object]:
    vectors = {"observation.state": robot.joints, "action": robot.joints}
    if poses := _pose_names(_task_of(robot)):
        vectors[_OBJECTS] = poses
    features: dict[str, object] = {
        name: {"dtype": str(kind).lower().replace("boolean", "bool"), "shape": [1], "names": None}
        for name, kind in frames.schema.items()
    }
    for name, names in vectors.items():
        features[name] = {"dtype": "float32", "shape": [len(names)], "names": names, "unit": "SI"}
    return {
        "codebase_version": "v3.0",
        "robot_type": robot.name,
        "total_episodes": episodes,
        "total_frames": len(frames),
        "total_tasks": 1,
        "chunks_size": 1000,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "fps": FPS,
        "splits": {"train": f"0:{episodes}"},
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": None,
        "features": features,
    }


def _frames(index: int, episode: EpisodeEnded, steps: list[EpisodeFrame], task: Task | None) -> pl.DataFrame:
    poses = np.array([_poses(each.percept, task) for each in steps], np.float32)
    last = np.arange(len(steps)) == len(steps) - 1
    return pl.DataFrame({
        "observation.state": np.array([each.sample.position for each in steps], np.float32),
        **({_OBJECTS: poses} if poses.size else {}),
        "action": np.array([each.sample.command for each in steps], np.float32),
        "intervention": [each.status.mode == "teleop" for each in steps],
        "next.success": last & episode.success,
        "next.done": last,
        "timestamp": (np.arange(len(steps)) / FPS).astype(np.float32),
        "frame_index": np.arange(len(steps)),
        "episode_index": np.full(len(steps), index),
    })  # fmt: skip


def _task_of(robot: Description) -> Task | None:
    return from_json(robot.cell).task if robot.cell else None


def _is_upright(task: Task) -> bool:
    """Whether all that there is to say of its objects is one position and one yaw."""
    return [start.rotation for start in task.objects.values()] == ["yaw"]


def _pose_names(task: Task | None) -> tuple[str, ...]:
    if task is None:
        return ()
    if _is_upright(task):
        return "x", "y", "z", "yaw"
    return tuple(f"{name}.{axis}" for name in task.objects for axis in ("x", "y", "z", "qw", "qx", "qy", "qz"))


def _poses(percept: Percept | None, task: Task | None) -> list[float]:
    if percept is None or task is None:
        return []
    if _is_upright(task):
        return [*percept.position, percept.yaw]
    states = object_states(percept, task)
    if unseen := [name for name in task.objects if name not in states]:
        raise InputError(f"a recording does not have the object {unseen[0]!r} in every frame")
    return [value for name in task.objects for value in states[name][:7]]


def _statistics(column: pl.Series) -> dict[str, list[float]]:
    values = column.to_numpy().reshape(len(column), -1).astype(float)
    found = {name: getattr(values, name)(axis=0).tolist() for name in ("min", "max", "mean", "std")}
    quantiles = {f"q{percent:02d}": np.percentile(values, percent, axis=0).tolist() for percent in _PERCENTILES}
    return found | quantiles | {"count": [len(values)]}
