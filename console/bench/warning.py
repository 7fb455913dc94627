"""The early warning on recordings of the plant, through the pipeline, beside a watch for lateness alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from twindeck.comms.messages import EpisodeEnded, Reference, RiskReference
from twindeck.console.bench.example_cells import example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.shift import on_all_cores
from twindeck.console.bench.warning_runs import HELD_BACK_SEED, PLANS, Group, PlantRun, plant_runs
from twindeck.resources import CELLS
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.fidelity.risk import conformal_limit
from twindeck.twin.history.forecasts import RISK_VERDICT
from twindeck.twin.history.store import Store
from twindeck.twin.logs.recording import Recording
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.spec.cell import WarningSettings
from twindeck.twin.storage import home

_LEAD = 1.0  # s, which a warning needs in order to count


@dataclass(frozen=True)
class WatchedEpisode:
    """One episode. Each lead is from the first warning to its end, and None without one."""

    group: Group
    episode: EpisodeEnded
    lead: float | None
    lead_of_lateness: float | None
    stood: float  # for which a warning had stood at its end, perhaps since an earlier window of a walk

    @property
    def timed_out(self) -> bool:
        return not self.episode.criteria.get("in_time", True)


@dataclass(frozen=True)
class Learned:
    references: Sequence[Reference] = ()
    durations: Sequence[float] = ()  # of the same successes


def watch(folder: Path, learned: Learned, run: PlantRun) -> tuple[list[WatchedEpisode], Learned]:
    """As a monitor would that has just restarted. Both watches go on learning from each success."""
    pipeline = Pipeline()
    store = Store()
    for message in (*learned.references, *Recording(run.recorded(folder))):
        pipeline.feed(message)
    pipeline.finish()
    for update in pipeline.drain():
        store.apply(update)
    durations = list(learned.durations)
    watched = []
    for each in store.episodes:
        episode = each.episode
        first = next((warning.time for warning in store.early_warnings if warning.episode == episode.number), None)
        late = episode.duration - conformal_limit(durations, WarningSettings().false_alarm_rate)
        group = run.group if run.fault is None or each.time > run.fault.at else "healthy"
        lead = None if first is None else each.time - first
        watched.append(WatchedEpisode(group, episode, lead, late if late > 0.01 else None, _stood(store, each.time)))
        if episode.counts and episode.success:
            durations.append(episode.duration)
    references = [each for each in pipeline.take_references() if isinstance(each, RiskReference)]
    return watched, Learned(references, durations)


def _stood(store: Store, end: float) -> float:
    times, (verdicts,) = store.frames.between([RISK_VERDICT], end=end)
    return end - float(times[verdicts != Verdict.ALARM].max(initial=0.0))


def watch_cell(runs: Sequence[PlantRun], folder: Path) -> list[WatchedEpisode]:
    """The recordings are kept in that folder."""
    _, learned = watch(folder, Learned(), runs[0])
    return [each for watched, _ in on_all_cores(partial(watch, folder, learned), runs[1:]) for each in watched]


def figures(title: str, watched: Sequence[WatchedEpisode], group: Group) -> Iterator[Figure]:
    """Of the episodes under that group's faults, and the healthy ones. Those that the robot held are left out."""
    own = [each for each in watched if each.group in (group, "healthy")]
    failures = [each for each in own if each.episode.counts and each.episode.failed]
    successes = [each for each in own if each.episode.counts and each.episode.success]
    held = len(own) - len(failures) - len(successes)
    if carried := [each for each in failures if (each.lead or 0.0) < _LEAD <= each.stood]:
        # A walk has no pauses, so a warning can be older than the window that fails.
        foreseen = sum((each.lead or 0.0) >= _LEAD for each in failures) + len(carried)
        warned = sum(each.lead is not None or each.stood > 0.1 for each in successes)
        accuracy = (foreseen / len(failures) + 1 - warned / len(successes)) / 2
        note = f"{foreseen} of {len(failures)} failures, {warned} of {len(successes)} successes"
        yield Figure(f"{title}: accuracy, by how long a warning stood", accuracy, note=note)
    for name, is_ours in ((title, True), (f"{title}, lateness alone", False)):

        def leads(episodes: Sequence[WatchedEpisode], least: float = 0.0, *, is_ours: bool = is_ours) -> list[float]:
            found = (each.lead if is_ours else each.lead_of_lateness for each in episodes)
            return [lead for lead in found if lead is not None and lead >= least]

        false_alarms = len(leads(successes)) / len(successes)
        if failures:
            accuracy = (len(leads(failures, _LEAD)) / len(failures) + 1 - false_alarms) / 2
            note = f"{len(failures)} failures, {len(successes)} successes, {held} held"
            yield Figure(f"{name}: balanced accuracy", accuracy, at_least=0.9 if is_ours else None, note=note)
        healthy = [each for each in successes if each.group == "healthy"]
        faulty = [each for each in successes if each.group != "healthy"]
        note = f"{len(leads(healthy))} of {len(healthy)} healthy, {len(leads(faulty))} of {len(faulty)} under a fault"
        yield Figure(f"{name}: false alarms", 100 * false_alarms, "%", at_most=5 if is_ours else None, note=note)
        for kind, timed_out in (("time-outs", True), ("other failures", False)):
            if alike := [each for each in failures if each.timed_out == timed_out]:
                caught = leads(alike, _LEAD)
                note = f"of {len(alike)}" + (f"; a median of {median(caught):.1f} s ahead" if caught else "")
                yield Figure(f"{name}: {kind} foreseen", len(caught), note=note)


def run(data: Path) -> Iterator[Figure]:
    groups: tuple[Group, ...] = ("new faults", "known faults")
    for name in PLANS:
        cell = name if name in CELLS else str(example_cell(data, name))
        watched = watch_cell(plant_runs(name, cell, HELD_BACK_SEED), home())
        for group in groups:
            yield from figures(f"{name}, {group}", watched, group)
