"""Tables of pictures with tool poses or joint positions, of a tracker's positions, and of poses over time."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from PIL import UnidentifiedImageError

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.arrays import Floats
from twindeck.twin.calibration.camera.board_views import GivenLens, board_views
from twindeck.twin.calibration.camera.boards import Board
from twindeck.twin.calibration.camera.consensus import time_offset
from twindeck.twin.calibration.camera.corners import Grey, read_grey
from twindeck.twin.calibration.camera.diversity import repeats
from twindeck.twin.calibration.camera.locating import ObservedViews, require_diversity, stretches
from twindeck.twin.calibration.camera.poses import angle_between, from_numbers, inverse, posed
from twindeck.twin.calibration.camera.sightings import TargetSightings
from twindeck.twin.calibration.camera.tool_motion import JointMotion, PoseMotion, ToolMotion, ViewTrack, tool_poses
from twindeck.twin.errors import InputError, NeedsMap, listed
from twindeck.twin.gate.progress import Progress
from twindeck.twin.importers.column_names import recognise
from twindeck.twin.importers.sheet import Sheet, open_sheet
from twindeck.twin.importers.times import read_times
from twindeck.twin.meaning.names import names_for
from twindeck.twin.meaning.units import ANGLES, LENGTHS, TIMES, spelt
from twindeck.twin.physics.arm import Arm

MOST_PICTURES = 300
MOST_POSITIONS = 3000
_TRACK_SAMPLES = 1500
_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_COLUMNS = "the columns image,x,y,z,qx,qy,qz,qw"
_SYNONYMS = {
    **dict.fromkeys(("picture", "file", "filename"), "image"),
    **dict.fromkeys(("time", "timestamp", "stamp"), "t"),
    **{f"{prefix}{axis}": axis for axis in "xyz" for prefix in "tp"},
}
_UNIT = re.compile(r"(.*?)(?:\s*[(\[](.*)[)\]]|_(mm?|[mun]?s))?", re.DOTALL)
_LONGEST_REACH = 30.0  # m; positions that are usually further from their origin are in millimetres
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?")
_OTHER_TOOL = 0.02, 0.05  # m, rad
_W_FIRST = phrase("The quaternions are read with w first: only so do they fit.")
_INVERTED = phrase("The rotations are read inverted: only so do they fit.")
_READINGS: list[tuple[Callable[[Floats], Floats], tuple[Phrase, ...]]] = [
    (lambda rows: rows, ()),
    (lambda rows: rows[:, [0, 1, 2, 4, 5, 6, 3]], (_W_FIRST,)),
    (lambda rows: rows * (1, 1, 1, -1, -1, -1, 1), (_INVERTED,)),
]
"""Ways to read rows of poses, beginning with the one that the columns' names state."""


class _PoseTable:
    """Its columns go by their usual names, without units."""

    def __init__(self, sheet: Sheet, names: Sequence[str] = ()) -> None:
        self.sheet = sheet
        self.columns = dict(zip(names or map(_plain, sheet.names), sheet.names, strict=False))
        self.notes: list[Phrase] = []

    def unit(self, name: str) -> str:
        match = _UNIT.fullmatch(self.columns[name])
        stated = (match and (match[2] or match[3])) or self.sheet.units.get(self.columns[name], "")
        return spelt(stated) or stated

    def numbers(self, column: str) -> Floats:
        values = self.sheet.numbers(column)
        self.sheet.require(pl.Series(np.abs(values) < 1e9), column, "a number")
        return values

    def positions(self) -> Floats:
        self._require(_POSE[:3])
        units = [self.unit(name) for name in _POSE[:3]]
        if strange := [unit for unit in units if unit and unit not in LENGTHS]:
            raise InputError(f"{self.sheet.path}: positions must be in m or mm, not {strange[0][:20]!r}")
        values = np.column_stack([self.numbers(self.columns[name]) for name in _POSE[:3]])
        if not any(units) and np.median(np.linalg.norm(values, axis=1)) > _LONGEST_REACH:
            self.notes.append(phrase("The positions in %1 are taken as millimetres.", self.sheet.path.name))
            units = ["mm"] * 3
        return np.asarray(values * [LENGTHS[unit or max(units) or "m"] for unit in units])

    def poses(self) -> Floats:
        """(rows, 7), with unit quaternions."""
        self._require(_POSE)
        turns = np.column_stack([self.numbers(self.columns[name]) for name in _POSE[3:]])
        lengths = np.linalg.norm(turns, axis=1, keepdims=True)
        self.sheet.require(pl.Series(lengths[:, 0] > 1e-6), self.columns["qw"], "part of a rotation: all four are zero")
        return np.column_stack([self.positions(), turns / lengths])

    def joints(self, arm: Arm, group: int) -> Floats | None:
        """(rows, the arm's joints), if it has any joint's column."""
        recognised = recognise(self.sheet.names, self.sheet.units).columns.get("position", {})
        found = {joint: (each.column, spelt(each.unit) or "") for joint, each in recognised.items()}
        named = [joint for joint in arm.joints if joint.lower() in self.columns]
        if len(named) >= len(found):
            found = {joint: (self.columns[joint.lower()], self.unit(joint.lower())) for joint in named}
        if not found:
            return None
        names = named if len(named) == len(found) else names_for(arm, list(found))
        given = dict(zip(names, found.values(), strict=True))
        own = list(arm.groups[group].joints)
        if missing := [arm.joints[joint] for joint in own if arm.joints[joint] not in given]:
            raise InputError(f"{self.sheet.path} has no column for {listed(missing)}")
        columns, units = zip(*(given[arm.joints[joint]] for joint in own), strict=True)
        values = np.column_stack([self.numbers(column) for column in columns])
        slides = arm.slides[own]
        usual = "deg" if np.abs(values[:, ~slides]).max(initial=0) > 4 * np.pi else "rad"
        if usual == "deg" and not any(units):
            self.notes.append(phrase("The joints' angles are taken as degrees."))
        positions = np.tile(arm.rest, (len(values), 1))
        positions[:, own] = values * [
            LENGTHS.get(unit, 1.0) if slide else ANGLES.get(unit, ANGLES[usual])
            for unit, slide in zip(units, slides, strict=True)
        ]
        return positions

    def _require(self, names: Sequence[str]) -> None:
        if missing := [name for name in names if name not in self.columns]:
            raise InputError(f"{self.sheet.path} has no column {listed(missing)}; it has {listed(self.sheet.header)}")


def _plain(name: str) -> str:
    match = _UNIT.fullmatch(name)
    stem = match[1] if match else name
    return _SYNONYMS.get(stem, stem)


def _open(path: Path, is_header: Callable[[set[str]], bool], expected: str, most: int) -> _PoseTable:
    sheet = open_sheet(path, lambda cells: is_header(set(map(_plain, cells))), expected, rows=100 * most)
    if len(sheet.first_rows(most + 1)) > most:
        raise InputError(f"{path} has more than {most} rows")
    return _PoseTable(sheet)


def pictured_views(
    path: Path, board: Board, lens: GivenLens, arm: Arm | None, group: int, progress: Progress
) -> list[ObservedViews]:
    """With an ``arm``, joint columns come before the tool's pose."""
    table = _open(path, lambda names: "image" in names and len(names) > 2, _COLUMNS, MOST_PICTURES)
    column = table.columns["image"]
    names = table.sheet.text(column).to_list()
    files = [path.parent / name.replace("\\", "/") for name in names]
    table.sheet.require(pl.Series([file.is_file() for file in files]), column, f"a file, seen from {path.parent}")
    joints = table.joints(arm, group) if arm else None
    if joints is None and "qw" not in table.columns and not table.columns.keys() & {"x", "y", "z"}:
        raise InputError(f"{path} needs {_COLUMNS}, or else image and the joints of the model that --robot names")
    rows = table.poses() if joints is None else joints

    def motion(rows: Floats) -> ToolMotion:
        return (
            PoseMotion(ViewTrack.still(rows))
            if arm is None or joints is None
            else JointMotion(arm, group, ViewTrack.still(rows))
        )

    tool = tool_poses(motion(rows))
    if joints is not None and "qw" in table.columns:
        _require_same_tool(path, tool, from_numbers(table.poses()))
    require_diversity(tool)
    views, left_out = board_views([partial(_picture, file) for file in files], board, lens, progress)
    kept = [index for index in range(len(names)) if index not in left_out]
    reasons = {names[index]: reason for index, reason in sorted(left_out.items())}
    kept_names = [names[index] for index in kept]
    return [
        ObservedViews(
            kept_names, motion(read(rows[kept])), views, repeats(tool[kept]), None, (*table.notes, *notes), reasons
        )
        for read, notes in (_READINGS if joints is None else _READINGS[:1])
    ]


def _picture(file: Path) -> Grey:
    try:
        with file.open("rb") as opened:
            return read_grey(opened)
    except UnidentifiedImageError as error:
        raise InputError(f"{file} cannot be read as a picture: it is no PNG, JPEG, BMP, TIFF, PPM or WebP") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{file} cannot be read as a picture: {error}") from error


def _require_same_tool(path: Path, modelled: Floats, stated: Floats) -> None:
    apart = np.median(np.linalg.norm(modelled[:, :3, 3] - stated[:, :3, 3], axis=1))
    angle = np.median(angle_between(modelled, stated))
    if apart > _OTHER_TOOL[0] or angle > _OTHER_TOOL[1]:
        raise InputError(
            f"{path}: its poses are {1000 * apart:.0f} mm and {np.degrees(angle):.0f}° from the model's tool at its "
            "joints, so they mean another tool or base: leave out --robot, or the poses' columns"
        )


def tracked_positions(path: Path, arm: Arm | None, group: int) -> ObservedViews:
    """Joint positions, and where a tracker saw a marker on the tool."""
    expected = "the joints and a tracker's x,y,z; a log needs --board"
    table = _open(path, lambda names: "image" in names or names >= set("xyz"), expected, MOST_POSITIONS)
    if "image" in table.columns:
        raise InputError(f"{path} names pictures, so say which board they show: --board chess:9x6:0.025")
    joints = table.joints(arm, group) if arm else None
    if arm is None or joints is None:
        raise InputError(
            f"{path} has no column image. As a tracker's positions it needs --robot, and that one's joints"
        )
    points = table.positions()
    sightings = TargetSightings(posed(np.broadcast_to(np.eye(3), (len(points), 3, 3)), points), positions_only=True)
    groups = np.unique(joints.round(3), axis=0, return_inverse=True)[1].ravel()
    names = [f"row {row + 1}" for row in range(len(points))]
    return ObservedViews(
        names, JointMotion(arm, group, ViewTrack.still(joints)), sightings, groups, notes=tuple(table.notes)
    )


def paired_tracks(tool_path: Path, camera_path: Path) -> list[ObservedViews]:
    """The tool's poses in the base, and the camera's in a target's frame, each on its own clock."""
    time, tool, tool_notes = read_track(tool_path)
    stamps, camera, camera_notes = read_track(camera_path)
    every = len(stamps) // _TRACK_SAMPLES + 1
    stamps, camera = stamps[::every], camera[::every]
    shared = min(np.ptp(time), np.ptp(stamps)) / 2
    within = time[0] - stamps[-1] + shared, time[-1] - stamps[0] - shared
    offset = time_offset(time, from_numbers(tool), stamps, from_numbers(camera), np.eye(4)[None], within)
    kept = ViewTrack(time, tool, stamps).covered(offset)
    if not len(kept):
        raise InputError(f"{tool_path} and {camera_path} are not of one motion")
    names = [f"{stamp:.2f} s" for stamp in stamps[kept] - stamps[0]]
    return [
        ObservedViews(
            names,
            PoseMotion(ViewTrack(time - time[0], read(tool), stamps[kept] - time[0])),
            TargetSightings(inverse(from_numbers(read(camera[kept])))),
            stretches(len(kept)),
            offset,
            (*tool_notes, *camera_notes, *notes),
        )
        for read, notes in _READINGS
    ]


def read_track(path: Path) -> tuple[Floats, Floats, list[Phrase]]:
    """Rising times in seconds, and x, y, z, qx, qy, qz and qw at each."""
    expected = "the eight columns t,x,y,z,qx,qy,qz,qw"
    try:
        table = _PoseTable(open_sheet(path, lambda cells: {"t", *_POSE} <= set(map(_plain, cells)), expected))
    except NeedsMap:
        sheet = open_sheet(
            path, lambda cells: len(cells) == 8 and all(map(_NUMBER.fullmatch, cells)), expected, headed=False
        )
        table = _PoseTable(sheet, ("t", *_POSE))
    times = read_times(table.sheet, table.columns["t"], table.unit("t"))
    table.sheet.require(pl.Series(np.isfinite(times.values)), table.columns["t"], "a time")
    zero = times.zero or 0.0
    since_1970 = next((unit for unit, factor in TIMES.items() if abs(zero) * factor < 1e10), "ns")
    time, order = np.unique((zero + times.values) * TIMES.get(times.unit, TIMES[since_1970]), return_index=True)
    if len(time) < 20:
        raise InputError(f"{path} has {len(time)} poses, and a track needs at least 20")
    rows = table.poses()[order]
    return time, _continuous(rows), table.notes


def _continuous(rows: Floats) -> Floats:
    """With each quaternion's sign like that of the one before, so that they can be interpolated."""
    turns = rows[:, 3:]
    turns[1:] *= np.where(np.vecdot(turns[1:], turns[:-1]) < 0, -1, 1).cumprod()[:, None]
    return rows
