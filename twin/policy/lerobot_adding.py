"""A bundle from a LeRobot ACT checkpoint. LeRobot exports it, and the bundle must then give LeRobot's own actions."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.picture_effects import resized
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.policy.bundle import MAX_BUNDLE_BYTES, Bundle, pack, too_large
from twindeck.twin.policy.fit import check_fit
from twindeck.twin.policy.lerobot_checkpoint import Checkpoint
from twindeck.twin.policy.lerobot_manifest import CheckpointSettings, manifest_fields
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.policy.picture_inputs import still
from twindeck.twin.policy.registry import check_spelling
from twindeck.twin.spec.loading import read_toml
from twindeck.twin.spec.validation import naming_lines

TOLERANCE = 1e-4
"""In SI units, between the bundle's actions and LeRobot's."""
EXPORTER = Path(__file__).parents[1] / "training" / "lerobot_export.py"
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "WANDB_MODE": "disabled"}
_PROBES = 3
_PROBE_PICTURE = (48, 64, 3)
_EXPORT_SECONDS = 1200
Probes = Mapping[str, NDArray[Any]]
"""For each input, a few of its values as the dataset has them. A picture is (height, width, 3) in bytes."""


@dataclass(frozen=True)
class CheckpointSource:
    folder: Path
    settings: Path | None = None
    dataset: Path | None = None
    environment: Path | None = None  # one that has LeRobot, or its Python


def bundled_checkpoint(source: CheckpointSource, name: str, parent: str, model: Model | None) -> tuple[Bundle, float]:
    """With the largest difference from LeRobot's actions. ``parent`` is a hash, if it has one."""
    checkpoint = Checkpoint.read(source.folder, source.dataset)
    settings = read_toml(source.settings, CheckpointSettings)[0] if source.settings else CheckpointSettings()
    name = name or settings.name or checkpoint.name
    check_spelling(name)
    with naming_lines(source.settings) if source.settings else nullcontext():
        manifest = manifest_from({"name": name, "parent": parent, **manifest_fields(checkpoint, settings, model)})
    probes = _probes(checkpoint, manifest)
    graph, answers = exported(checkpoint.folder, probes, _python_of(source.environment))
    bundle = Bundle(pack(manifest, graph), str(source.folder))
    if model is not None:
        check_fit(bundle, model.stock, model.cell.task, model.cell.cameras)
    difference = _largest_difference(bundle, probes, answers)
    if not difference <= TOLERANCE:
        raise InputError(f"the export of {source.folder} differs from LeRobot's own actions by {difference:.2g}")
    return bundle, difference


def _python_of(environment: Path | None) -> Path:
    if environment is None:
        if find_spec("lerobot") is None:
            raise InputError(
                "a checkpoint is exported by LeRobot: name an environment that has it, as --lerobot FOLDER"
            )
        return Path(sys.executable)
    for python in (environment, environment / "bin" / "python", environment / "Scripts" / "python.exe"):
        if python.is_file():
            return python.absolute()
    raise InputError(f"{environment} is neither a Python environment nor its python")


def exported(checkpoint: Path, probes: Probes, python: Path) -> tuple[bytes, Floats]:
    """The graph, and LeRobot's chunk of actions for each probe."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = {"probes": folder / "probes.npz", "answers": folder / "answers.npy", "graph": folder / "policy.onnx"}
        np.savez(files["probes"], allow_pickle=False, **probes)
        request = folder / "request.json"
        request.write_text(json.dumps({"checkpoint": checkpoint.absolute(), **files}, default=str), encoding="utf-8")
        try:
            done = subprocess.run(
                [python, EXPORTER, request], env=os.environ | OFFLINE, capture_output=True, timeout=_EXPORT_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise InputError(f"LeRobot did not export {checkpoint} within {_EXPORT_SECONDS} s") from error
        if done.returncode or not files["graph"].is_file():
            lines = done.stderr.decode(errors="replace").splitlines()
            last = max((index for index, line in enumerate(lines) if line.startswith("  ")), default=-1)
            cause = " ".join(lines[last + 1 :])[:400] or f"it ended with status {done.returncode}"
            raise InputError(f"{python}, which needs lerobot and onnx, could not export {checkpoint}: {cause}")
        if files["graph"].stat().st_size > MAX_BUNDLE_BYTES:
            raise too_large(checkpoint)
        return files["graph"].read_bytes(), np.load(files["answers"]).astype(float)


def _largest_difference(bundle: Bundle, probes: Probes, answers: Floats) -> float:
    """In SI units. The probes go the whole way that a robot's state and pictures go."""
    manifest = bundle.manifest
    differences = []
    for index, answer in enumerate(answers):
        states = {name: probes[name][index] * each.scale + each.centre for name, each in manifest.inputs.items()}
        pictures = {camera: _noise(camera, index) for camera in manifest.cameras}
        actions = bundle.act(states | still(manifest, pictures), np.zeros(0)).actions
        differences.append(np.abs(actions - answer) * manifest.actions[0].scale)
    return float(np.max(differences))


def _noise(camera: str, probe: int) -> Pixels:
    return np.random.default_rng([probe, *camera.encode()]).integers(0, 256, _PROBE_PICTURE, np.uint8)


def _probes(checkpoint: Checkpoint, manifest: Manifest) -> dict[str, NDArray[Any]]:
    """States around the dataset's mean, and a picture of noise for each camera."""
    random = np.random.default_rng(0)
    probes: dict[str, NDArray[Any]] = {}
    for name, feature in checkpoint.inputs.items():
        if name in manifest.pictures:
            _, height, width = feature.shape
            camera = manifest.pictures[name].cameras[0]
            probes[name] = np.array([resized(_noise(camera, index), (width, height)) for index in range(_PROBES)])
        else:
            mean, spread = (checkpoint.statistics.get(f"{name}.{part}", np.ones(1)) for part in ("mean", "std"))
            size = feature.shape[0]
            values = np.resize(mean, size) + np.resize(spread, size) * random.standard_normal((_PROBES, size))
            probes[name] = values.astype(np.float32).astype(float)
    return probes
