"""LeRobot datasets, versions 2 and 3. Their episodes are put one after the other."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl
from msgspec import Meta

from twindeck.comms.messages import EpisodeEnded
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.importers.features import (
    MAX_FRAMES,
    Feature,
    episode_starts,
    from_features,
    one_after_another,
    with_episodes,
)
from twindeck.twin.importers.sheet import ParquetSheet, Sheet, reading_parquet
from twindeck.twin.logs.joint_log import Clip, JointLog
from twindeck.twin.meaning.units import CUSTOMARY, LEROBOT

_SMALL_BYTES = 1024 * 1024
_FILES_TOGETHER = 100


class _FeatureInfo(msgspec.Struct):
    dtype: str
    names: Any = None
    unit: Any = None


class _Info(msgspec.Struct):
    fps: Annotated[float, Meta(gt=0, le=1e5)]
    features: dict[str, _FeatureInfo]
    total_episodes: int = 0


def from_dataset(root: Path) -> JointLog:
    info = _read_info(root)
    remarks = ImportWarnings()
    sheets = _read_data(root)

    def column(name: str) -> Floats:
        return np.concatenate([sheet.numbers(name.lower()) for sheet in sheets])

    episode = column("episode_index")
    stamps = column("timestamp")
    order = np.lexsort((stamps, episode))
    order = order[np.isfinite(episode + stamps)[order]]
    if not len(order):
        raise InputError(f"{root} has no frame with a time and an episode")
    starts = episode_starts(episode[order])
    time = one_after_another(stamps[order], starts, 1 / info.fps)
    if len(starts) < info.total_episodes:
        remarks.add(f"only {len(starts)} of the dataset's {info.total_episodes} episodes are here")
    shared = set.intersection(*(set(sheet.header) for sheet in sheets))
    rest = sheets[0].others(time, ["timestamp"])
    plotted = [name for name in rest.values if name in shared and not name.lower().endswith("index")]
    features = {}
    for key, names in _vectors([name for name in sheets[0].header if name in shared], plotted).items():
        values = np.stack([column(name)[order] for name in names], axis=1)
        features[key] = Feature(values, _names(info.features.get(key), len(names)))
    verbatim = {
        name: np.concatenate([sheet.text(name.lower()).to_numpy() for sheet in sheets])[order]
        for name in (*rest.values, *rest.verbatim)
        if name in shared and (name in rest.verbatim or name not in plotted)
    }
    is_ours = any(feature.unit == "SI" for feature in info.features.values())
    log = from_features(features, time, CUSTOMARY if is_ours else LEROBOT)
    about = _episodes(root)
    tasks = {number: "; ".join(map(str, row.get("tasks") or ()))[:1000] for number, row in about.items()}
    log = with_episodes(log, starts, episode[order][starts].astype(int).tolist(), tasks)
    spans = [
        (each.number, each.time - each.duration, each.time) for each in log.events if isinstance(each, EpisodeEnded)
    ]
    clips = tuple(_clips(root, info, about, spans, remarks))
    return replace(log, warnings=remarks.texts, others=(replace(log.others[0], verbatim=verbatim),), clips=clips)


def _read_info(root: Path) -> _Info:
    path = root / "meta" / "info.json"
    try:
        with path.open(encoding="utf-8-sig") as file:
            info = msgspec.json.decode(file.read(10_000_000), type=_Info)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} does not describe a LeRobot dataset: {error}") from error
    return info


def _read_data(root: Path) -> list[Sheet]:
    sheets: list[Sheet] = []
    frames = 0
    for sheet in _sheets(sorted((root / "data").rglob("[!.]*.parquet"))):
        sheets.append(sheet)
        frames += len(sheet.cells("timestamp"))
        if frames > MAX_FRAMES:
            raise InputError(f"{root} has more than the {MAX_FRAMES:,} frames that a dataset may")
    if not frames:
        raise InputError(f"{root} has no frames in its data folder")
    return sheets


def _sheets(paths: list[Path]) -> Iterator[Sheet]:
    """Version 2 has a file for each episode, and a sheet costs as much as thousands of rows, so they share sheets."""
    for _, alike in itertools.groupby(paths, _layout):
        files = list(alike)
        for first in range(0, len(files), _FILES_TOGETHER):
            path, *more = files[first : first + _FILES_TOGETHER]
            try:
                yield ParquetSheet(path, more=more)
            except InputError:  # on its own, the damaged file is named
                yield from map(ParquetSheet, (path, *more))


def _layout(path: Path) -> object:
    """The same for small files with one schema."""
    with reading_parquet(path):
        return path if path.stat().st_size > _SMALL_BYTES else pl.scan_parquet(path, glob=False).collect_schema()


def _vectors(header: list[str], numeric: list[str]) -> dict[str, list[str]]:
    """The columns of each feature that has numbers. A sheet has made one for each place in a list."""
    found: dict[str, list[str]] = {}
    for name in header:
        found.setdefault(re.sub(r"_\d+$", "", name), []).append(name)
    return {key: names for key, names in found.items() if set(names).intersection(numeric)}


def _names(feature: _FeatureInfo | None, count: int) -> tuple[str, ...]:
    """Nothing, unless there is one for each column. Those that repeat are numbered."""
    names = feature.names if feature else None
    if isinstance(names, dict):
        names = next(iter(names.values()), None)
    if isinstance(names, list) and len(names) == 1 and isinstance(names[0], list):
        names = names[0]
    if not isinstance(names, list) or len(names) != count:
        return ()
    seen = Counter[str]()
    found = []
    for name in (str(each).strip(" \t\0")[:190] for each in names):
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return tuple(found)


def _episodes(root: Path) -> dict[int, dict[str, Any]]:
    listing = root / "meta" / "episodes.jsonl"
    try:
        rows = msgspec.json.Decoder(dict[str, Any]).decode_lines(listing.read_bytes()) if listing.is_file() else []
        for path in sorted((root / "meta" / "episodes").rglob("[!.]*.parquet")):
            rows += pl.scan_parquet(path, glob=False).select(pl.exclude("^stats/.*$")).collect().to_dicts()
        return {int(row["episode_index"]): row for row in rows}
    except (ValueError, KeyError, TypeError, RecursionError, pl.exceptions.PolarsError) as error:
        raise InputError(f"the list of episodes in {root / 'meta'} cannot be read: {error}") from error


def _clips(
    root: Path,
    info: _Info,
    about: dict[int, dict[str, Any]],
    spans: list[tuple[int, float, float]],
    remarks: ImportWarnings,
) -> Iterator[Clip]:
    """Only files that are in the dataset's own folder, whatever its metadata says."""
    files = {(*sorted(path.parts[-3:-1]), path.stem): path for path in (root / "videos").glob("*/*/*.mp4")}
    by_episode = {(folder, key[2]): path for key, path in files.items() for folder in key[:2]}
    for camera in (name for name, feature in info.features.items() if feature.dtype == "video"):
        for number, start, end in spans:
            chunk, file, offset = (
                about.get(number, {}).get(f"videos/{camera}/{name}")
                for name in ("chunk_index", "file_index", "from_timestamp")
            )
            if isinstance(chunk, int) and isinstance(file, int) and isinstance(offset, int | float):
                path = files.get((*sorted((camera, f"chunk-{chunk:03d}")), f"file-{file:03d}"))
            else:
                path = by_episode.get((camera, f"episode_{number:06d}"))
                offset = 0.0
            if path is None:
                remarks.count("{} of the episodes' videos are not in the folder", 1)
            else:
                yield Clip(camera.rpartition(".")[2], str(path), start, end, float(offset))
