"""The scenario library: those that were added, in this computer's data folder."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

import msgspec

from twindeck.comms.requests import MOST_SCENARIOS
from twindeck.twin.errors import InputError
from twindeck.twin.spec.cell import Section
from twindeck.twin.spec.loading import read_toml
from twindeck.twin.storage import file_name, home, keep_damaged, replacing
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.scenario_migration import upgraded_file


class _File(Section, frozen=True):
    format: Literal[2]
    scenario: tuple[Scenario, ...]


def scenarios_folder() -> Path:
    return home() / "scenarios"


def stored(folder: Path) -> list[Scenario]:
    """Of every cell. A file that cannot be read is an error: there is no telling what it asked for."""
    found, damaged = _read_folder(folder)
    if damaged:
        raise InputError(next(iter(damaged.values())))
    return found


def damaged_scenario_files() -> dict[Path, str]:
    """With what is wrong."""
    return _read_folder(scenarios_folder())[1]


def library(cell: str, model: str, own: Sequence[Scenario] | None = None) -> list[Scenario]:
    """Those for the cell with that name and model hash. ``own`` stands in for this computer's."""
    own = stored(scenarios_folder()) if own is None else own
    found = [each for each in own if each.is_for(cell, model)]
    if len(found) > MOST_SCENARIOS:
        raise InputError(f"there are more than {MOST_SCENARIOS} scenarios in {scenarios_folder()}")
    return found


def add_scenario(scenario: Scenario) -> Path:
    """One that is there already, perhaps edited since, is left as it is. A damaged one is set aside and replaced."""
    folder = scenarios_folder()
    folder.mkdir(parents=True, exist_ok=True)
    stem = file_name(scenario.name)
    for_its_cell = f"{stem}-{hashlib.sha256(scenario.cell.encode()).hexdigest()[:6]}"
    for path in (folder / f"{stem}.toml", folder / f"{for_its_cell}.toml"):
        try:
            there = read_toml(path, _File, upgraded_file)[0].scenario
        except FileNotFoundError:
            break
        except InputError:
            keep_damaged(path)
            break
        if any(each.is_for(scenario.cell, scenario.model) for each in there):
            return path
    with replacing(path) as draft:
        draft.write_bytes(msgspec.toml.encode(_File(2, (scenario,))))
    return path


def _read_folder(folder: Path) -> tuple[list[Scenario], dict[Path, str]]:
    found: list[Scenario] = []
    damaged: dict[Path, str] = {}
    try:
        paths = sorted(folder.iterdir()) if folder.exists() else []  # a glob would hide a refusal
    except OSError as error:
        return [], {folder: f"the scenarios cannot be read: {error}"}
    for path in paths:
        try:
            if path.suffix.lower() == ".toml" and not path.name.startswith("."):
                stat = path.stat()
                found += _read(path, (stat.st_ctime_ns, stat.st_size))
        except (InputError, OSError) as error:
            damaged[path] = f"a scenario file is damaged, so mend or remove it: {error}"
    return found, damaged


@lru_cache(4 * MOST_SCENARIOS)
def _read(path: Path, state: tuple[int, ...]) -> tuple[Scenario, ...]:
    """Once for each ``state`` of the file."""
    return read_toml(path, _File, upgraded_file)[0].scenario
