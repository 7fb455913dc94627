"""The incidents kept on this computer. Each has a recording, the monitor's account, and perhaps a person's review.

The account and the review are files of their own, so the monitor and the window never write the same one.
"""

import os
import re
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

import msgspec
from msgspec.structs import replace

from twindeck.twin.diagnosis.finding import Cause
from twindeck.twin.errors import InputError, listed
from twindeck.twin.history.updates import Incident, Review
from twindeck.twin.storage import home, replacing

CAUSES = (*get_args(Cause), "operator", "other")
_MAX_BYTES = 1024 * 1024
_Content = TypeVar("_Content")


class Catalogue:
    def __init__(self) -> None:
        self.folder = home() / "incidents"
        self._read: dict[str, tuple[int, Any]] = {}

    def recording(self, incident: Incident) -> Path:
        return self.folder / f"{incident.id}.mcap"

    def keep(self, incident: Incident) -> None:
        self._write(f"{incident.id}.json", incident)

    def review(self, incident: Incident, review: Review) -> None:
        if review.cause not in ("", *CAUSES):
            raise InputError(f"there is no cause {review.cause!r}; the causes are {listed(CAUSES)}")
        self._write(f"{incident.id}.review.json", replace(review, note=review.note[:1000]))

    def reviewed(self, incident: Incident) -> Incident:
        return replace(incident, review=self._load(f"{incident.id}.review.json", Review) or incident.review)

    def incidents(self, also: Iterable[Incident] = ()) -> list[Incident]:
        """Newest first, with those of a log that are not kept here."""
        names = os.listdir(self.folder) if self.folder.is_dir() else []  # noqa: PTH208
        kept = (self._load(name, Incident) for name in names if re.fullmatch(r"[0-9a-f]{12}\.json", name))
        found, reviews = {each.id: each for each in (*filter(None, kept), *also)}, set(names)
        every = (self.reviewed(each) if f"{each.id}.review.json" in reviews else each for each in found.values())
        return sorted(every, key=lambda each: (each.epoch or 0.0) + each.time, reverse=True)

    def find(self, text: str) -> Incident:
        """By the beginning of its id."""
        fitting = [each for each in self.incidents() if each.id.startswith(text.lower())]
        if len(fitting) != 1:
            raise InputError(f"{'more than one' if fitting else 'no'} incident's id begins with {text!r}")
        return fitting[0]

    def _write(self, name: str, content: Incident | Review) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self.folder / name) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(content)))
        self._read.pop(name, None)

    def _load(self, name: str, kind: type[_Content]) -> _Content | None:
        try:
            path = self.folder / name
            if self._read.get(name, (0,))[0] != (changed := path.stat().st_mtime_ns):
                with path.open("rb") as file:
                    self._read[name] = changed, msgspec.json.decode(file.read(_MAX_BYTES), type=kind)
        except (OSError, ValueError, RecursionError):
            return None
        return cast(_Content, self._read[name][1])


def ranked(incidents: Iterable[Incident]) -> list[tuple[str, int]]:
    return Counter(each.verdict for each in incidents).most_common()


def when(incident: Incident) -> str:
    if incident.epoch is None:
        return f"{incident.time:.1f} s"
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(max(incident.epoch + incident.time, 0)))


def cause_text(incident: Incident) -> str:
    corrected = incident.review.cause not in ("", incident.cause)
    source = f"corrected from {incident.cause}" if corrected else "confirmed" if incident.review.cause else "automatic"
    return f"{incident.verdict} ({source})".replace("_", " ")


def story(incident: Incident) -> str:
    """What happened, in one line."""
    what = incident.diagnosis.what.rstrip(",") if incident.diagnosis else incident.triggers[0].text
    counts = Counter(each.kind for each in incident.triggers)
    kinds = ", ".join(kind if count == 1 else f"{kind} ×{count}" for kind, count in counts.items())
    return f"{what[:1].upper()}{what[1:]} ({kinds})"


def incident_file(text: str) -> Path:
    """From a path, or the beginning of an id."""
    if Path(text).exists() or not re.fullmatch(r"[0-9a-fA-F]{1,12}", text):
        return Path(text)
    return Catalogue().recording(Catalogue().find(text))
