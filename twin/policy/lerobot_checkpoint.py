"""What a LeRobot checkpoint's folder says, read without LeRobot. Whatever could run code, or that a graph could not
reproduce, is refused here.
"""

import json
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed

STATE = "observation.state"
OBJECTS = "observation.environment_state"
ACTION = "action"
_WEIGHTS = "model.safetensors"
_BEFORE, _AFTER = "policy_preprocessor.json", "policy_postprocessor.json"
_RENAMING, _NORMALISING = "rename_observations_processor", "normalizer_processor"
_STEPS = (_RENAMING, "to_batch_processor", "device_processor", _NORMALISING, "unnormalizer_processor")
_OUR_COLUMNS = ("intervention", "next.success", "next.done")
_MOST_BYTES = 16 * 1024 * 1024  # of each file but the weights
_NUMBER_TYPES = {"F32": "<f4", "F64": "<f8"}
_Content = TypeVar("_Content")


class CheckpointFeature(Struct):
    type: str
    shape: Annotated[tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(min_length=1, max_length=3)]


class _PolicyType(Struct):
    type: str


class ActConfig(Struct):
    input_features: Annotated[dict[str, CheckpointFeature], Meta(max_length=16)]
    output_features: dict[str, CheckpointFeature]
    chunk_size: Annotated[int, Meta(ge=1, le=1000)]
    n_action_steps: Annotated[int, Meta(ge=1, le=1000)]
    vision_backbone: Annotated[str, Meta(pattern=r"\Aresnet\d+\Z")] = "resnet18"
    temporal_ensemble_coeff: float | None = None


class _ProcessorStep(Struct):
    registry_name: str = ""
    state_file: str = ""
    config: dict[str, Any] = {}
    by_class: str = msgspec.field(default="", name="class")


class _Processor(Struct):
    steps: list[_ProcessorStep]


class _DatasetPlace(Struct):
    repo_id: str = ""
    root: str | None = None


class _TrainConfig(Struct):
    dataset: _DatasetPlace


class _DatasetFeature(Struct):
    names: Any = None
    unit: Any = None


class DatasetInfo(Struct):
    fps: float
    features: dict[str, _DatasetFeature]

    def names(self, key: str) -> list[str]:
        """Older datasets have them in a table, such as under ``motors``."""
        names = self.features[key].names if key in self.features else None
        if isinstance(names, dict) and len(names) == 1:
            (names,) = names.values()
        return list(map(str, names)) if isinstance(names, list) else []


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    config: ActConfig
    inputs: dict[str, CheckpointFeature]
    """Under the dataset's names."""
    statistics: dict[str, Floats]
    """Of the whole dataset, under names such as ``action.max``."""
    dataset: DatasetInfo | None

    @classmethod
    def read(cls, given: Path, dataset: Path | None) -> "Checkpoint":
        """``given`` may be a folder above ``pretrained_model``. By default the dataset is where training found it."""
        folder = _model_folder(given)
        if (kind := _read(folder / "config.json", _PolicyType).type) != "act":
            raise InputError(f"{given} is a {kind[:40]!r} policy, and only ACT can be exported: serve it instead")
        config = _read(folder / "config.json", ActConfig)
        if not (folder / _WEIGHTS).is_file():
            raise InputError(f"{folder} has no {_WEIGHTS}, and no other kind of weights is loaded")
        if not ((folder / _BEFORE).is_file() and (folder / _AFTER).is_file()):
            raise InputError(f"{folder} has no processor files: convert it with LeRobot's migrate_policy_normalization")
        steps = {each.registry_name: each for each in (*_steps(folder / _AFTER), *_steps(folder / _BEFORE))}
        if _NORMALISING not in steps or not steps[_NORMALISING].state_file:
            raise InputError(f"{folder / _BEFORE} has no statistics to normalise with")
        renamed = steps[_RENAMING].config.get("rename_map") if _RENAMING in steps else None
        original = {str(new): old for old, new in renamed.items()} if isinstance(renamed, dict) else {}
        inputs = {original.get(name, name): each for name, each in config.input_features.items()}
        pictures = [name for name, each in inputs.items() if each.type == "VISUAL" and each.shape[:-2] == (3,)]
        if strangers := [name for name in inputs if name not in (STATE, OBJECTS, *pictures)]:
            used = {name: each for name, each in inputs.items() if name not in strangers}
            if any(inputs[name].type != "STATE" for name in strangers):
                raise InputError(f"{given} takes {listed(strangers)}, which no cell gives")
            inputs = used  # ACT lists every state of its dataset, and reads only the one
        if ACTION not in config.output_features:
            raise InputError(f"{given} gives no {ACTION}")
        statistics = _arrays(folder / steps[_NORMALISING].state_file)
        found = _read(dataset / "meta" / "info.json", DatasetInfo) if dataset else _trained_on(folder, statistics)
        return cls(folder, config, inputs, statistics, found)

    @property
    def name(self) -> str:
        """That of the training run."""
        folder = self.folder.resolve()
        if folder.name == "pretrained_model":
            folder = folder.parents[2] if folder.parents[1].name == "checkpoints" else folder.parent
        return re.sub(r"[^\w.-]+", "-", folder.name).lstrip(".-")[:40]

    @property
    def is_ours(self) -> bool:
        """Whether twindeck wrote its dataset, which is then in SI units."""
        if self.dataset is not None:
            return ACTION in self.dataset.features and self.dataset.features[ACTION].unit == "SI"
        return all(f"{name}.mean" in self.statistics for name in _OUR_COLUMNS)

    @property
    def rate(self) -> float | None:
        """Without the dataset, its statistics tell: the last frame's number over its time."""
        if self.dataset is not None:
            return self.dataset.fps
        frames, seconds = (
            self.statistics.get(f"{name}.max", np.zeros(1)).max() for name in ("frame_index", "timestamp")
        )
        return round(float(frames / seconds), 2) if seconds > 0 and frames > 0 else None


def _model_folder(given: Path) -> Path:
    runs = given / "checkpoints" if (given / "checkpoints").is_dir() else given
    numbered = sorted((each for each in runs.iterdir() if each.name.isdecimal()), key=lambda each: -int(each.name))
    for folder in (given, *(each / "pretrained_model" for each in (given, runs / "last", *numbered))):
        if (folder / "config.json").is_file():
            return folder
    raise InputError(f"{given} is not a LeRobot checkpoint: it has no config.json, and no pretrained_model with one")


def _bytes(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is larger than 16 MiB")
    return path.read_bytes()


def _read(path: Path, kind: type[_Content]) -> _Content:
    try:
        return msgspec.convert(json.loads(_bytes(path)), kind)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _steps(path: Path) -> list[_ProcessorStep]:
    """LeRobot would import any class that one names."""
    steps = _read(path, _Processor).steps
    for step in steps:
        if step.registry_name not in _STEPS:
            name = (step.registry_name or step.by_class)[:80]
            raise InputError(f"{path} has the step {name!r}, which is not one of ACT's usual ones")
        if step.state_file and not re.fullmatch(r"[\w.-]+\.safetensors", step.state_file):
            raise InputError(f"{path} names {step.state_file[:80]!r}, which is not a safetensors file beside it")
        if step.state_file and not path.with_name(step.state_file).is_file():
            raise InputError(f"{path.with_name(step.state_file)} does not exist, and has the normalisation")
    return steps


def _arrays(path: Path) -> dict[str, Floats]:
    """Those of a safetensors file, each flat. The library for it is not needed where policies only run."""
    data = _bytes(path)
    start = 8 + int.from_bytes(data[:8], "little")
    try:
        return {
            name: np.frombuffer(data[start:][slice(*each["data_offsets"])], _NUMBER_TYPES[each["dtype"]]).astype(float)
            for name, each in json.loads(data[8:start]).items()
            if each.get("dtype") in _NUMBER_TYPES
        }
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not a safetensors file") from error


def _trained_on(folder: Path, statistics: dict[str, Floats]) -> DatasetInfo | None:
    """Only if it still has the actions that training saw."""
    try:
        place = _read(folder / "train_config.json", _TrainConfig).dataset
    except InputError:
        return None
    hub = Path(os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface"))
    root = Path(place.root) if place.root else Path(os.environ.get("HF_LEROBOT_HOME", hub / "lerobot")) / place.repo_id
    for base in (Path.cwd(), *folder.resolve().parents):
        try:
            mean = _read(base / root / "meta" / "stats.json", dict[str, dict[str, Any]])[ACTION]["mean"]
            pairs = zip(mean, statistics[f"{ACTION}.mean"], strict=True)
            if all(math.isclose(*each, rel_tol=1e-5, abs_tol=1e-7) for each in pairs):
                return _read(base / root / "meta" / "info.json", DatasetInfo)
        except (InputError, OSError, KeyError, TypeError, ValueError):
            continue
    return None
