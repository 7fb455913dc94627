"""The error that users see as one line."""

import errno
import threading
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Literal

from msgspec import Struct

from twindeck.comms.phrases import Phrase, Words, phrase, said, verbatim

EXTRAS = {
    **dict.fromkeys(("greenlet", "gymnasium", "stable_baselines3"), "train"),
    **dict.fromkeys(("onnxscript", "pyarrow", "safetensors", "torch"), "train"),
    **dict.fromkeys(("plotly", "psutil", "rerun"), "bench"),
    "pybullet": "pybullet",
    "ray": "ray",
}
"""The extra that installs each optional module."""
_SYSTEM_ERRORS: dict[int | None, Phrase] = {
    errno.ENOSPC: phrase("No space left on device"),
    errno.EACCES: phrase("Permission denied"),
    errno.EROFS: phrase("Read-only file system"),
}


class InputError(Exception):
    """A file, name or value from the user is wrong. The text names the cause."""

    def __init__(self, text: Words) -> None:
        super().__init__(text if isinstance(text, Phrase) else " ".join(text.split()))


class WrongValue(InputError):
    """In a cell or map file, at ``key``, such as ``driver.kind``. ``naming_lines`` adds where that is."""

    def __init__(self, text: str, key: str) -> None:
        super().__init__(text)
        self.key = key


MapKey = Literal[
    "columns", "angles", "times", "rate", "efforts", "prefix", "decimal", "quaternions", "base_angles", "base_lengths"
]


class MapQuestion(Struct, frozen=True):
    """``key`` is the map's key that answers it, with one of the ``choices``, or else a table's columns are wanted."""

    key: MapKey = "columns"
    choices: tuple[str, ...] = ()
    joints: tuple[str, ...] = ()  # those that an answer may give a gain for


class NeedsMap(InputError):
    """A log could be read, or given a verdict, if the user said more."""

    def __init__(self, text: str, question: MapQuestion | None = None) -> None:
        super().__init__(text)
        self.question = question or MapQuestion()


class UnstableSimulation(InputError):
    pass


class MissingExtra(InputError):
    def __init__(self, module: str) -> None:
        super().__init__(f"this needs {module}: in the twindeck folder, run pip install '.[{EXTRAS[module]}]'")


def missing_module(name: str) -> InputError:
    package = name.partition(".")[0]
    if package in EXTRAS:
        return MissingExtra(package)
    return InputError(f"this needs {name}, which is not installed: in the twindeck folder, run pip install '.'")


def require(*modules: str) -> None:
    """Optional ones, before the work that needs them begins."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtra(module)


def explained(error: BaseException) -> Phrase:
    """In one line. One that nobody expected comes with its type."""
    if error.args and isinstance(error.args[0], Phrase):
        return error.args[0]
    if isinstance(error, OSError) and error.strerror:
        cause = said(error.strerror, _SYSTEM_ERRORS.get(error.errno))
        return phrase("%1: %2", cause, error.filename) if error.filename else cause
    if isinstance(error, InputError):
        return verbatim(str(error))
    return verbatim(" ".join(f"{type(error).__name__}: {error}".split())[:300])


def described(error: BaseException) -> str:
    """``explained``, in English."""
    return str(explained(error))


def thread_failure(death: threading.ExceptHookArgs) -> Phrase:
    name = death.thread.name if death.thread else "worker"
    return phrase("the %1 thread failed (%2)", name, explained(death.exc_value or death.exc_type()))


def listed(names: Iterable[str], most: int = 12, longest: int = 40) -> str:
    """Names for an error message, cut short where there are many."""
    shown = [name[:longest] for name in names]
    return (", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")) or "none"
