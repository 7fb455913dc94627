"""The error that users see as one line."""

import threading
from collections.abc import Iterable
from importlib.util import find_spec

EXTRAS = {
    **dict.fromkeys(("gymnasium", "onnxscript", "pyarrow", "safetensors", "torch"), "train"),
    **dict.fromkeys(("plotly", "psutil", "rerun"), "bench"),
    "pybullet": "pybullet",
    "ray": "ray",
}
"""The extra that installs each optional module."""


class InputError(Exception):
    """A file, name or value from the user is wrong. The text names the cause."""

    def __init__(self, text: str) -> None:
        super().__init__(" ".join(text.split()))


class WrongValue(InputError):
    """In a cell or map file, at ``key``, such as ``driver.kind``. ``naming_lines`` adds where that is."""

    def __init__(self, text: str, key: str) -> None:
        super().__init__(text)
        self.key = key


class NeedsMap(InputError):
    """A log could be read if the user said more. ``question`` is ``columns`` or ``angles``."""

    def __init__(self, text: str, question: str = "columns") -> None:
        super().__init__(text)
        self.question = question


class MissingExtra(InputError):
    def __init__(self, module: str) -> None:
        super().__init__(f"this needs {module}: in the twindeck folder, run pip install '.[{EXTRAS[module]}]'")


def require(*modules: str) -> None:
    """Optional ones, before the work that needs them begins."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtra(module)


def described(error: BaseException) -> str:
    """In one line. One that nobody expected comes with its type."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, InputError):
        return str(error)
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def thread_failure(death: threading.ExceptHookArgs) -> str:
    cause = described(death.exc_value or death.exc_type())
    return f"the {death.thread.name if death.thread else 'worker'} thread failed ({cause})"


def listed(names: Iterable[str], most: int = 12, longest: int = 40) -> str:
    """Names for an error message, cut short where there are many."""
    shown = [name[:longest] for name in names]
    return (", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")) or "none"
