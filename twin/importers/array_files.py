"""HDF5 and npz files: ALOHA's episodes, robomimic's demonstrations, and any arrays under the usual names."""

import json
import math
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from twindeck.comms.messages import MAX_JOINTS
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers.column_names import NamedColumn, recognise
from twindeck.twin.importers.features import (
    MAX_FRAMES,
    Feature,
    episode_starts,
    from_features,
    holds,
    one_after_another,
    with_episodes,
)
from twindeck.twin.importers.free_joint import FreeJoints
from twindeck.twin.importers.times import LATEST
from twindeck.twin.logs.joint_log import Clip, JointLog
from twindeck.twin.meaning.clock import usual_step
from twindeck.twin.meaning.units import CUSTOMARY, FRACTION, FRAMES, UNSAID, stated

SUFFIXES = (".hdf5", ".h5", ".npz")
MAX_VALUES = 250_000_000
_MOST_ARRAYS = 200_000
_HDF5 = b"\x89HDF"
_ZIP = b"PK\x03\x04"
_EPISODE = re.compile(r"(?:.*/)?(?:demo|episode|traj|trajectory)_?(\d{1,9})/(.+)")
_RATES = ("fps", "frame_rate", "control_freq", "rate", "frequency", "hz", "dt")
_NAMES = re.compile(r"(?:.*/)?(?:(?:joint|dof|motor)_?(?:names?|order)|joints|(names?))")
_MOST_TURNED = 64  # rows, in an array that has one for each joint
_ALOHA_RATE = 50.0
_ALOHA_GRIPPERS = (6, 13)
_ROBOSUITE_RATE = 20.0
_DAMAGE = (OSError, ValueError, KeyError, TypeError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error)


@dataclass
class _EpisodeArrays:
    path: Path
    number: int
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    pictures: dict[str, str] = field(default_factory=dict)  # each camera's array, which stays in the file
    names: tuple[str, ...] = ()
    pickled_names: int = 0  # how many there are
    rate: float | None = None
    maker: str = ""  # aloha or robomimic

    @property
    def length(self) -> int:
        """That of most of its arrays."""
        lengths = [len(each) for each in self.arrays.values() if len(each) > 1] or [1]
        return max(sorted(set(lengths), reverse=True), key=lengths.count)


def is_array_file(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4)
    return start == _HDF5 or (start == _ZIP and path.suffix.lower() == ".npz")


def episode_files(folder: Path) -> list[Path]:
    """Those whose names differ only in a number, in its order. Nothing if there are none."""
    files = [each for each in sorted(folder.iterdir()) if each.suffix.lower() in SUFFIXES and each.name[0] != "."]
    if len({re.sub(r"\d+", "", each.name) for each in files}) > 1:
        raise InputError(
            f"{folder} holds more than one log, so open one of them: {listed(each.name for each in files)}"
        )
    return sorted(files, key=lambda each: [int(digits) for digits in re.findall(r"\d+", each.stem)])


def from_files(source: Path, files: list[Path]) -> JointLog:
    budget = _Budget(source)
    episodes = [each for place, path in enumerate(files) for each in _episodes(path, place, budget) if each.arrays]
    if not episodes:
        raise InputError(f"{source} has no arrays of numbers with a row of up to {MAX_JOINTS} for each moment")
    first = episodes[0]
    if any(each.names != first.names for each in episodes):
        raise InputError(f"the files in {source} do not name the same joints in the same order, so open one of them")
    lengths = [each.length for each in episodes]
    if sum(lengths) > MAX_FRAMES:
        raise InputError(f"{source} has more than the {MAX_FRAMES:,} frames that a dataset may")
    arrays = _joined(episodes, lengths)
    clock = _clock({key: each.shape for key, each in arrays.items()})
    stamps = _stamps(source, arrays.pop(clock.column)[:, 0]) if clock else None
    starts = np.cumsum([0, *lengths[:-1]])
    numbers = [each.number for each in episodes]
    if len(episodes) == 1 and "episode_index" in arrays:
        starts = episode_starts(indices := np.nan_to_num(arrays.pop("episode_index")[:, 0]))
        numbers = indices[starts].astype(int).tolist()
    if clock is None or stamps is None:
        time = np.arange(sum(lengths)) / (first.rate or (_ALOHA_RATE if first.maker == "aloha" else 1.0))
        unit = "s" if first.rate else FRAMES
    else:
        period = usual_step(stamps) or 1.0
        time = one_after_another(stamps, starts, period) if len(starts) > 1 else stamps - stamps.min()
        unit = stated("time", clock.unit, source) if clock.unit else UNSAID
    names = first.names or tuple(f"column_{index}" for index in range(first.pickled_names))
    arrays, has_free_joint = _without_free_joint(arrays)
    features = {key: Feature(each, names if len(names) == each.shape[1] else ()) for key, each in arrays.items()}
    log = from_features(features, time, CUSTOMARY if first.maker or has_free_joint else UNSAID)
    if first.pickled_names and not first.names:
        log = replace(log, warnings=("the joints' names are pickled, and are never read, as that could run code",))
    units = {**log.units, "time": (unit,)}
    if first.maker == "aloha" and len(log.joints) == 14:
        units["position"] = tuple(FRACTION if place in _ALOHA_GRIPPERS else CUSTOMARY for place in range(14))
    clips = tuple(
        Clip(camera, str(episode.path), time.item(start), time.item(start + length - 1), 0.0, key)
        for episode, start, length in zip(episodes, np.cumsum([0, *lengths[:-1]]), lengths, strict=True)
        for camera, key in episode.pictures.items()
    )
    log = replace(log, units=units, clips=clips, epoch=None if stamps is None else stamps.item(0))
    return with_episodes(log, starts, numbers, {}) if first.maker or len(starts) > 1 else log


def _without_free_joint(arrays: dict[str, Floats]) -> tuple[dict[str, Floats], bool]:
    """The base's and the objects' numbers become arrays of their own. With whether there were any."""
    for key, position in arrays.items():
        if holds(key) == "position" and (free := FreeJoints.found(position)):
            velocities = [each for name, each in arrays.items() if holds(name) == "velocity"]
            signals = {name: each[:, None] for name, each in free.signals(position, velocities).items()}
            own = {name: free.columns(each.shape[1]) for name, each in arrays.items() if holds(name)}
            return arrays | {name: arrays[name][:, columns] for name, columns in own.items() if columns} | signals, True
    return arrays, False


class _Budget:
    """A small file can declare huge arrays."""

    def __init__(self, source: Path) -> None:
        self._source = source
        self._left = MAX_VALUES

    def spend(self, values: int) -> None:
        self._left -= max(values, MAX_VALUES // _MOST_ARRAYS)
        if self._left < 0:
            raise InputError(f"{self._source} has more than {MAX_VALUES:,} numbers, or {_MOST_ARRAYS:,} arrays")


def _clock(shapes: Mapping[str, tuple[int, ...]]) -> NamedColumn | None:
    singles = {key.lower().rpartition("/")[2]: key for key, shape in shapes.items() if math.prod(shape[1:]) == 1}
    found = recognise(list(singles)).time
    return replace(found, column=singles[found.column]) if found else None


def _stamps(source: Path, values: Floats) -> Floats:
    if (bad := ~(np.abs(values) < LATEST)).any():
        raise InputError(f"{source}: the time of row {bad.argmax()}, counted from 0, is {values[bad][0]:g}")
    return values


def _joined(episodes: list[_EpisodeArrays], lengths: list[int]) -> dict[str, Floats]:
    """(rows, columns) of each array that every episode has, with a row for each step. Actions may lack the last."""
    found = {}
    for key in episodes[0].arrays:
        parts = []
        for episode, length in zip(episodes, lengths, strict=True):
            array = episode.arrays.get(key, np.zeros(0))
            if len(array) and abs(len(array) - length) <= 1:
                rows = array.reshape(len(array), -1)[:length].astype(float)
                parts.append(np.pad(rows, ((0, length - len(rows)), (0, 0)), constant_values=np.nan))
        if len(parts) == len(episodes) and len({each.shape[1] for each in parts}) == 1:
            found[key] = np.concatenate(parts)
    for key in list(found):  # older robosuite gives only these
        stem = key.removesuffix("_sin")
        if key != stem and stem not in found and f"{stem}_cos" in found:
            found[stem] = np.unwrap(np.arctan2(found[key], found[f"{stem}_cos"]), axis=0)
    return found


def _episodes(path: Path, place: int, budget: _Budget) -> list[_EpisodeArrays]:
    digits = re.search(r"(\d{1,9})$", path.stem)
    whole = _EpisodeArrays(path, int(digits[1]) if digits else place)
    with _reading(path), path.open("rb") as file:
        episodes = [_from_npz(whole, budget)] if file.read(4) == _ZIP else _from_hdf5(whole, budget)
    return [replace(each, arrays=_by_rows(each.arrays)) for each in episodes]


def _by_rows(arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Those that have a column for each of the times are turned. Any that are still too wide are left out."""
    clock = _clock({key: each.shape for key, each in arrays.items()})
    rows = len(arrays[clock.column]) if clock else 0
    turned = {key: each.T if each.shape[1:] == (rows,) and len(each) != rows else each for key, each in arrays.items()}
    return {key: each for key, each in turned.items() if math.prod(each.shape[1:]) <= MAX_JOINTS}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or is not HDF5 or npz: {str(error)[:200]}") from error


def _is_signal(shape: tuple[int, ...] | None, kind: np.dtype[Any]) -> bool:
    if not shape or kind.kind not in "biuf":
        return False
    return 0 < math.prod(shape[1:]) <= MAX_JOINTS or (
        len(shape) == 2 and 0 < shape[0] <= _MOST_TURNED and kind.kind == "f"
    )


def _describes(key: str, shape: tuple[int, ...] | None, kind: np.dtype[Any]) -> bool:
    """Whether an array gives the rate, or the joints' names."""
    if kind.kind in "iuf":
        return key in _RATES and shape in ((), (1,))
    return bool(_NAMES.fullmatch(key)) and shape is not None and math.prod(shape) <= MAX_JOINTS


def _from_npz(episode: _EpisodeArrays, budget: _Budget) -> _EpisodeArrays:
    """Each array's header is read first, so that objects, which are pickled, are never touched."""
    about: dict[str, NDArray[Any]] = {}
    is_pickled = False
    with zipfile.ZipFile(episode.path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                is_old = np.lib.format.read_magic(member) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
                shape, _, kind = header(member)
                key = name.removesuffix(".npy")
                is_pickled |= kind.hasobject
                describes = _describes(key, shape, kind)
                if describes and kind.hasobject:
                    episode.pickled_names = math.prod(shape)
                elif describes or _is_signal(shape, kind):
                    budget.spend(math.prod(shape) * max(kind.itemsize // 8, 1))
                    member.seek(0)
                    (about if describes else episode.arrays)[key] = np.lib.format.read_array(member, allow_pickle=False)
    episode.rate = _rate(about)
    episode.names = _names(about)
    if is_pickled and not episode.arrays:
        raise InputError(f"{episode.path} has no arrays of numbers; pickled objects are never read, as they run code")
    return episode


def _from_hdf5(whole: _EpisodeArrays, budget: _Budget) -> list[_EpisodeArrays]:
    episodes: defaultdict[int, _EpisodeArrays] = defaultdict(lambda: replace(whole, arrays={}, pictures={}))
    with h5py.File(whole.path, "r") as file:
        links: dict[str, object] = {}
        file.visititems_links(lambda name, link: links.update({name: link}))
        for name, link in links.items():
            if isinstance(link, h5py.ExternalLink):
                raise InputError(f"{whole.path}: {name} links to another file, which a log may not")
        whole.maker = _maker(file, links)
        about = dict(file.attrs)
        for name in (name for name, link in links.items() if isinstance(link, h5py.HardLink)):
            array = file[name]
            about |= {key: array.attrs[key] for key in array.attrs if _NAMES.fullmatch(key) and key not in about}
            if not isinstance(array, h5py.Dataset):
                continue
            if array.is_virtual or array.external:
                raise InputError(f"{whole.path}: {name} is stored in another file, which a log's arrays may not be")
            if _describes(name, array.shape, array.dtype):
                budget.spend(array.nbytes)
                about[name] = array[()]
                continue
            match = _EPISODE.fullmatch(name)
            key = match[2] if match else name
            episode = episodes[int(match[1]) if match else -1]
            episode.number = int(match[1]) if match else whole.number
            if key.startswith("next_obs/") or key == "compress_len" or (key == "states" and whole.maker):
                continue  # the same again, the pictures' sizes, and the simulator's own state
            if _is_pictures(key, array):
                episode.pictures[key.rpartition("/")[2].removesuffix("_image")[:200]] = name
            elif _is_signal(array.shape, array.dtype):
                budget.spend(array.size)
                episode.arrays[key] = array[()]
        rate = _robomimics_rate(file) if whole.maker == "robomimic" else _rate(about)
    names = _names(about)
    kept = (episodes[number] for number in sorted(episodes) if number >= 0 or len(episodes) == 1)
    return [replace(each, rate=rate, names=names) for each in kept]


def _maker(file: h5py.File, links: Mapping[str, object]) -> str:
    if "observations/qpos" in links:
        return "aloha"
    return "robomimic" if isinstance(links.get("data"), h5py.HardLink) and "env_args" in file["data"].attrs else ""


def _robomimics_rate(file: h5py.File) -> float | None:
    with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        arguments = json.loads(file["data"].attrs["env_args"])
        is_robosuite = arguments.get("type") == 1
        return _rate(arguments["env_kwargs"]) or (_ROBOSUITE_RATE if is_robosuite else None)
    return _rate(file.attrs)


def _rate(about: Mapping[str, Any]) -> float | None:
    for key in _RATES:
        value = np.asarray(about.get(key))
        if value.size == 1 and value.dtype.kind in "iuf" and 1e-5 <= value.item() <= 1e5:
            return 1 / float(value.item()) if key == "dt" else float(value.item())
    return None


def _names(about: Mapping[str, Any]) -> tuple[str, ...]:
    """A list, or one text that lists them. Those that are said to be the joints' come before plain ``names``."""
    matches = sorted(filter(None, map(_NAMES.fullmatch, about)), key=lambda match: bool(match[1]))
    for match in matches:
        items = np.ravel(about[match[0]]).tolist()
        texts = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in items]
        if all(isinstance(each, str) for each in texts):
            names = re.findall(r"[\w./-]+", texts[0]) if len(texts) == 1 and "," in texts[0] else texts
            if 1 < len(set(names)) == len(names):
                return tuple(names)
    return ()


def _is_pictures(key: str, array: h5py.Dataset) -> bool:
    """Raw, or one compressed picture a row: padded, or of its own length."""
    if array.ndim == 4:
        return bool(array.dtype == np.uint8 and array.shape[3] == 3)
    is_packed = (array.ndim == 2 and array.dtype == np.uint8) or (array.ndim == 1 and array.dtype.kind in "OS")
    return is_packed and bool(re.search("image|rgb|cam", key)) and "depth" not in key
