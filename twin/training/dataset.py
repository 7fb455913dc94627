"""Recorded episodes as a LeRobot dataset, version 3."""

import io
import json
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow.parquet

from twindeck.comms.messages import Description, EpisodeEnded, Percept
from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers.table import parquet_bytes
from twindeck.twin.logs.recording import Recording
from twindeck.twin.spec.camera_geometry import Size
from twindeck.twin.spec.cell import Task
from twindeck.twin.spec.loading import from_json
from twindeck.twin.storage import blaming, draft_for, replacing
from twindeck.twin.task.quantities import object_states
from twindeck.twin.training.dataset_videos import FILE_MEGABYTES, FILES_IN_A_CHUNK, VIDEO_PATH, DatasetVideo, aligned
from twindeck.twin.training.recorded_episodes import EpisodeFrame, episodes_in

FPS = 50
_OLDEST_PICTURE = 1.0  # s, of a camera that no cell describes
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


class DatasetCounts(NamedTuple):
    episodes: int
    unseen: int  # those that were left out, since a camera had no pictures of a part of them


def write_dataset(
    logs: Sequence[Path], folder: Path, fps: int = FPS, size: Size | None = None, *, videos: bool = True
) -> DatasetCounts:
    """``size`` is that of the videos. The folder appears only once it is whole."""
    if folder.exists():
        raise InputError(f"{folder} already exists: choose another name")
    robot, *others = (Recording(path).described()[0] for path in logs)
    if any(each.joints != robot.joints for each in others):
        raise InputError("the recordings are of robots with different joints")
    task = _task_of(robot)
    if any(_pose_names(_task_of(each)) != _pose_names(task) for each in others):
        raise InputError("the recordings are of tasks with different objects")
    cameras = _cameras(logs, robot) if videos else {}
    draft = draft_for(folder)
    try:
        with blaming(folder, draft):
            draft.mkdir()
            written = {name: DatasetVideo(draft, name, fps, size) for name in cameras}
            episodes, unseen = _episodes(logs, task, fps, cameras, written)
            for name, data in _tables(robot, episodes, fps, list(written.values())).items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                with replacing(draft / name) as file:
                    file.write_bytes(data)
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return DatasetCounts(len(episodes), unseen)


def _cameras(logs: Sequence[Path], robot: Description) -> dict[str, float]:
    """With how old each one's picture may be."""
    names, *others = (Recording(path).cameras() for path in logs)
    for path, own in zip(logs[1:], others, strict=True):
        if own != names:
            raise InputError(
                f"the cameras of {logs[0]} are {listed(names)}, and those of {path} are {listed(own)}: "
                "leave one out, or give --no-videos"
            )
    if odd := [name for name in names if not re.fullmatch(r"[\w-]+", name)]:
        raise InputError(f"the camera {odd[0]!r} cannot name a folder: give --no-videos")
    stated = {each.name: each.stale_after for each in from_json(robot.cell).cameras} if robot.cell else {}
    return {name: stated.get(name, _OLDEST_PICTURE) for name in names}


def _episodes(
    logs: Sequence[Path], task: Task | None, fps: int, cameras: Mapping[str, float], videos: Mapping[str, DatasetVideo]
) -> tuple[list[pl.DataFrame], int]:
    """Their pictures go into the ``videos``. With how many were left out for a gap in those."""
    episodes: list[pl.DataFrame] = []
    gaps: list[str] = []
    with ExitStack() as stack:
        for video in videos.values():
            stack.callback(video.close)
        for path in logs:
            for episode, run in episodes_in(
                path, fps, with_objects=bool(_pose_names(task)), with_pictures=bool(cameras)
            ):
                times = [each.sample.time for each in run.frames]
                shown = {
                    name: aligned([each for each in run.pictures if each.camera == name], times, oldest)
                    for name, oldest in cameras.items()
                }
                if lacking := [name for name, pictures in shown.items() if not pictures]:
                    gaps.append(lacking[0])
                    continue
                episodes.append(_frames(len(episodes), episode, run.frames, task, fps))
                for name, pictures in shown.items():
                    videos[name].add_episode(pictures)
    if gaps and not episodes:
        raise InputError(f"the camera {gaps[0]} has no pictures of a part of each episode: give --no-videos")
    if not episodes:
        needs = f"every joint's command, the task's objects and at least {fps} samples a second"
        raise InputError(f"the recordings have no whole episode with {needs}")
    return episodes, len(gaps)


def _tables(
    robot: Description, episodes: Sequence[pl.DataFrame], fps: int, videos: Sequence[DatasetVideo]
) -> dict[str, bytes]:
    """Every file but the videos, by its path."""
    task = _task_of(robot)
    described = (task and task.description) or robot.name
    frames = pl.concat(episodes).with_columns(index=pl.int_range(pl.len()), task_index=pl.lit(0, pl.Int64))
    statistics: dict[str, object] = {name: _statistics(frames[name]) for name in frames.columns}
    statistics |= {each.key: each.statistics(_PERCENTILES) for each in videos}
    listing = _listing(episodes, described)
    for video in videos:
        listing = listing.hstack(pl.DataFrame(video.listing))
    # LeRobot takes a task's text from the pandas index, which polars cannot write.
    tasks = pyarrow.table({"task_index": [0], "task": [described]}, metadata={"pandas": json.dumps(_PANDAS_INDEX)})
    packed_tasks = io.BytesIO()
    pyarrow.parquet.write_table(tasks, packed_tasks)
    return {
        f"data/{_FILE}": parquet_bytes(frames),
        f"meta/episodes/{_FILE}": parquet_bytes(listing),
        "meta/tasks.parquet": packed_tasks.getvalue(),
        "meta/info.json": json.dumps(_info(robot, frames, len(episodes), fps, videos), indent=2).encode(),
        "meta/stats.json": json.dumps(statistics, indent=2).encode(),
    }


def _listing(episodes: Sequence[pl.DataFrame], task: str) -> pl.DataFrame:
    ends = np.cumsum([0, *map(len, episodes)])
    in_first_file = {f"{part}/{name}_index": 0 for part in ("data", "meta/episodes") for name in ("chunk", "file")}
    spans = {"length": np.diff(ends), "dataset_from_index": ends[:-1], "dataset_to_index": ends[1:]}
    about = {"episode_index": np.arange(len(episodes)), "tasks": [[task]] * len(episodes)}
    return pl.DataFrame(about | spans | in_first_file)


def _info(
    robot: Description, frames: pl.DataFrame, episodes: int, fps: int, videos: Sequence[DatasetVideo]
) -> dict[str, object]:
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
        "chunks_size": FILES_IN_A_CHUNK,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": FILE_MEGABYTES,
        "fps": fps,
        "splits": {"train": f"0:{episodes}"},
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": VIDEO_PATH if videos else None,
        "features": features | {each.key: each.feature for each in videos},
    }


def _frames(index: int, episode: EpisodeEnded, steps: list[EpisodeFrame], task: Task | None, fps: int) -> pl.DataFrame:
    poses = np.array([_poses(each.percept, task) for each in steps], np.float32)
    last = np.arange(len(steps)) == len(steps) - 1
    return pl.DataFrame({
        "observation.state": np.array([each.sample.position for each in steps], np.float32),
        **({_OBJECTS: poses} if poses.size else {}),
        "action": np.array([each.sample.command for each in steps], np.float32),
        "intervention": [each.mode == "teleop" for each in steps],
        "next.success": last & episode.success,
        "next.done": last,
        "timestamp": (np.arange(len(steps)) / fps).astype(np.float32),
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
