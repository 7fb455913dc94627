"""Recorded episodes as a LeRobot dataset, version 3."""

import itertools
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from twindeck.comms.messages import EpisodeEnded
from twindeck.twin.errors import InputError
from twindeck.twin.logs.recording import Recording
from twindeck.twin.training.recorded import Step, episodes_in

FPS = 50
_FILE = Path("chunk-000") / "file-000.parquet"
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
    descriptions = [Recording(path).described()[0] for path in logs]
    joints, task = descriptions[0].joints, "Put the part in the goal"
    if any(each.joints != joints for each in descriptions):
        raise InputError("the recordings are of robots with different joints")
    episodes = [
        _frames(index, *each) for index, each in enumerate(each for path in logs for each in episodes_in(path, FPS))
    ]
    if not episodes:
        raise InputError("the recordings have no whole episode")
    frames = pl.concat(episodes).with_columns(index=pl.int_range(pl.len()), task_index=pl.lit(0, pl.Int64))
    names = {"observation.state": joints, "action": joints, "observation.environment_state": ("x", "y", "z", "yaw")}
    features = {
        name: {"dtype": "float32", "shape": [len(names[name])], "names": names[name], "unit": "SI"}
        if name in names
        else {"dtype": str(kind).lower().replace("boolean", "bool"), "shape": [1], "names": None}
        for name, kind in frames.schema.items()
    }
    ends = np.cumsum([0, *map(len, episodes)]).tolist()
    listing = [
        {
            "episode_index": index,
            "tasks": [task],
            "length": end - start,
            "dataset_from_index": start,
            "dataset_to_index": end,
        }
        | {f"{part}/{name}_index": 0 for part in ("data", "meta/episodes") for name in ("chunk", "file")}
        for index, (start, end) in enumerate(itertools.pairwise(ends))
    ]
    info = {
        "codebase_version": "v3.0",
        "robot_type": descriptions[0].name,
        "total_episodes": len(episodes),
        "total_frames": len(frames),
        "total_tasks": 1,
        "chunks_size": 1000,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "fps": FPS,
        "splits": {"train": f"0:{len(episodes)}"},
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": None,
        "features": features,
    }
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.absolute().parent) as scratch:
        draft = Path(scratch) / "dataset"
        for table, path in (
            (frames, draft / "data" / _FILE),
            (pl.DataFrame(listing), draft / "meta" / "episodes" / _FILE),
        ):
            table.write_parquet(path, mkdir=True)
        # LeRobot reads the tasks with pandas, and takes their text from the index.
        pl.DataFrame({"task_index": [0], "task": [task]}).write_parquet(
            draft / "meta" / "tasks.parquet", metadata={"pandas": json.dumps(_PANDAS_INDEX)}
        )
        for name, content in (("info", info), ("stats", {name: _statistics(frames[name]) for name in frames.columns})):
            (draft / "meta" / f"{name}.json").write_text(json.dumps(content, indent=2), encoding="utf-8")
        draft.rename(folder)
    return len(episodes)


def _frames(index: int, episode: EpisodeEnded, steps: list[Step]) -> pl.DataFrame:
    parts = [(*each.percept.position, each.percept.yaw) for each in steps]
    last = np.arange(len(steps)) == len(steps) - 1
    return pl.DataFrame({
        "observation.state": np.array([each.sample.position for each in steps], np.float32),
        "observation.environment_state": np.array(parts, np.float32),
        "action": np.array([each.sample.command for each in steps], np.float32),
        "intervention": [each.status.mode == "teleop" for each in steps],
        "next.success": last & episode.success,
        "next.done": last,
        "timestamp": (np.arange(len(steps)) / FPS).astype(np.float32),
        "frame_index": np.arange(len(steps)),
        "episode_index": np.full(len(steps), index),
    })  # fmt: skip


def _statistics(column: pl.Series) -> dict[str, list[float]]:
    values = column.to_numpy().reshape(len(column), -1).astype(float)
    return {name: getattr(values, name)(axis=0).tolist() for name in ("min", "max", "mean", "std")} | {
        "count": [len(values)]
    }
