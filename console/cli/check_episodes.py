"""What ``twindeck check`` says of a log's episodes: how they went, and which stray furthest from the twin."""

import math
from collections import Counter
from typing import Any

from twindeck.console.cli.options import aligned
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt
from twindeck.twin.physics.arm import Arm
from twindeck.twin.pipeline.episode_ranking import MEASURES, EpisodeRanking, ErrorSummary, outcome_of
from twindeck.twin.sources.replay_notes import marks_on

_LISTED = 10


def add_episodes(found: dict[str, Any], store: Store, arm: Arm, identity: str) -> list[str]:
    """Puts ``episodes`` and ``outcomes`` in the report, and returns the same as lines."""
    store.marks, damage = marks_on(identity)
    if damage:
        found["warnings"].append(damage)
    ranking = EpisodeRanking(store, arm)
    ranking.advance()
    episodes = sorted((_episode(ranking, each) for each in store.episodes), key=lambda each: each["rank"] or math.inf)
    counts = Counter(each["outcome"] for each in episodes)
    outcomes = {name: counts[name] for name in ("success", "failure", "unknown")}
    outcomes["marked"] = sum(each["marked"] for each in episodes)
    found["episodes"] = episodes
    found["outcomes"] = outcomes
    return _lines(episodes, outcomes) if episodes else []


def _episode(ranking: EpisodeRanking, episode: EpisodeAt) -> dict[str, Any]:
    store = ranking.store
    found = {
        "episode": episode.episode.number,
        "start": round(max(episode.start - store.origin, 0), 3),
        "duration": round(episode.episode.duration, 3),
        "outcome": outcome_of(store, episode),
        "marked": episode.key in store.marks,
    }
    straying = ranking.strayings.get(episode.key)
    if straying is None:
        return found | {"rank": None, "not_measurable": f"needs {ranking.needs(episode)}"}
    worst = {
        "measure": straying.measure,
        "time": round(straying.worst.time - store.origin, 3),
        "time_in_episode": round(max(straying.worst.time - episode.start, 0), 3),
    }
    measures = {key: _measure(key, each) for key, each in straying.deviations.items()}
    return found | {"rank": straying.rank, "strays": straying.ratio, "worst": worst, "measures": measures}


def _measure(key: str, deviation: ErrorSummary) -> dict[str, Any]:
    metric = MEASURES[key]
    return {"rms": deviation.rms * metric.scale, "max": deviation.peak * metric.scale, "unit": metric.unit}


def _lines(episodes: list[dict[str, Any]], outcomes: dict[str, int]) -> list[str]:
    counts = "{success} succeeded, {failure} failed, {unknown} without an outcome; {marked} marked in replay"
    lines = [f"Episodes: {len(episodes)}: {counts.format_map(outcomes)}"]
    ranked = [each for each in episodes if each["rank"]]
    if ranked:
        lines.append("  Furthest from the twin first, against the median episode:")
        lines += aligned([_cells(each) for each in ranked[:_LISTED]])
    if len(ranked) > _LISTED:
        lines.append(f"    and {len(ranked) - _LISTED} more, which --json lists")
    unranked = Counter(each["not_measurable"] for each in episodes if not each["rank"])
    return lines + [f"  {count} not measurable: {why}" for why, count in unranked.items()]


def _cells(episode: dict[str, Any]) -> list[str]:
    worst = episode["worst"]
    size = episode["measures"][worst["measure"]]
    return [
        f"    episode {episode['episode']}",
        f"{episode['strays']:.2f}×",
        f"worst at {worst['time']:.1f} s ({worst['time_in_episode']:.1f} s in):",
        f"{worst['measure'].replace('_', ' ')} {size['max']:.3g} {size['unit']}, RMS {size['rms']:.3g}",
        "" if episode["outcome"] == "unknown" else episode["outcome"],
    ]
