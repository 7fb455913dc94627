"""What a model lacks. It is written into the model's own text, so that whoever shows the model can say so."""

import re
from collections.abc import Iterable
from enum import Enum
from typing import Any

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.errors import listed


class Lack(Enum):
    """Each is a custom text, whose name is this and then the name of the model's part."""

    MESH_FILES = "missing meshes of "
    READABLE_SHAPES = "unreadable shapes of "
    LEADERS = "missing leaders of "
    MASSES = "missing masses of "


_WORDS = {
    Lack.MESH_FILES: phrase("missing meshes of %1: %2"),
    Lack.READABLE_SHAPES: phrase("meshes or shapes of %1 that cannot be read, and are left out: %2"),
    Lack.LEADERS: phrase("joints of %1 that mimic one it does not have, and move by themselves: %2"),
    Lack.MASSES: phrase("%1 has no masses for %2, so torques are not predicted until a calibration supplies them"),
}


def note(spec: Any, lack: Lack, names: Iterable[str]) -> None:
    if distinct := dict.fromkeys(names):
        text = re.sub(r"[<>\s]", " ", listed(distinct, longest=80))  # MuJoCo cannot read back a text with these
        spec.add_text(name=lack.value + spec.modelname, data=text)


def notes_on(spec: Any, lack: Lack) -> list[Any]:
    return [text for text in spec.texts if text.name.startswith(lack.value)]


def worded_notes(spec: Any) -> tuple[Phrase, ...]:
    return tuple(
        Phrase(words.template, (text.name.removeprefix(lack.value), text.data))
        for lack, words in _WORDS.items()
        for text in notes_on(spec, lack)
    )
