"""From a moment of a log to a scenario: the state then, and the diagnosed cause."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from twindeck.comms.messages import PolicyInfo
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.errors import InputError
from twindeck.twin.gate.case_look import changes_look, look_name
from twindeck.twin.gate.gating import outcomes
from twindeck.twin.gate.outcome import Reproduction, ReproductionVerdict, advice_on, instead_of_training
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.progress import Progress, ignore_progress
from twindeck.twin.gate.recorded_state import RecordedMoment
from twindeck.twin.gate.rollout import Trials
from twindeck.twin.gate.walker_failures import WalkerFailure
from twindeck.twin.gate.workers import Workers
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt, Incident
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.logs.recording import Recording
from twindeck.twin.meaning.map_file import read_map
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.diagnosed_changes import as_simulated, changes_from
from twindeck.twin.policy.registry import Version, register
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.results import results_of
from twindeck.twin.world.scenario import Scenario

_RECURS = 0.25
_REQUIRED = 0.8
_AFTERMATH = 1.0
_FOUND_LATE = 12.0


@dataclass(frozen=True)
class Case:
    model: Model
    own: list[Version]
    policy_hash: str  # empty if the log names none
    time: float
    failed: bool
    scenario: Scenario


def felt_by(driver: Version, alarms: list[Alarm], episodes: Iterable[EpisodeAt]) -> list[Alarm]:
    """Without those of cameras that it does not take, or of a light that its adaptation has already."""
    alarms = [each for each in alarms if each.camera in ("", *driver.manifest.cameras)]
    if not driver.adaptation:
        return alarms
    began = min((each.start for each in episodes if each.episode.policy == driver.name), default=math.inf)
    return [each for each in alarms if each.cause != "light_changed" or each.time > began]


def case_in(
    path: Path,
    at: float | None = None,
    calibration: Path | None = None,
    progress: Progress = ignore_progress,
    moment: float | None = None,
    *,
    robot: str | None = None,
    map_file: Path | None = None,
) -> Case:
    """``at`` seconds from the start, or at a ``moment`` on the timeline, or else where the failed episode began."""
    source = LogSource(path, SourceOptions(robot, calibration, map_file))
    if not robot and not source.is_recording:
        raise InputError(f"{path} has no task, as only a twindeck recording would: name its cell file with --robot")
    store = Store()
    for update in results_of(source):
        store.apply(update)
        progress(store.health.progress)
        if at is not None:
            moment = store.origin + at
        if moment is not None and store.end > moment + _FOUND_LATE:
            break
    incident = Catalogue().reviewed(list(store.incidents.values())[-1]) if moment is None and store.incidents else None
    time, episode = _beginning(store, path, moment, incident)
    model, own = open_cell(robot or str(path), calibration, time)
    if robot and source.is_recording:
        description, assets = Recording(path).described(time)
        own += [register(assets[each.hash]) for each in description.policies if each.hash in assets]
    twin = PackedTwin.of(model)
    end = episode.time if episode else time + _FOUND_LATE
    failed = episode is not None and episode.episode.failed
    stretch = None
    if model.arm.walks and model.cell.task is not None:
        since = incident.time if incident else time
        stretch = WalkerFailure.found(store, model.cell.task, since, chosen=moment is not None)
        time, end = stretch.start, stretch.end
        episode = stretch.episode
        failed = stretch.failed
    alarms = [
        each for each in store.alarms.values() if each.time <= end and (each.cleared or math.inf) >= time - _AFTERMATH
    ]
    if incident is not None and incident.review.cause and incident.review.cause != "fall":
        alarms = [each for each in alarms if each.cause == incident.review.cause]
    recorded = RecordedMoment(source, model, time, episode, end)
    alarms = [as_simulated(each, model, recorded.heading_at(each.time)) for each in alarms]
    driver = next((each for each in own if each.hash == recorded.policy_hash), None)
    if driver is not None:
        alarms = felt_by(driver, alarms, store.episodes)
    changes = changes_from(alarms, time)
    mapped = read_map(map_file).objects
    already = changes_from(each for each in alarms if each.time <= time)
    rates = {each.hash: each.manifest.rate for each in own}
    start = recorded.start(
        already.get("latency", 0) / 1000, rates, mapped, unperceived=bool(driver and driver.manifest.cameras)
    )
    cause = next(iter(changes), "fall" if stretch and stretch.fell else "failure").replace("_", " ")
    name = f"{cause} {hashlib.sha256(msgspec.json.encode([changes, start])).hexdigest()[:6]}"
    scenario = Scenario(name, "incident", changes, start=start, cell=model.cell.name, model=twin.hash)
    if driver is not None and changes_look(scenario):
        scenario = replace(scenario, look=look_name(driver.adaptation))
    if stretch is not None:
        scenario = stretch.commanded(scenario, recorded.decisions)
    return Case(model, own, recorded.policy_hash, time, failed, scenario)


def reproduce(
    case: Case, policy: Version, workers: Workers, trials: int, seed: int, progress: Progress = ignore_progress
) -> Reproduction:
    twin = PackedTwin.of(case.model)
    scenario = case.scenario
    seeds = range(seed, seed + trials)
    plain = []  # the same start without the cause, if there is one
    if scenario.changes:
        plain.append(replace(scenario, changes={}))
    done = outcomes([Trials(twin, policy.data(), each, seeds) for each in (scenario, *plain)], workers, progress)
    failures, without = (sum(not each.success for each in ran) for ran in (done[0], done[-1]))
    if plain and without >= _RECURS * trials and failures - without < _RECURS * trials:  # it fails just as well without
        scenario = plain[0]
        failures = without
        done = done[1:]
    recurs = failures >= _RECURS * trials
    own = case.policy_hash in ("", policy.hash)
    typically_fails = recurs if own else 2 * failures > trials
    typical = next(each.seed for each in done[0] if each.success != typically_fails)
    verdict: ReproductionVerdict
    if not own:
        verdict = "another policy"
    elif recurs:
        verdict = "reproduced"
    elif case.failed:
        verdict = "not reproduced"
    else:
        verdict = "no failure"
    scenario = replace(scenario, required=0.0 if instead_of_training(scenario) else _REQUIRED)
    return Reproduction(
        scenario,
        PolicyInfo(policy.name, policy.hash),
        case.time,
        case.failed,
        trials,
        failures,
        without,
        typical,
        verdict,
        str(advice_on(verdict, scenario)),
    )


def _beginning(
    store: Store, path: Path, time: float | None, incident: Incident | None
) -> tuple[float, EpisodeAt | None]:
    if time is not None:
        if not time <= store.end:
            raise InputError(f"{path} lasts only {store.end - store.origin:.1f} s")
        return time, next((each for each in store.episodes if each.start <= time < each.time), None)
    since = incident.time if incident else store.start
    failed = [
        each
        for each in store.episodes
        if each.episode.failed and each.start >= store.start and each.time >= since - 1e-3
    ]
    # One that began after the fault did is the fault's alone.
    onset = incident.diagnosis.time if incident and incident.diagnosis else since
    chosen = next((each for each in failed if each.start >= onset), next(iter(failed), None))
    if chosen is None and incident is None:
        raise InputError(f"{path} has no incident and no failed episode: choose a moment with --at")
    chosen = chosen or next((each for each in store.episodes if each.time >= since and each.start >= store.start), None)
    return (chosen.start, chosen) if chosen else (max(since - _AFTERMATH, store.start), None)
