"""What the protocols of policy servers share: msgpack frames that hold arrays, and the ways in which a call fails."""

import re
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

MAX_FRAME_BYTES = 64 * 1024 * 1024
_DEEPEST = 16


class PolicyError(Exception):
    """The server said so, or what it sent is not this protocol."""


class NoAnswer(PolicyError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"it gave no answer for {seconds * 1000:.0f} ms")
        self.seconds = seconds


def packed(content: object, fields_of: Callable[[NDArray[Any]], object]) -> bytes:
    def encoded(array: object) -> object:
        if not isinstance(array, np.ndarray):
            raise NotImplementedError(f"{type(array).__name__} cannot be sent")
        return fields_of(array)

    return msgspec.msgpack.encode(content, enc_hook=encoded)


def unpacked(frame: bytes, array_in: Callable[[dict[Any, Any]], NDArray[Any] | None]) -> Any:
    """``array_in`` gives the array that a map stands for, if it does."""

    def decoded(content: Any, depth: int) -> Any:
        if not depth:
            raise ValueError("it is nested too deeply")
        if isinstance(content, list):
            return [decoded(each, depth - 1) for each in content]
        if not isinstance(content, dict):
            return content
        if (array := array_in(content)) is not None:
            return array
        return {key: decoded(value, depth - 1) for key, value in content.items()}

    try:
        return decoded(msgspec.msgpack.decode(frame), _DEEPEST)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise PolicyError(f"a message cannot be read: {error}") from error


def number_type(name: str) -> str:
    """Numbers only. msgpack-numpy itself would unpickle an array of objects."""
    if not re.fullmatch(r"[<>|=]?[biuf]\d", name):
        raise ValueError("an array is not of numbers")
    return name
