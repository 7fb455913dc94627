"""Turns findings into alarms, and files whatever follows from a cause under that cause."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from twindeck.comms.phrases import Phrase
from twindeck.twin.alarms.alarm import Alarm, Antecedent, Consequence
from twindeck.twin.alarms.causes import RULES, UNKNOWN_ADVICE, past_limit, wording
from twindeck.twin.alarms.picture_causes import changes_of
from twindeck.twin.alarms.thresholds import Symptom
from twindeck.twin.diagnosis.finding import PICTURE_CAUSES, Finding
from twindeck.twin.fidelity.metrics import METRICS, Layer

_DIAGNOSIS_SECONDS = {"physical": 2.0, "behavioural": 10.0, "task": 0.0}
"""How long the diagnosis gets to name a symptom's cause, before it is raised as unknown."""
_AFTERMATH_SECONDS = 12.0
_JOLT_SECONDS = 0.5
_SOONER_SECONDS = 3.0
_SIGN_SECONDS = 60.0
"""How long a cause in the task layer, whose onset is not known, may have been there before it was found."""
_REVISION_SECONDS = 0.5
_MOST_CONSEQUENCES = 20
_FADING = ("payload", "friction", "latency", "weak_motor")
"""The estimate of these follows the fault down as it ends."""
_FADED_SHARE = 0.75
_MOMENTARY = ("collision", "fall", "push", "link", "sensor_fault", "missed_grasp")

_Key = tuple[str, float]


@dataclass
class _Entry:
    alarm: Alarm
    finding: Finding | None  # None while the cause is unknown
    sent_at: float = -math.inf
    unsent: bool = False
    revised_at: float = math.nan
    held: dict[str, tuple[float, Finding]] = field(default_factory=dict)  # for how long each size, to two digits

    def count_time(self, now: float) -> None:
        """To the finding that has stood since the last call."""
        if self.finding is not None and self.finding.cause in _FADING:
            size = f"{self.finding.estimate or 0:.2g}"
            self.held[size] = self.held.get(size, (0.0,))[0] + now - self.revised_at, self.finding
        self.revised_at = now

    def unfaded(self) -> Finding | None:
        """The finding that stood for longest, if the last one is only what was left of it as the fault went."""
        if self.finding is None or not self.held:
            return None
        _, usual = max(self.held.values(), key=lambda each: each[0])
        whole = float(usual.cause == "weak_motor")  # its estimate is what is left
        lost = (usual.estimate or 0) - whole
        faded = lost and ((self.finding.estimate or 0) - whole) / lost < _FADED_SHARE
        return usual if faded and usual.cause == self.finding.cause else None


class AlarmStates:
    def __init__(self, emit: Callable[[Alarm], None]) -> None:
        self._emit = emit
        self._count = 0
        self._open: dict[_Key, _Entry] = {}
        self._unknown: _Entry | None = None
        self._closed: _Entry | None = None
        self._filed: dict[_Key, _Entry] = {}

    @property
    def active(self) -> bool:
        return bool(self._open) or self._unknown is not None

    @property
    def diagnosed(self) -> list[Alarm]:
        """The active ones that have a cause, with their newest estimates."""
        return [entry.alarm for entry in self._open.values() if not entry.alarm.term]

    def update(self, now: float, findings: Sequence[Finding], symptoms: Mapping[Layer, Symptom]) -> None:
        """``findings`` come with the likelier roots first."""
        if not (findings or symptoms or self._filed or self.active):
            return
        current = {(each.source, each.onset): each for each in findings}
        for key in [key for key in self._open if key not in current]:
            cleared = self._clear(self._open.pop(key), now)
            self._closed = self._closed if cleared.alarm.term else cleared
        present = current.keys() | {(each.layer, each.onset) for each in symptoms.values()}
        self._filed = {key: entry for key, entry in self._filed.items() if key in present}
        for key, finding in current.items():
            if finding.cause == "reward_drift":
                self._account_for_drift(key, finding, now)
            elif key in self._open:
                self._revise(self._open[key], finding, now)
            elif key in self._filed:
                continue
            elif root := self._root_of(finding, now):
                self._file(key, root, _following(finding))
            else:
                self._open[key] = self._raise(finding, now)
        for symptom in symptoms.values():
            self._account_for(symptom, now)
        drifts = {key for key, finding in current.items() if finding.cause == "reward_drift"}
        if self._unknown and all(entry is not self._unknown or key in drifts for key, entry in self._filed.items()):
            self._clear(self._unknown, now)
            self._unknown = None

    def flush(self) -> None:
        """Send the newest estimates, however little they have changed."""
        for entry in self._open.values():
            if entry.unsent:
                self._send(entry)

    def _root_of(self, finding: Finding, now: float) -> _Entry | None:
        in_torques = finding.cause in ("collision", "payload", "friction") and finding.variant != "drift"
        for entry in self._suspects(now):
            cause = entry.alarm.cause
            close = abs(finding.onset - entry.alarm.time) < _JOLT_SECONDS
            # A sensor that jumps makes the servo jerk, which the torques show as a blow.
            jolted = in_torques and close and cause in ("encoder_offset", "sensor_fault")
            # The twin's idea of where a camera on the robot is comes from the encoders.
            jolted |= cause == "encoder_offset" and (finding.cause, finding.variant) == ("camera_moved", "on robot")
            if finding.cause == "policy_regression" and cause in (finding.cause, "link"):
                continue
            explained = () if cause == "storage" or cause == "console" else RULES[cause].explains
            if jolted or finding.cause in (*explained, "policy_regression"):
                return entry
        return None

    def _suspects(self, now: float) -> list[_Entry]:
        """A reward term's drift is only ever a sign, and explains nothing."""
        recent = self._closed is not None and now - (self._closed.alarm.cleared or 0.0) < _AFTERMATH_SECONDS
        entries = [*self._open.values(), *([self._closed] if self._closed and recent else [])]
        return [each for each in entries if not each.alarm.term]

    def _account_for_drift(self, key: _Key, finding: Finding, now: float) -> None:
        """It is told with a lasting cause or with another term's drift, until it shows again after that has cleared."""
        if key in self._open:
            self._revise(self._open[key], finding, now)
            return
        if key in self._filed and (self._filed[key].alarm.cleared or math.inf) > finding.last_shown:
            return
        self._filed.pop(key, None)
        entries = [*self._suspects(now), *filter(None, [self._unknown]), *self._open.values()]
        lasting = [each for each in entries if each.alarm.cause not in _MOMENTARY]
        if root := next((each for each in lasting if (each.alarm.cleared or math.inf) > finding.last_shown), None):
            self._file(key, root, _following(finding))
        else:
            self._open[key] = self._raise(finding, now)

    def _account_for(self, symptom: Symptom, now: float) -> None:
        key = (symptom.layer, symptom.onset)
        metric = METRICS[symptom.metric]
        if key in self._filed:
            return
        what = past_limit(metric, symptom.joint, metric.text(symptom.value), metric.text(symptom.limit))
        suspects = self._suspects(now)
        if symptom.layer == "physical":  # which no picture can touch
            suspects = [each for each in suspects if each.alarm.cause not in PICTURE_CAUSES]
        nearest = min(suspects, key=lambda each: abs(each.alarm.time - symptom.onset), default=None)
        if root := nearest or self._unknown:
            self._file(key, root, _consequence(symptom.onset, symptom.layer, what))
        elif now - symptom.onset >= _DIAGNOSIS_SECONDS[symptom.layer]:
            self._count += 1
            alarm = Alarm(
                self._count,
                symptom.onset,
                now,
                "unknown",
                "medium",
                symptom.layer,
                symptom.metric,
                joint=symptom.joint,
                estimate=symptom.value * metric.scale,
                unit=metric.unit,
            )
            self._unknown = self._filed[key] = _Entry(alarm.saying(what, UNKNOWN_ADVICE), None)
            self._send(self._unknown)

    def _raise(self, finding: Finding, now: float) -> _Entry:
        entry = self._first_sign_of(finding, now) or self._unknown_for(finding)
        if entry is None:
            self._count += 1
            entry = _Entry(Alarm(self._count, finding.onset, now, "unknown", "medium", "", ""), None)
        else:
            was = entry.alarm
            earlier = _consequence(was.time, was.layer, was.headline, was.term)
            entry.alarm = replace(was, time=min(was.time, finding.onset), consequences=(earlier, *was.consequences))
        self._revise(entry, finding, now)
        return entry

    def _unknown_for(self, finding: Finding) -> _Entry | None:
        """An alarm that had no cause takes this one, unless that is momentary or cannot explain what came before."""
        entry = self._unknown
        if entry is None or finding.cause in _MOMENTARY:
            return None
        if finding.cause in PICTURE_CAUSES and entry.alarm.layer == "physical":
            return None
        self._unknown = None
        return entry

    def _first_sign_of(self, finding: Finding, now: float) -> _Entry | None:
        """Perception shows a camera's fault sooner than its pictures prove it, and a reward term may show any fault.

        That alarm then becomes this one.
        """
        explained = (*RULES[finding.cause].explains, "policy_regression") if finding.cause in PICTURE_CAUSES else ()
        began = now - _SIGN_SECONDS if RULES[finding.cause].layer == "task" else finding.onset
        for key, entry in self._open.items():
            drifted = entry.alarm.term and finding.cause not in _MOMENTARY and entry.alarm.raised > began
            if drifted or (entry.alarm.cause in explained and entry.alarm.time > finding.onset - _SOONER_SECONDS):
                self._filed[key] = self._open.pop(key)
                return entry
        return None

    def _revise(self, entry: _Entry, finding: Finding, now: float) -> None:
        if finding == entry.finding:
            return
        was = entry.alarm
        rule = RULES[finding.cause]
        after = finding.after
        entry.count_time(now)
        entry.finding = finding
        entry.unsent = True
        entry.alarm = replace(
            was,
            cause=finding.cause,
            priority=rule.priority,
            layer=rule.layer,
            metric=rule.metric,
            joint=finding.joint,
            estimate=finding.estimate,
            unit=finding.unit or rule.unit,
            rival=finding.rival,
            group=finding.group,
            direction=finding.direction,
            camera=finding.subject if finding.cause in PICTURE_CAUSES else "",
            degrees=finding.degrees,
            spot=None if finding.variant == "on robot" else finding.spot,
            changes=changes_of(finding),
            term=_term_of(finding),
            after=after and Antecedent(after.cause, after.onset, after.estimate, after.joint, after.direction),
        ).saying(*wording(finding))
        if was.cause != finding.cause or now - entry.sent_at >= _REVISION_SECONDS:
            entry.sent_at = now
            self._send(entry)

    def _file(self, key: _Key, root: _Entry, consequence: Consequence) -> None:
        if key not in self._filed:
            self._filed[key] = root
            known = root.alarm.consequences
            names_a_term = consequence.term not in ("", *(each.term for each in known))
            if len(known) < _MOST_CONSEQUENCES or names_a_term:
                root.alarm = replace(root.alarm, consequences=(*known, consequence))
            self._send(root)

    def _clear(self, entry: _Entry, now: float) -> _Entry:
        entry.count_time(now)
        if usual := entry.unfaded():
            self._revise(entry, usual, now)
        entry.alarm = replace(entry.alarm, cleared=now)
        self._send(entry)
        return entry

    def _send(self, entry: _Entry) -> None:
        entry.unsent = False
        self._emit(entry.alarm)


def _consequence(time: float, layer: str, what: Phrase, term: str = "") -> Consequence:
    return Consequence(time, layer, str(what), what, term)


def _following(finding: Finding) -> Consequence:
    return _consequence(finding.onset, RULES[finding.cause].layer, wording(finding)[0], _term_of(finding))


def _term_of(finding: Finding) -> str:
    return finding.subject if finding.cause == "reward_drift" else ""
