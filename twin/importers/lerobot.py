"""LeRobot datasets, versions 2 and 3. Their episodes are put one after the other."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl
from msgspec import Meta

from twindeck.comms.messages import Break, EpisodeEnded
from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.errors import InputError, NeedsMap, listed
from twindeck.twin.importers.cleaning import ImportWarnings, sane
from twindeck.twin.importers.sheet import ParquetSheet, Sheet
from twindeck.twin.importers.units import angle_factor
from twindeck.twin.logs.joint_log import Clip, JointLog, Signals
from twindeck.twin.physics.model import Model

MAX_FRAMES = 5_000_000
_STATE = "observation.state"
_ACTION = "action"
_TICKS = 4096


class _Feature(msgspec.Struct):
    dtype: str
    names: Any = None
    unit: Any = None


class _Info(msgspec.Struct):
    fps: Annotated[float, Meta(gt=0, le=1e5)]
    features: dict[str, _Feature]
    robot_type: str | None = None
    total_episodes: int = 0


def dataset_around(path: Path) -> Path | None:
    """The dataset that a folder is, or that a file or folder of its ``data`` or ``meta`` is in."""
    path = path.absolute()
    for depth, folder in enumerate((path, *path.parents[:4])):
        is_inside = not depth or path.parts[-depth] in ("data", "meta", "videos")
        if is_inside and (folder / "meta" / "info.json").is_file():
            return folder
    return None


def from_dataset(root: Path, angles: str) -> JointLog:
    info = _read_info(root)
    remarks = ImportWarnings()
    sheets = _read_data(root)

    def column(name: str) -> Floats:
        return np.concatenate([sheet.numbers(name) for sheet in sheets])

    def vectors(feature: str) -> Floats:
        names = [name for name in sheets[0].names if re.fullmatch(rf"{re.escape(feature)}(_\d+)?", name)]
        return np.stack([column(name) for name in names], axis=1) if names else np.zeros((len(episode), 0))

    episode = column("episode_index")
    stamps = column("timestamp")
    order = np.lexsort((stamps, episode))
    order = order[np.isfinite(episode + stamps)[order]]
    state = vectors(_STATE)[order]
    action = vectors(_ACTION)[order]
    episode = episode[order]
    stamps = stamps[order]
    if not state.size:
        raise InputError(f"{root} has no {_STATE}; its features are {listed(info.features, 30, 60)}")
    starts = np.flatnonzero(np.diff(episode, prepend=np.nan))
    counts = np.diff(starts, append=len(episode))
    own = stamps - np.repeat(stamps[starts], counts)
    regular = (np.arange(len(own)) - np.repeat(starts, counts)) / info.fps
    own = regular if np.allclose(own, regular, rtol=1e-6, atol=1e-5) else own  # stamps have only seven digits
    lengths = own[starts + counts - 1]
    began = (np.cumsum(lengths + 1 / info.fps) - lengths - 1 / info.fps).round(9)
    time = (own + np.repeat(began, counts)).round(9)
    numbers = episode[starts].astype(int).tolist()
    if len(starts) < info.total_episodes:
        remarks.add(f"only {len(starts)} of the dataset's {info.total_episodes} episodes are here")
    angles = "rad" if info.features.get(_STATE, _Feature("")).unit == "SI" else angles
    joints = _names(info.features.get(_STATE), state.shape[1])
    log = _in_radians(
        JointLog(joints, time, _paired(info, joints, state, action, starts, remarks)), info, angles, root, remarks
    )
    used = [name for name in sheets[0].names if name.startswith((_STATE, "timestamp"))]
    shared = set.intersection(*(set(sheet.header) for sheet in sheets))
    rest = sheets[0].others(time, used)
    plotted = [name for name in rest.values if not name.lower().endswith("index")]
    others = {name: column(name.lower())[order] for name in plotted if name in shared}
    verbatim = {
        name: np.concatenate([sheet.text(name.lower()).to_numpy() for sheet in sheets])[order]
        for name in (*rest.values, *rest.verbatim)
        if name in shared and (name in rest.verbatim or name not in plotted)
    }
    about = _episodes(root)
    spans = list(zip(numbers, began.tolist(), time[starts + counts - 1].tolist(), strict=True))
    events: list[Break | EpisodeEnded] = [Break(start) for start in began[1:].tolist()]
    for (number, start, end), first, count in zip(spans, starts, counts, strict=True):
        outcome = {}
        if "next.success" in others:
            outcome["success"] = bool(others["next.success"][first : first + count].any())
        task = "; ".join(map(str, about.get(number, {}).get("tasks") or ()))[:1000]
        events.append(EpisodeEnded(end, number, "", end - start, outcome, task=task))
    clips = tuple(_clips(root, info, about, spans, remarks))
    values = sane(dict(log.values), remarks)
    return replace(
        log,
        values=values,
        warnings=remarks.texts,
        events=tuple(events),
        others=(Signals(time, others, verbatim),),
        clips=clips,
    )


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
    for path in sorted((root / "data").rglob("[!.]*.parquet")):
        sheets.append(ParquetSheet(path))
        frames += len(sheets[-1].cells("timestamp"))
        if frames > MAX_FRAMES:
            raise InputError(f"{root} has more than the {MAX_FRAMES:,} frames that a dataset may")
    if not frames:
        raise InputError(f"{root} has no frames in its data folder")
    return sheets


def _names(feature: _Feature | None, count: int) -> tuple[str, ...]:
    names = feature.names if feature else None
    if isinstance(names, dict):
        names = next(iter(names.values()), None)
    if isinstance(names, list) and len(names) == 1 and isinstance(names[0], list):
        names = names[0]
    found = tuple(str(name).removesuffix(".pos")[:200] for name in names) if isinstance(names, list) else ()
    return found if len(set(found)) == len(found) == count else tuple(f"joint_{index}" for index in range(count))


def _paired(
    info: _Info, joints: tuple[str, ...], state: Floats, action: Floats, starts: Indices, remarks: ImportWarnings
) -> dict[str, Floats]:
    """An action is a commanded position only if it is for the same joints, and near them. Many are tool motions."""
    names = _names(info.features.get(_ACTION), action.shape[1])
    command = (
        JointLog(names, state[:, 0], {"command": action}).select(joints).quantity("command")
        if names
        else np.nan * state
    )
    known = ~np.isnan(command + state).all(axis=0)
    gap = np.nanmedian(np.abs(command - state)[:, known], axis=0)
    size = np.nanmax(np.abs(state[:, known]), axis=0)
    if not known.any() or np.median(gap - 0.25 * size) > 0:
        remarks.add("the actions are not positions of these joints, so they can only be plotted")
        return {"position": state}
    within = np.setdiff1d(np.arange(len(state) - 1), starts - 1)
    if np.array_equal(command[within], state[within + 1]) and np.ptp(state, axis=0).any():
        remarks.add("each action is just the next state, so it does not tell how well the arm followed")
    return {"position": state, "command": command}


def _in_radians(log: JointLog, info: _Info, angles: str, root: Path, remarks: ImportWarnings) -> JointLog:
    """The dataset does not say which of LeRobot's units it has, but an SO-100's encoder steps give them away."""
    position = log.values["position"]
    arm = Model.load("so101").stock
    notes: list[str] = []
    roles = [next((index for index, name in enumerate(arm.joints) if joint.endswith(name)), -1) for joint in log.joints]
    is_so_arm = min(roles) >= 0 or bool(re.match(r"(bi_)?so-?10[01]", (info.robot_type or "").lower()))
    turning = position[:, np.array(roles) != arm.gripper]
    unit = angles or (_so_arm_unit(turning) if is_so_arm else "")
    scale = np.ones(len(roles))
    offset = np.zeros(len(roles))
    if unit == "ticks":
        scale = scale * math.tau / _TICKS
        offset = offset - math.pi
        notes.append(
            "the values are encoder ticks, 4096 to a turn; without the arm's calibration, zero is taken at 2048"
        )
    elif unit == "normalised" and min(roles) >= 0:
        scale = (arm.high - arm.low)[roles] / 200
        offset = (arm.high + arm.low)[roles] / 2
        notes.append(
            "the values are normalised to each joint's range, so radians from the SO-101's ranges are approximate"
        )
    elif unit == "normalised" or (not unit and is_so_arm and np.nanmax(np.abs(position), initial=0) > math.tau):
        advice = 'give a --map file that says format = 1 and angles = "deg" (or, for an SO-101\'s joints, "normalised")'
        raise NeedsMap(f"{root} does not say whether its angles are degrees or normalised: {advice}", "angles")
    else:
        scale *= angle_factor(position, unit, root, notes)
        if unit and not angles:
            notes.append("the values are degrees, as their encoder steps show")
    if is_so_arm and unit in ("deg", "normalised") and arm.gripper is not None:  # a gripper is always 0 to 100
        grippers = np.array(roles) == arm.gripper
        low = arm.low[arm.gripper]
        high = arm.high[arm.gripper]
        scale[grippers] = (high - low) / 100
        offset[grippers] = low
    for note in notes:
        remarks.add(note)
    return replace(log, values={name: values * scale + offset for name, values in log.values.items()})


def _so_arm_unit(position: Floats) -> str:
    known = position[np.isfinite(position)]
    if not len(known) or np.abs(known).max() <= math.tau:
        return ""
    if (known == known.round()).all() and known.max() > 360:
        return "ticks"
    steps = np.concatenate([np.diff(np.unique(joint[np.isfinite(joint)])) for joint in position.T]) * _TICKS / 360
    steps = steps[steps < 20]
    in_degrees = len(steps) >= 20 and (np.abs(steps - steps.round()) < 0.01).mean() > 0.95
    if in_degrees or np.abs(known).max() > 100:
        return "deg"
    return "normalised" if np.abs(known).max() == 100 or _stepped(position) else ""


def _stepped(position: Floats) -> bool:
    """Whether some joint moves in whole steps of 200 over its range in ticks, which are not steps of degrees."""
    for joint in position.T:
        steps = np.diff(np.unique(joint[np.isfinite(joint)]))
        if len(steps) >= 20 and 1000 < 200 / steps.min() < _TICKS + 1:
            counts = steps[steps < 20 * steps.min()] / steps.min()
            if (np.abs(counts - counts.round()) < 0.02).all() and abs(steps.min() * _TICKS / 360 - 1) > 0.01:
                return True
    return False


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
