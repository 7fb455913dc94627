"""An ONNX graph that is safe to run, and the shapes of what it takes and gives."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from twindeck.twin.errors import InputError, listed

_TYPES = {"float": np.float32, "double": np.float64, "float16": np.float16}
_INTEGER_TYPES = {"int64": np.int64, "int32": np.int32, "uint8": np.uint8}
_MOST_NUMBERS = 50_000_000


@dataclass(frozen=True)
class GraphInput:
    """A dimension that the graph leaves open is 1, but for the last of several, which takes what is left over."""

    name: str
    shape: tuple[int, ...]
    dtype: Any
    dimensions: tuple[int | None, ...]  # as the graph declares them

    @property
    def integer(self) -> bool:
        return self.dtype in _INTEGER_TYPES.values()

    @property
    def size(self) -> int | None:
        return None if -1 in self.shape else math.prod(self.shape)


class Graph:
    """Raises ``ValueError``, or whatever onnxruntime does."""

    def __init__(self, data: bytes) -> None:
        for part in _parts(onnx.load_model_from_string(data)):
            if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location == part.EXTERNAL):
                raise ValueError("it keeps data in another file")
            if isinstance(part, onnx.NodeProto) and part.domain not in ("", "ai.onnx"):
                raise ValueError(f"it uses the custom operator {part.domain}.{part.op_type}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
        self._run = onnxruntime.RunOptions()
        self.inputs = {each.name: _described(each) for each in self._session.get_inputs()}
        self.outputs: list[str] = [each.name for each in self._session.get_outputs()]

    def reshape(self, name: str, shape: tuple[int, ...]) -> None:
        """Settles the dimensions that it leaves open for that input."""
        self.inputs[name] = replace(self.inputs[name], shape=shape)

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
        given = {name: inputs[name].astype(each.dtype).reshape(each.shape) for name, each in self.inputs.items()}
        return dict(zip(self.outputs, self._session.run(self.outputs, given, self._run), strict=True))

    def interrupt(self) -> None:
        running = self._run
        self._run = onnxruntime.RunOptions()
        running.terminate = True


def with_its_data(path: Path, most_bytes: int) -> bytes:
    """A graph's file, with the weights that torch writes beside it. Only a file that is named after it is read."""
    data = path.read_bytes()
    with suppress(DecodeError):
        model = onnx.load_model_from_string(data)
        tensors = [part for part in _parts(model) if isinstance(part, onnx.TensorProto)]
        names = {entry.value for each in tensors for entry in each.external_data if entry.key == "location"}
        if names and names <= {f"{path.name}.data", f"{path.name}_data", f"{path.stem}.data"}:
            if sum(path.with_name(name).stat().st_size for name in names) > most_bytes:
                raise InputError(f"the weights of {path} are larger than a bundle may be")
            try:
                onnx.load_external_data_for_model(model, str(path.parent))
            except (ValueError, onnx.checker.ValidationError) as error:
                raise InputError(f"the weights of {path} cannot be read: {error}") from error
            return bytes(model.SerializeToString())
    return data


def resolved(name: str, names: Sequence[str], kind: str) -> str:
    """``#0`` is the first, and ``#-1`` the last."""
    place = name.removeprefix("#")
    if name != place and place.removeprefix("-").isdecimal() and -len(names) <= int(place) < len(names):
        return names[int(place)]
    if name not in names:
        raise ValueError(f"it has no {kind} {name!r}; its {kind}s are {listed(names)}")
    return name


def _described(end: Any) -> GraphInput:
    kind = end.type.removeprefix("tensor(").removesuffix(")")
    dtype = (_TYPES | _INTEGER_TYPES).get(kind)
    if dtype is None:
        raise ValueError(f"its input {end.name!r} is a {end.type}, and not an array of numbers")
    shape = [size if isinstance(size, int) else 1 for size in end.shape]
    if len(shape) > 1 and not isinstance(end.shape[-1], int):
        shape[-1] = -1
    if abs(math.prod(shape)) > _MOST_NUMBERS:
        raise ValueError(f"its input {end.name!r} has more than {_MOST_NUMBERS:,} numbers")
    dimensions = tuple(size if isinstance(size, int) else None for size in end.shape)
    return GraphInput(end.name, tuple(shape), dtype, dimensions)


def _parts(message: Any) -> Iterator[Any]:
    """Every protobuf message inside, so that subgraphs and attributes are checked too."""
    yield message
    for field, value in message.ListFields():
        if field.type == field.TYPE_MESSAGE:
            for child in value if field.is_repeated else [value]:
                yield from _parts(child)
