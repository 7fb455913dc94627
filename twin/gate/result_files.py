"""The gate results on this computer, and which of them is a pass that still counts."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from twindeck.comms.phrases import Phrase, phrase
from twindeck.comms.requests import GatePass
from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.results import GateResult
from twindeck.twin.policy.registry import policies_folder
from twindeck.twin.storage import replacing
from twindeck.twin.world.scenario_migration import upgraded_scenario


@dataclass(frozen=True)
class DamagedResult:
    """It could have been any version's fail, so no pass from before ``time`` counts."""

    path: Path
    time: float

    @property
    def text(self) -> Phrase:
        return phrase("the gate result %1 is damaged, so no earlier pass counts", self.path)


def keep_result(result: GateResult, twin: PackedTwin) -> None:
    """If the disk refuses one that is not a pass, the passes that it overturns are withdrawn, which takes no room."""
    path = _folder() / f"{result.id}.json"
    checksum = hashlib.sha256(msgspec.json.encode(replace(result, checksum=""))).hexdigest()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft, replacing(path.with_suffix(".twin")) as twin_draft:
            draft.write_bytes(msgspec.json.encode(replace(result, checksum=checksum)))
            twin_draft.write_bytes(msgspec.json.encode(twin))
    except OSError:
        for each in _of_pair(result.candidate.hash, result.incumbent.hash):
            if each.as_pass and not result.as_pass and (each.model, each.settings) == (result.model, result.settings):
                overturned = path.with_stem(each.id)
                overturned.rename(overturned.with_suffix(".void"))
        raise


def kept_twin(result: GateResult) -> PackedTwin:
    path = _folder() / f"{result.id}.twin"
    try:
        twin = msgspec.json.decode(path.read_bytes(), type=PackedTwin)
        if twin.hash != result.model:
            raise ValueError("its model does not match its hash")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, so gate it again: {error}") from error
    return twin


def gate_results() -> list[GateResult]:
    """The sound ones, newest first."""
    return sorted((each for each in _files() if isinstance(each, GateResult)), key=lambda each: -each.time)


def damaged_results() -> list[DamagedResult]:
    return [each for each in _files() if isinstance(each, DamagedResult)]


def gate_texts() -> dict[str, Phrase]:
    """By the hash of each version that has been gated: how its newest gate went."""
    newest = {each.candidate.hash: each for each in reversed(gate_results())}
    damaged = damaged_results()
    return {candidate: _text(result, damaged) for candidate, result in newest.items()}


def _text(newest: GateResult, damaged: list[DamagedResult]) -> Phrase:
    text = _standing(newest, damaged)
    if newest.delay_margins and (delay := newest.delay_margins[0].falls_from) is not None:
        text = phrase("%1; falls from %2 ms late", text, delay)
    if newest.reward_gaming is not None:
        text = phrase("%1; more %2 without more success", text, newest.reward_gaming.term)
    return text


def _standing(newest: GateResult, damaged: list[DamagedResult]) -> Phrase:
    incumbent = newest.incumbent.name
    if newest.judgement.verdict == "fail":
        return phrase("fail against %1", incumbent)
    if newest.judgement.verdict == "inconclusive":
        return phrase("inconclusive against %1", incumbent)
    if newest.as_pass is None or _damaged_since(newest, damaged):
        return phrase("void pass against %1", incumbent)
    return phrase("pass against %1", incumbent)


def pass_for(candidate: str, incumbent: str, model: str, settings: dict[str, str]) -> GatePass | None:
    """The newest gate of that pair on that model and settings decides.

    If there is none, it is their newest on any other, so that the robot can say what differs.
    """
    results = _of_pair(candidate, incumbent)
    results = [each for each in results if each.model == model and each.settings.items() >= settings.items()] or results
    if not results or results[0].as_pass is None:
        return None
    if damaged := _damaged_since(results[0], damaged_results()):
        raise InputError(phrase("%1: gate it again", damaged[0].text))
    return results[0].as_pass


def _folder() -> Path:
    return policies_folder() / "gates"


def _of_pair(candidate: str, incumbent: str) -> list[GateResult]:
    return [each for each in gate_results() if (each.candidate.hash, each.incumbent.hash) == (candidate, incumbent)]


def _damaged_since(result: GateResult, damaged: list[DamagedResult]) -> list[DamagedResult]:
    return [each for each in damaged if each.time >= result.time]


def _files() -> list[GateResult | DamagedResult]:
    stats = {path: path.lstat() for path in _folder().glob("[0-9a-f]*.json")}
    return [
        _read(path, (stat.st_ctime_ns, stat.st_size)) or DamagedResult(path, stat.st_mtime)
        for path, stat in stats.items()
    ]


def _upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """A gate of format 1 ran other scenarios, and no collision detector. It loses its settings, and so is no pass."""
    if content.get("format") != 1:
        return content
    upgraded = content | {"format": 2, "settings": {}}
    for engine in ("scenarios", "crosscheck"):
        results = msgspec.convert(content.get(engine, []), list[dict[str, Any]])
        upgraded[engine] = [each | {"scenario": upgraded_scenario(each.get("scenario"))} for each in results]
    return upgraded


@lru_cache(4096)
def _read(path: Path, state: tuple[int, ...]) -> GateResult | None:
    """Once for each ``state`` of the file."""
    try:
        data = path.read_bytes()
        content = msgspec.json.decode(data, type=dict[str, Any])
        result = msgspec.convert(_upgraded(content), GateResult, str_keys=True)
    except (OSError, ValueError, RecursionError, InputError):
        return None
    unsealed = data.replace(result.checksum.encode(), b"")
    if (result.checksum or content.get("settings")) and hashlib.sha256(unsealed).hexdigest() != result.checksum:
        return None
    return result if result.scenarios and all(each.candidate and each.incumbent for each in result.scenarios) else None
