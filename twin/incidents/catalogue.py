"""The incidents kept on this computer. Each has a recording, the monitor's account, and perhaps a person's review.

The account and the review are files of their own, so the monitor and the window never write the same one.
"""

import codecs
import os
import re
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

import msgspec
from msgspec.structs import replace

from twindeck.comms.phrases import NOTHING, Phrase, capitalised, joined, phrase, said
from twindeck.twin.alarms.causes import cause_name
from twindeck.twin.diagnosis.finding import Cause
from twindeck.twin.errors import InputError, listed
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.migration import typed_incident
from twindeck.twin.history.updates import Incident, Review, TriggerKind, check_note
from twindeck.twin.logs.mcap_file import MAGIC
from twindeck.twin.logs.recording import Recording
from twindeck.twin.storage import home, is_recorded, keep_damaged, replacing, salvaged

CAUSES = (*get_args(Cause), "operator", "other")
_TRIGGER_NAMES: dict[TriggerKind, Phrase] = {
    "failure": phrase("failure"),
    "alarm": phrase("alarm"),
    "takeover": phrase("takeover"),
    "stop": phrase("stop"),
    "hold": phrase("hold"),
    "marked": phrase("marked"),
}
_MAX_BYTES = 1024 * 1024
_Content = TypeVar("_Content")


class Catalogue:
    """``problems`` says, for each file that was found damaged, what became of it."""

    def __init__(self) -> None:
        self.folder = home() / "incidents"
        self.problems: dict[str, Phrase] = {}
        self._read: dict[str, tuple[int, Any]] = {}
        self._rebuilt: dict[str, tuple[object, Incident | None]] = {}

    def recording(self, incident: Incident) -> Path:
        return self.folder / f"{incident.id}.mcap"

    def keep(self, incident: Incident) -> None:
        self._write(f"{incident.id}.json", incident)

    def review(self, incident: Incident, review: Review) -> None:
        if review.cause not in ("", *CAUSES):
            raise InputError(f"there is no cause {review.cause!r}; the causes are {listed(CAUSES)}")
        check_note(review.note)
        self._write(f"{incident.id}.review.json", review)

    def mend(self, incident: Incident) -> list[str]:
        """Keeps a copy from elsewhere, with its review if the one here is damaged. Says what that has mended."""
        told = []
        summary = f"{incident.id}.json"
        review = f"{incident.id}.review.json"
        if self._is_damaged(summary, Incident):
            told.append(f"{summary} was damaged, and was replaced")
        self.keep(incident)
        if self._is_damaged(review, Review) and incident.review != Review():
            self._write(review, incident.review)
            told.append(f"{review} was damaged, and was replaced by the review in this copy")
        return told

    def reviewed(self, incident: Incident) -> Incident:
        name = f"{incident.id}.review.json"
        review = self._load(name, Review)
        if review is None and (self.folder / name).exists():
            self.problems[name] = phrase("the review of incident %1 is damaged: review it again", incident.id)
            review = self._salvage_review(name, incident.review)
        else:
            self.problems.pop(name, None)
        return replace(incident, review=review or incident.review)

    def ids_with_review(self) -> list[str]:
        return [name[:12] for name in os.listdir(self.folder) if name.endswith(".review.json")]  # noqa: PTH208

    def incidents(self, also: Iterable[Incident] = ()) -> list[Incident]:
        """Newest first, with those of a log that are not kept here."""
        names = set(os.listdir(self.folder) if self.folder.is_dir() else ())  # noqa: PTH208
        self.problems = {name: text for name, text in self.problems.items() if name in names}
        ids = sorted({name[:12] for name in names if re.fullmatch(r"[0-9a-f]{12}\.(json|mcap)", name)})
        kept = (self._load(f"{each}.json", Incident) or self._rebuild(each) for each in ids)
        found = {each.id: each for each in filter(None, kept)}
        for each in also:
            found[each.id] = replace(each, what_ifs=each.what_ifs or found.get(each.id, each).what_ifs)
        every = (self.reviewed(each) if f"{each.id}.review.json" in names else each for each in found.values())
        return sorted(every, key=lambda each: (each.epoch or 0.0) + each.time, reverse=True)

    def find(self, text: str) -> Incident:
        """By the beginning of its id."""
        fitting = [each for each in self.incidents() if each.id.startswith(text.lower())]
        damage = [each for name, each in self.problems.items() if name.startswith(text.lower())]
        if damage and not fitting:
            raise InputError(damage[0])
        if len(fitting) != 1:
            raise InputError(f"{'more than one' if fitting else 'no'} incident's id begins with {text!r}")
        return fitting[0]

    def recording_problem(self, incident: Incident) -> Phrase:
        """What shows without reading it through."""
        path = self.recording(incident)
        try:
            with path.open("rb") as file:
                start = file.read(len(MAGIC))
                file.seek(max(path.stat().st_size - len(MAGIC), 0))
                whole = start == file.read() == MAGIC
        except OSError as error:
            return phrase("the recording of incident %1 cannot be read: %2", incident.id, error.strerror)
        if whole or is_recorded(path):
            return NOTHING
        return phrase("the recording of incident %1 is cut short or damaged", incident.id)

    def _rebuild(self, name: str) -> Incident | None:
        """Its recording holds the summary too."""
        summary = self.folder / f"{name}.json"
        recording = self.folder / f"{name}.mcap"
        state = [_changed(each) for each in (summary, recording)]
        if self._rebuilt.get(name, (None,))[0] == state:
            return self._rebuilt[name][1]
        damaged = summary.exists()
        found = None
        with suppress(InputError, OSError):
            for result in recorded_stream.unpacked(Recording(recording).results(frames=False)):
                if isinstance(result, Incident) and result.id == name:
                    found = result
        self._rebuilt[name] = state, found
        if found is not None:
            with suppress(OSError):  # it is listed all the same
                self.keep(found)
        if damaged:
            wrong = phrase("the summary of incident %1 is damaged", name)
        else:
            wrong = phrase("the summary of incident %1 is missing", name)
        if found:
            problem = phrase("%1, and was rebuilt from its recording", wrong)
        else:
            problem = phrase("%1, and cannot be rebuilt: save it again from a good copy", wrong)
        self.problems[summary.name if damaged else recording.name] = problem
        return found

    def _salvage_review(self, name: str, review: Review) -> Review:
        with suppress(OSError), (self.folder / name).open("rb") as file:
            data = file.read(_MAX_BYTES)
            for cause in salvaged(data, r'"cause"\s*:\s*'):
                if cause in CAUSES:
                    review = replace(review, cause=cause)
            for note in salvaged(data, r'"note"\s*:\s*'):
                with suppress(ValueError):
                    review = replace(review, note=msgspec.convert({"note": note}, Review).note)
        return review

    def _is_damaged(self, name: str, kind: type[Incident | Review]) -> bool:
        return self._load(name, kind) is None and (self.folder / name).exists()

    def _write(self, name: str, content: Incident | Review) -> None:
        """A damaged file is kept beside the new one."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if self._is_damaged(name, type(content)):
            keep_damaged(self.folder / name)
        with replacing(self.folder / name) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(content)))
        self._read.pop(name, None)

    def _load(self, name: str, kind: type[_Content]) -> _Content | None:
        try:
            path = self.folder / name
            changed = path.stat().st_mtime_ns
            if self._read.get(name, (0,))[0] != changed:
                with path.open("rb") as file:
                    data = file.read(_MAX_BYTES).removeprefix(codecs.BOM_UTF8)
                content = msgspec.json.decode(data, type=kind)
                self._read[name] = changed, typed_incident(content) if isinstance(content, Incident) else content
        except (OSError, ValueError, RecursionError):
            return None
        return cast(_Content, self._read[name][1])


def _changed(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


def ranked(incidents: Iterable[Incident]) -> list[tuple[str, int]]:
    return Counter(each.verdict for each in incidents).most_common()


def when(incident: Incident) -> str:
    if incident.epoch is None:
        return f"{incident.time:.1f} s"
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(max(incident.epoch + incident.time, 0)))


def cause_text(incident: Incident) -> Phrase:
    verdict = cause_name(incident.verdict)
    if not incident.review.cause:
        return phrase("%1 (automatic)", verdict)
    if incident.review.cause == incident.cause:
        return phrase("%1 (confirmed)", verdict)
    return phrase("%1 (corrected from %2)", verdict, cause_name(incident.cause))


def what_happened(incident: Incident) -> Phrase:
    """In one line."""
    first = incident.triggers[0]
    what = incident.diagnosis.headline if incident.diagnosis else said(first.text, first.phrase)
    counts = Counter(_TRIGGER_NAMES[each.kind] for each in incident.triggers)
    kinds = (kind if count == 1 else phrase("%1 ×%2", kind, count) for kind, count in counts.items())
    return phrase("%1 (%2)", capitalised(what), joined(kinds))


def incident_file(text: str) -> Path:
    """From a path, or the beginning of an id."""
    if Path(text).exists() or not re.fullmatch(r"[0-9a-fA-F]{1,12}", text):
        return Path(text)
    return Catalogue().recording(Catalogue().find(text))
