"""A frame or a pose as seven signals, whose names say what is where: ``/tf camera in base_link/x``.

So they can be plotted, and an export keeps them, like any other signals.
"""

import re
from typing import NamedTuple

NO_FRAME = "?"
"""The parent of a message that names none."""
_AXES = ("x", "y", "z", "qx", "qy", "qz", "qw")
_FIRST_COLUMN = re.compile(r"(\S+)(?: (\S+))? in (\S+)/x")


class FrameLink(NamedTuple):
    """``frame`` is empty for a pose, which goes by its topic's name."""

    topic: str
    frame: str
    parent: str

    @classmethod
    def of(cls, topic: str, frame: str, parent: str) -> "FrameLink":
        """tf ignores a slash before a frame's name."""
        return cls(_word(topic) or "/", _word(frame.lstrip("/")), _word(parent.lstrip("/")) or NO_FRAME)

    @classmethod
    def beginning_with(cls, column: str) -> "FrameLink | None":
        match = _FIRST_COLUMN.fullmatch(column)
        return cls(match[1], match[2] or "", match[3]) if match else None

    @property
    def columns(self) -> list[str]:
        name = f"{self.topic} {self.frame}".rstrip()
        return [f"{name} in {self.parent}/{axis}" for axis in _AXES]

    @property
    def is_tf(self) -> bool:
        return self.topic.rpartition("/")[2] in ("tf", "tf_static")

    @property
    def is_static(self) -> bool:
        return self.topic.rpartition("/")[2] == "tf_static"


def _word(name: str) -> str:
    return "_".join(name.split())[:200]
