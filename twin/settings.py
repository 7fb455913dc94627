"""What this computer remembers between runs."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from twindeck.comms.phrases import NOTHING, Phrase, Words, phrase
from twindeck.twin.storage import home, keep_damaged, replacing, salvaged

_RECENT = 10
Layout = Literal["operator", "engineer"]
Theme = Literal["dark", "light"]
Language = Literal["en", "zh_CN"]
_Share = Annotated[float, Meta(ge=0, le=1)]


class Recent(Struct, frozen=True):
    path: str
    robot: str | None = None
    calibration: str | None = None
    map: str | None = None


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """``budget`` is GB for what twindeck writes unasked. If it was lost, it is None, and all recordings are kept."""

    format: Literal[1] = 1
    budget: Annotated[float, Meta(gt=0, le=1e6)] | None = 20.0
    recent: tuple[Recent, ...] = ()
    address: str = ""  # the last one typed on the start page
    layout: Layout | None = None
    sizes: dict[str, tuple[_Share, _Share]] = {}  # of the side and lower panels, in each layout
    theme: Theme = "dark"
    language: Language = "en"
    toured: bool = False
    toured_on_wheels: bool = False
    degrees: bool = False  # of the angles in the plots
    log_folder: str = ""  # where the last log was chosen
    person: str = ""  # who last signed in at this computer's console

    @classmethod
    def read(cls) -> "Settings":
        """Of a damaged file, whatever is still whole."""
        return _load()[0]

    def write(self) -> None:
        """A damaged file is kept beside the new one."""
        home().mkdir(parents=True, exist_ok=True)
        if _load()[1]:
            keep_damaged(_path())
        with replacing(_path()) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(self)))

    def with_recent(self, newest: Recent) -> "Settings":
        return replace(self, recent=(newest, *(each for each in self.recent if each.path != newest.path))[:_RECENT])


def budget_bytes() -> float:
    """Unlimited while the user's own is not known."""
    budget = Settings.read().budget
    return math.inf if budget is None else budget * 1e9


def settings_problem() -> Phrase:
    """What the user should know of the file, if anything."""
    settings, damage = _load()
    name = _path().name
    if settings.budget is not None:
        return phrase("%1 is damaged (%2), so some settings are at their defaults", name, damage) if damage else NOTHING
    if damage:
        return phrase("%1 is damaged (%2), so no recording is deleted until the disk budget is set again", name, damage)
    return phrase("%1 was damaged, so no recording is deleted until the disk budget is set again", name)


def _path() -> Path:
    return home() / "settings.json"


def _load() -> tuple[Settings, Words]:
    """With what is wrong with the file."""
    try:
        data = _path().read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return Settings(), ""
    except OSError as error:
        return Settings(budget=None), str(error.strerror)
    try:
        return msgspec.json.decode(data.decode("utf-8-sig"), type=Settings), ""
    except (ValueError, RecursionError) as error:
        return _salvage(data), str(error)[:200] if data.strip() else phrase("it is empty")


def _salvage(data: bytes) -> Settings:
    whole: dict[str, object] = {"budget": None}
    if any(version != 1 for version in salvaged(data, r'"format"\s*:\s*')):
        return Settings(budget=None)  # another version may mean something else by the same names
    for name in Settings.__struct_fields__:
        for value in salvaged(data, rf'"{name}"\s*:\s*'):
            with suppress(ValueError, RecursionError):
                msgspec.convert({name: value}, Settings)
                whole[name] = value
    return msgspec.convert(whole, Settings)
