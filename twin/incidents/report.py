"""A shift as one HTML page that needs nothing else: no scripts, fonts or pictures from anywhere."""

import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

import jinja2
import numpy as np

from twindeck.comms.messages import EpisodeEnded, Status
from twindeck.comms.mode_names import MODE_NAMES
from twindeck.comms.phrases import Phrase, Translate, Words, phrase
from twindeck.resources import ROOT
from twindeck.twin.alarms.causes import cause_name
from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.metrics import METRICS
from twindeck.twin.fidelity.task import wilson
from twindeck.twin.history.counts import counts_of
from twindeck.twin.history.coverage import coverage, has_values
from twindeck.twin.history.durations import length
from twindeck.twin.history.shift_records import Handover
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Incident
from twindeck.twin.incidents.catalogue import cause_text, ranked, what_happened

_SHOWN_INCIDENTS = 100
_WIDTH = 1000


def shift_report(store: Store, incidents: Sequence[Incident], language: str = "en", translate: Translate = str) -> str:
    """``incidents`` are those of the store, with their reviews. ``translate`` leads from English to ``language``."""
    layout = store.layout
    # One from the shift before is in this recording too if it was reviewed since.
    incidents = [each for each in incidents if each.time > store.start - 1]
    span = max(store.end - store.start, 1e-3)
    epoch = layout.epoch if layout else None

    def clock(moment: float, form: str = "%H:%M:%S") -> Words:
        if epoch is None:
            return length(moment - store.start)
        return time.strftime(form, time.localtime(max(epoch + moment, 0)))

    def across(moment: float) -> float:
        return round(_WIDTH * min(max(moment - store.start, 0) / span, 1), 1)

    ends = [*(each.time for each in store.stretches[1:]), store.end]
    stretches = [
        (each.status, max(each.time, store.start), end) for each, end in zip(store.stretches, ends, strict=False)
    ]
    failures = [each.time for each in store.episodes if each.episode.failed and each.episode.counts]
    working = sum(end - start for status, start, end in stretches if status.mode == "policy") or span
    counts = counts_of(store)
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value.worded(translate) if isinstance(value, Phrase) else value,
    )
    return pages.get_template("shift.html").render(
        language=language.replace("_", "-"),
        modes=MODE_NAMES,
        cell=layout.description.name if layout else "",
        began=clock(store.start, "%Y-%m-%d %H:%M:%S"),
        ended=clock(store.end, "%Y-%m-%d %H:%M:%S"),
        span=span,
        counts=counts,
        handovers=[each for each in store.people if isinstance(each, Handover)],
        policies=_policies(store),
        interventions=_interventions(stretches),
        failures=failures,
        between=working / len(failures) if failures else None,
        intervals=_histogram(np.diff(failures)),
        causes=[(cause_name(cause), count) for cause, count in ranked(incidents)],
        stretches=stretches,
        alarms=[(each.time, each.cleared or store.end) for each in store.alarms.values()],
        incidents=[
            (each, _picture(store, each)) for each in sorted(incidents, key=lambda each: each.time)[:_SHOWN_INCIDENTS]
        ],
        count=len(incidents),
        notes=[note for note in store.notes if note.text],
        coverage=coverage(layout, partial(has_values, store)),
        warnings=map(store.health.words, store.health.warnings),
        ticks=[store.start + span * index / 4 for index in range(5)],
        **{each.__name__: each for each in (phrase, clock, across, length, what_happened, cause_text)},
    )


def _policies(store: Store) -> list[dict[str, Any]]:
    episodes: defaultdict[Words, list[EpisodeEnded]] = defaultdict(list)
    for each in store.episodes:
        if each.episode.counts:
            episodes[each.episode.policy or phrase("unnamed")].append(each.episode)
    rows = []
    for name, ran in episodes.items():
        good = [each.duration for each in ran if each.success]
        cycle = sum(good) / len(good) if good else None
        interval = wilson(len(good), len(ran))
        rows.append({"name": name, "good": len(good), "count": len(ran), "interval": interval, "cycle": cycle})
    return rows


def _interventions(stretches: list[tuple[Status, float, float]]) -> list[tuple[Phrase, int, float]]:
    """How often each mode other than the policy's began, and for how long it lasted."""
    unplanned = [each for each in stretches if not each[0].awaits_reset]
    modes = [
        (mode, sum(end - start for _, start, end in run)) for mode, run in groupby(unplanned, lambda each: each[0].mode)
    ]
    if not stretches:
        return []
    titles = {"teleop": phrase("Takeovers"), "stopped": phrase("Stops"), "hold": phrase("Holds")}
    spells = {title: [seconds for own, seconds in modes if own == mode] for mode, title in titles.items()}
    return [(title, len(each), sum(each)) for title, each in spells.items()]


def _histogram(intervals: Floats) -> list[tuple[Phrase, int]]:
    titles = (
        phrase("under 10 s"),
        phrase("10 s to 1 min"),
        phrase("1 to 10 min"),
        phrase("10 min to 1 h"),
        phrase("over 1 h"),
    )
    counts = np.bincount(np.searchsorted([10, 60, 600, 3600], intervals, side="right"), minlength=5)
    return list(zip(titles, counts.tolist(), strict=True)) if len(intervals) else []


def _picture(store: Store, incident: Incident) -> dict[str, Any] | None:
    """The metric that shows its cause best, on a canvas of 300 by 60."""
    metric = METRICS.get(incident.diagnosis.metric if incident.diagnosis else "", METRICS["tool_error"])
    span = max(incident.end - incident.start, 1e-3)
    times, values = store.outline(metric.key, incident.start, incident.end, span / 150)
    times = times[np.isfinite(values)]
    values = values[np.isfinite(values)]
    limit = store.limits.get(metric.key)
    if not len(values):
        return None
    top = max(float(values.max()), 1.2 * (limit or 0), 1e-9)
    points = zip(300 * (times - incident.start) / span, 58 - 56 * values / top, strict=True)
    return {
        "title": phrase("%1, at most %2", metric.title, metric.text(float(values.max()))),
        "points": " ".join(f"{x:.0f},{y:.0f}" for x, y in points),
        "limit": limit and round(58 - 56 * limit / top),
        "moment": round(300 * (incident.time - incident.start) / span),
    }
