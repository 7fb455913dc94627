"""A made-up past for a window to work through: frames, episodes, alarms, incidents and policy versions."""

from itertools import count

import msgspec
import numpy as np
from msgspec.structs import replace

from twindeck.comms.messages import EpisodeEnded, Note, PolicyInfo, Status
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.causes import wording
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS
from twindeck.twin.gate.outcome import Outcome
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.result_files import keep_result
from twindeck.twin.gate.results import GateResult, ScenarioResult
from twindeck.twin.gate.verdict import Judgement
from twindeck.twin.history.cell_store import CellStore
from twindeck.twin.history.store import Store
from twindeck.twin.history.timeseries import CHUNK
from twindeck.twin.history.updates import EpisodeAt, Frames, StatusAt, Trigger
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.incidents.incident_detector import MARKED, new_incident
from twindeck.twin.policy.bundle import pack
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.policy.registry import register, registered
from twindeck.twin.world.scenario import Scenario

_EPISODES = 1000
_ALARMS = 100
_VERSIONS = 10
_SECONDS = 3600.0
_FRAMED_SECONDS = 300.0
_GRAPH_BYTES = 500_000
_SCENARIOS = 23
_TRIALS = 20


def add_past(store: Store, scale: int) -> None:
    """Before a live cell's present, or else within a log. Each alarm has an incident, a stop and a note."""
    start, end = store.start, store.end
    if isinstance(store, CellStore):
        start = end - scale * _SECONDS
        _begin_earlier(store, start, scale * _FRAMED_SECONDS)
    for history in (store.episodes, store.statuses, store.stretches):
        history.clear()
    running = replace(store.latest_status or Status(0, 0, "policy"), mode="policy")
    cycle = (end - start) / (scale * _EPISODES)
    moments = start + cycle * np.arange(scale * _EPISODES)
    for number, moment in enumerate(moments.tolist()):
        episode = EpisodeEnded(moment, number, running.policy, cycle, {"in_goal": number % 50 != 49})
        store.apply(EpisodeAt(moment, episode, {}))
    catalogue = Catalogue()
    catalogue.folder.mkdir(parents=True, exist_ok=True)
    for number, moment in zip(count(1000), moments[:: _EPISODES // _ALARMS].tolist()):
        alarm = Alarm(number, moment, moment, "payload", "medium", "physical", "external_force", cleared=moment + cycle)
        alarm = alarm.saying(*wording(Finding("torque", moment, "payload", estimate=0.5)))
        incident = replace(new_incident(store.layout, running, Trigger.of(moment, "marked", MARKED)), diagnosis=alarm)
        store.apply(replace(alarm, acknowledged_by="an operator", acknowledged_at=moment))
        store.apply(incident)
        store.apply(Note(moment, "The gripper was checked.", who="an operator"))
        store.apply(StatusAt(moment, replace(running, mode="stopped")))
        store.apply(StatusAt(moment + cycle, running))
        (catalogue.folder / f"{incident.id}.json").write_bytes(msgspec.json.encode(incident))


def add_versions(scale: int) -> None:
    """Until this computer has so many, each with a gate's result."""
    trials = tuple(Outcome(seed, 3.0) for seed in range(_TRIALS))
    scenarios = tuple(ScenarioResult(Scenario(f"case {each}", "nominal"), trials, trials) for each in range(_SCENARIOS))
    judgement = Judgement("pass", "it is no worse", 0.0, -0.02, 0.02)
    for number in range(len(registered()), scale * _VERSIONS):
        version = register(pack(manifest_from({"name": f"made-up-{number}"}), bytes(_GRAPH_BYTES)))
        info = PolicyInfo(version.name, version.hash)
        result = GateResult(version.hash[:12], number, info, info, "", "", judgement, scenarios, settings={"a": "b"})
        keep_result(result, PackedTwin("", ""))


def _begin_earlier(store: CellStore, start: float, framed_seconds: float) -> None:
    """The frames that it has are repeated, to fill the last ``framed_seconds``."""
    times, values = store.frames.between(store.frames.columns)
    parts = list(store.parts.values())
    store.forget_logbook()
    store.forget_frames()
    for part in (replace(parts[0], name="earlier.mcap", start=start, end=parts[0].start), *parts):
        store.apply(part)
    repeated = values.take(range(CHUNK), axis=1, mode="wrap")
    for chunk in range(-round(framed_seconds / BLOCK_SECONDS / CHUNK), 0):
        store.apply(Frames.of(times[-1] + BLOCK_SECONDS * (chunk * CHUNK + np.arange(CHUNK)), repeated))
