"""What this computer remembers between runs."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from twindeck.twin.errors import InputError
from twindeck.twin.storage import home, replacing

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


class Settings(Struct, frozen=True):
    format: Literal[1] = 1
    budget: Annotated[float, Meta(gt=0, le=1e6)] = 20.0  # GB, for the recordings that twindeck makes unasked
    recent: tuple[Recent, ...] = ()
    address: str = ""  # the last one typed on the start page
    layout: Layout | None = None
    sizes: dict[str, tuple[_Share, _Share]] = {}  # of the side and lower panels, in each layout
    theme: Theme = "dark"
    language: Language = "en"
    toured: bool = False

    @classmethod
    def read(cls) -> "Settings":
        path = home() / "settings.json"
        try:
            return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=cls) if path.exists() else cls()
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} cannot be read, so mend or delete it: {error}") from error

    def write(self) -> None:
        home().mkdir(parents=True, exist_ok=True)
        with replacing(home() / "settings.json") as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(self)))

    def with_recent(self, newest: Recent) -> "Settings":
        return replace(self, recent=(newest, *(each for each in self.recent if each.path != newest.path))[:_RECENT])
