"""A policy bundle: a zip of manifest, ONNX graph and optional weights, named by the SHA-256 of the whole file."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from twindeck.comms.messages import PolicyInfo
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, WrongValue, listed
from twindeck.twin.physics.picture_effects import resized
from twindeck.twin.policy.adaptation import ADAPTATION, Adaptation
from twindeck.twin.policy.graph import Graph, resolved
from twindeck.twin.policy.manifest import MANIFEST, Input, Inputs, Manifest, PolicyAnswer
from twindeck.twin.policy.manifest_files import decoded_manifest
from twindeck.twin.policy.picture_format import PictureFormat, least_size
from twindeck.twin.policy.picture_inputs import picture_arrays, still, videos_in
from twindeck.twin.spec.camera_geometry import Size
from twindeck.twin.spec.validation import blamed_on

MAX_BUNDLE_BYTES = 256 * 1024 * 1024
GRAPH = "policy.onnx"
WEIGHTS = "weights.safetensors"
_NOTHING = np.zeros(0)


def too_large(path: Path) -> InputError:
    return InputError(f"{path} is larger than the 256 MiB that a bundle may be")


def pack(manifest: Manifest, graph: bytes, weights: bytes = b"", more: Mapping[str, bytes] | None = None) -> bytes:
    """The same content always gives the same bytes. ``more`` are other members, by name."""
    members = {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)), GRAPH: graph, WEIGHTS: weights}
    members |= more or {}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            if content:
                archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


class Bundle:
    """A checked bundle, ready to run. Whether it fits a cell is for ``check_fit`` to say."""

    def __init__(self, data: bytes, source: str = "the policy") -> None:
        self.data = data
        self.hash = hashlib.sha256(data).hexdigest()
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if max(len(data), sum(member.file_size for member in archive.infolist())) > MAX_BUNDLE_BYTES:
                    raise ValueError("it unpacks to more than 256 MiB")
                self.manifest = decoded_manifest(archive.read(MANIFEST))
                if self.manifest.served is not None:
                    raise ValueError("a server runs it, and a robot reaches only the servers in its own cell file")
                graph = archive.read(GRAPH)
            self.adaptation = Adaptation.read(self.member(ADAPTATION))
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError, EOFError, InputError) as error:
            raise InputError(f"{source} is not a policy bundle: {error}") from error
        try:
            self._graph = Graph(graph)
            self._match_inputs()
            self._match_outputs()
        except WrongValue as error:
            raise WrongValue(f"the graph of {source} is refused: {error}", error.key) from error
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"the graph of {source} is refused: {error}") from error

    @classmethod
    def read(cls, path: Path) -> "Bundle":
        if path.stat().st_size > MAX_BUNDLE_BYTES:
            raise too_large(path)
        return cls(path.read_bytes(), str(path))

    @property
    def info(self) -> PolicyInfo:
        return PolicyInfo(self.manifest.name, self.hash, self.manifest.note)

    @property
    def weights(self) -> bytes:
        """In safetensors, if it has any."""
        return self.member(WEIGHTS)

    def member(self, name: str) -> bytes:
        """Empty if it has none of that name."""
        with zipfile.ZipFile(io.BytesIO(self.data)) as archive:
            return archive.read(name) if name in archive.namelist() else b""

    def repacked(self, manifest: Manifest, more: Mapping[str, bytes]) -> bytes:
        """The same graph under another manifest. ``more`` join its members, or replace them."""
        with zipfile.ZipFile(io.BytesIO(self.data)) as archive:
            members = {name: archive.read(name) for name in archive.namelist() if name != MANIFEST}
        return pack(manifest, b"", more={**members, **more})

    def picture_size(self, camera: str) -> Size | None:
        """The least that loses nothing. None if it needs the camera's own aspect ratio."""
        return least_size(self.formats.values(), camera)

    def act(self, inputs: Inputs, memory: Floats) -> PolicyAnswer:
        given = {
            own: (inputs[name].reshape(history, -1) - centre) / scale
            for name, (own, history, centre, scale) in self._inputs.items()
        }
        if self.formats:
            given |= self._picture_arrays(inputs)
        if self._memory:
            pieces = np.split(memory if len(memory) else np.zeros(self._memory_ends[-1]), self._memory_ends[:-1])
            given |= zip(self._memory, pieces, strict=True)
        outputs = self._graph.run(given)
        actions = outputs[self._output].reshape(self.steps, -1).astype(float)
        spread = remembered = _NOTHING
        if self._spread:
            spread = np.maximum(outputs[self._spread].ravel()[: self.size], self.manifest.spread_floor, dtype=float)
        if self._memory:
            remembered = np.concatenate([outputs[name].ravel() for name in self._memory.values()], dtype=float)
        return PolicyAnswer(actions, spread, remembered)

    def interrupt(self) -> None:
        self._graph.interrupt()

    def _picture_arrays(self, inputs: Inputs) -> dict[str, NDArray[Any]]:
        videos = videos_in(inputs, self.manifest)
        for camera in videos.keys() & self.adaptation.adapters:
            size = self.picture_size(camera)
            reduced = (resized(each, size) if size else each for each in videos[camera])
            videos[camera] = list(map(self.adaptation.adapters[camera], reduced))
        arrays = picture_arrays(videos, self.manifest, self.formats)
        return {self._pictured[name]: array for name, array in arrays.items()}

    def _match_inputs(self) -> None:
        graph, manifest = self._graph, self.manifest
        names = list(graph.inputs)
        self._memory = {
            _named(given, names, "input", f"memory.{given}"): _named(taken, graph.outputs, "output", f"memory.{given}")
            for given, taken in manifest.memory.items()
        }
        self._memory_ends = np.cumsum([graph.inputs[name].size or 1 for name in self._memory])
        self._inputs = {
            name: (
                _named(name, names, "input", f"inputs.{name}"),
                each.history,
                np.array(each.centre),
                np.array(each.scale),
            )
            for name, each in manifest.inputs.items()
        }
        self._pictured = {name: _named(name, names, "input", f"pictures.{name}") for name in manifest.pictures}
        fed = [*(own for own, *_ in self._inputs.values()), *self._memory, *self._pictured.values()]
        if unfed := [name for name in names if name not in fed]:
            raise WrongValue(f"the manifest gives nothing for its input {listed(unfed)}", "inputs")
        if len(fed) > len(names):
            raise WrongValue("the manifest gives one of its inputs twice", "inputs")
        self.input_sizes = {name: graph.inputs[own].size for name, (own, *_) in self._inputs.items()}
        """None where the graph takes any."""
        for name, size in self.input_sizes.items():
            _check_normalisation(name, manifest.inputs[name], size)
        self.formats: dict[str, PictureFormat] = {}
        for name, own in self._pictured.items():
            end = graph.inputs[own]
            with blamed_on(f"pictures.{name}"):
                self.formats[name] = PictureFormat(manifest.pictures[name], end.dimensions, integer=end.integer)
            graph.reshape(own, self.formats[name].shape)

    def _match_outputs(self) -> None:
        graph, manifest = self._graph, self.manifest
        sizes = {own: history * max(centre.size, scale.size) for own, history, centre, scale in self._inputs.values()}
        zeros = {name: np.zeros(each.size or sizes.get(name, 1)) for name, each in graph.inputs.items()}
        # This also loads what pictures need, which must not wait for the first question.
        black = still(manifest, dict.fromkeys(manifest.cameras, np.zeros((1, 1, 3), np.uint8)))
        outputs = graph.run(zeros | self._picture_arrays(black))
        self._output = _named(manifest.output, graph.outputs, "output", "output")
        shape = outputs[self._output].shape
        self.size: int = shape[-1] if shape else 1
        """Of one action."""
        self.steps: int = outputs[self._output].size // self.size
        if manifest.horizon > self.steps:
            raise WrongValue(f"the horizon is {manifest.horizon} steps, and its chunk has only {self.steps}", "horizon")
        for given, taken in self._memory.items():
            if outputs[taken].size != graph.inputs[given].size:
                raise WrongValue(
                    f"its output {taken!r} has another size than the memory {given!r} that it is to feed", "memory"
                )
        spare = [name for name in graph.outputs if name not in (self._output, *self._memory.values())]
        self._spread = _named(manifest.spread, graph.outputs, "output", "spread") if manifest.spread else ""
        if not self._spread and len(spare) == 1 and outputs[spare[0]].size in (self.size, self.size * self.steps):
            self._spread = spare[0]
        if self._spread and outputs[self._spread].size < self.size:
            raise WrongValue(
                f"its output {self._spread!r} is too small to be the spread of {self.size} actions", "spread"
            )


def _named(name: str, names: Sequence[str], kind: str, key: str) -> str:
    try:
        return resolved(name, names, kind)
    except ValueError as error:
        raise WrongValue(str(error), key) from error


def _check_normalisation(name: str, given: Input, size: int | None) -> None:
    key = f"inputs.{name}"
    if size is not None and size % given.history:
        raise WrongValue(f"its input {name!r} takes {size} numbers, which is not {given.history} equal steps", key)
    for values in (given.centre, given.scale):
        if size is not None and isinstance(values, tuple) and len(values) * given.history != size:
            each_step = size // given.history
            raise WrongValue(
                f"its input {name!r} takes {each_step} numbers a step, and is normalised by {len(values)}", key
            )
