"""A policy bundle: a zip of manifest, ONNX graph and optional weights, named by the SHA-256 of the whole file."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
import onnxruntime

from twindeck.comms.messages import PolicyInfo
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.policy.conventions import ACTIONS
from twindeck.twin.policy.manifest import MANIFEST, Manifest

MAX_BUNDLE_BYTES = 128 * 1024 * 1024
_GRAPH = "policy.onnx"
_WEIGHTS = "weights.safetensors"


def pack(manifest: Manifest, graph: bytes, weights: bytes = b"") -> bytes:
    """The same content always gives the same bytes."""
    members = {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)), _GRAPH: graph, _WEIGHTS: weights}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            if content:
                archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


class Bundle:
    """A checked bundle, ready to run."""

    def __init__(self, data: bytes, source: str = "the policy") -> None:
        self.data = data
        self.hash = hashlib.sha256(data).hexdigest()
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BUNDLE_BYTES:
                    raise ValueError("it unpacks to more than 128 MiB")
                self.manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
                graph = archive.read(_GRAPH)
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError, EOFError) as error:
            raise InputError(f"{source} is not a policy bundle: {error}") from error
        self._centre = np.array(self.manifest.centre)
        self._scale = np.array(self.manifest.scale)
        self._run = onnxruntime.RunOptions()
        try:
            self._session = _session(graph)
            self._inputs, outputs = (
                [each.name for each in ends] for ends in (self._session.get_inputs(), self._session.get_outputs())
            )
            memories = 1 if self.manifest.memory else 0
            if len(self._inputs) != 1 + memories or len(outputs) - memories not in (1, 2):
                raise ValueError(
                    "it must take the observation and give the mean, then perhaps the spread, each then any memory"
                )
            self._gives_spread = len(outputs) - memories == 2
            mean, spread = self.act(np.append(self._centre, np.zeros(self.manifest.memory)))
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"the graph of {source} is refused: {error}") from error
        spreads = ACTIONS if self._gives_spread else 0
        if mean.shape != (ACTIONS + self.manifest.memory,) or spread.shape != (spreads,):
            raise InputError(f"the graph of {source} must give {ACTIONS} actions, and a memory as large as it takes")

    @classmethod
    def read(cls, path: Path) -> "Bundle":
        if path.stat().st_size > MAX_BUNDLE_BYTES:
            raise InputError(f"{path} is larger than the 128 MiB that a bundle may be")
        return cls(path.read_bytes(), str(path))

    @property
    def info(self) -> PolicyInfo:
        return PolicyInfo(self.manifest.name, self.hash, self.manifest.note)

    def act(self, observation: Floats) -> tuple[Floats, Floats]:
        seen = ((observation[: len(self._centre)] - self._centre) / self._scale).astype(np.float32)[None]
        given = (seen, observation[len(self._centre) :].astype(np.float32)[None]) if self.manifest.memory else (seen,)
        mean, *rest = self._session.run(None, dict(zip(self._inputs, given, strict=True)), self._run)
        spread = (
            np.maximum(rest[0].ravel(), self.manifest.spread_floor, dtype=float) if self._gives_spread else np.zeros(0)
        )
        return (np.append(mean, rest[-1]) if self.manifest.memory else mean.ravel()).astype(float), spread

    @property
    def weights(self) -> bytes:
        """In safetensors, if it has any."""
        with zipfile.ZipFile(io.BytesIO(self.data)) as archive:
            return archive.read(_WEIGHTS) if _WEIGHTS in archive.namelist() else b""

    def interrupt(self) -> None:
        running = self._run
        self._run = onnxruntime.RunOptions()
        running.terminate = True


def _session(graph: bytes) -> Any:
    for part in _parts(onnx.load_model_from_string(graph)):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location == part.EXTERNAL):
            raise ValueError("it keeps data in another file")
        if isinstance(part, onnx.NodeProto) and part.domain not in ("", "ai.onnx"):
            raise ValueError(f"it uses the custom operator {part.domain}.{part.op_type}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _parts(message: Any) -> Iterator[Any]:
    """Every protobuf message inside, so that subgraphs and attributes are checked too."""
    yield message
    for field, value in message.ListFields():
        if field.type == field.TYPE_MESSAGE:
            children = value if field.is_repeated else [value]
            for child in children:
                yield from _parts(child)
