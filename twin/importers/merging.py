"""Puts a bag's joint topics on one timeline, piece by piece.

The largest group of joints that come together leads: its messages are the rows, and its stamps the clock. Any other
joint keeps its last value until that is too old, and gets a row of its own where a value would otherwise be skipped.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from twindeck.comms.messages import MAX_JOINTS, Break
from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.errors import InputError
from twindeck.twin.importers.cleaning import ImportWarnings, LogClock, conflict_warning, jumps_about, zeros_among
from twindeck.twin.logs.batch import Integers, Topic
from twindeck.twin.logs.joint_log import JointLog, Signals
from twindeck.twin.logs.joint_states import CONTROLLER_STATE
from twindeck.twin.logs.picture_index import SAME_CLOCK, BagClocks
from twindeck.twin.logs.timeline import GAP_SECONDS, JUMP_SECONDS
from twindeck.twin.logs.track import Track

_COMMANDS = re.compile(r"command|cmd|desired|target|goal|reference|setpoint", re.IGNORECASE)
_OLDEST = 0.5
_OLDEST_PERIODS = 5
_Key = tuple[str, tuple[str, ...]]


@dataclass(frozen=True)
class _Group:
    """``kind`` is state, command (which stands until the next), or reference (samples of a trajectory)."""

    kind: str
    names: tuple[str, ...]
    time: Floats
    values: Mapping[str, Floats]

    def take(self, rows: Mask | Indices | slice) -> "_Group":
        return replace(self, time=self.time[rows], values={name: each[rows] for name, each in self.values.items()})

    def after(self, earlier: "_Group") -> "_Group":
        blanks = [np.full((len(each.time), len(self.names)), np.nan) for each in (earlier, self)]
        values = {
            name: np.concatenate([earlier.values.get(name, blanks[0]), self.values.get(name, blanks[1])])
            for name in {*earlier.values, *self.values}
        }
        return replace(self, time=np.concatenate([earlier.time, self.time]), values=values)

    @property
    def oldest(self) -> float:
        usual = float(np.median(np.diff(self.time))) if len(self.time) > 2 else 0.0
        return math.inf if self.kind == "command" else max(_OLDEST, _OLDEST_PERIODS * usual)

    def skipped_by(self, rows: Floats) -> Floats:
        shown = np.append(rows, np.inf)[np.searchsorted(rows, self.time)]
        return np.extract((np.append(self.time[1:], np.inf) <= shown) | (shown - self.time > self.oldest), self.time)

    def at(self, rows: Floats) -> tuple[dict[str, Floats], Floats]:
        """The values in force, and their age."""
        last = np.searchsorted(self.time, rows, side="right") - 1
        age = np.where(last < 0, np.nan, rows - self.time[last])
        oldest = self.oldest
        values = {name: np.where((age <= oldest)[:, None], each[last], np.nan) for name, each in self.values.items()}
        if self.kind == "reference":
            following = np.minimum(last + 1, len(self.time) - 1)
            span = self.time[following] - self.time[last]
            change = self.values["position"][following] - values["position"]
            usable = ((span > 0) & (span <= oldest))[:, None] & (np.abs(change) < 1)  # not across a wrap
            values["position"] += np.where(usable, change * (age / np.maximum(span, 1e-9))[:, None], 0.0)
        return values, age


class Merger:
    def __init__(self, remarks: ImportWarnings) -> None:
        self._remarks = remarks
        self._clock = LogClock(remarks)
        self._names: dict[tuple[str, str], str] = {}
        self._held: dict[_Key, _Group] = {}
        self._leading: tuple[str, ...] = ()
        self._leading_topic: Topic | None = None
        self._contested: set[str] = set()
        self._stamped = True
        self._zero = 0
        self._first_received = 0
        self._origin = 0.0
        self._end = -math.inf
        self._lead = Track((), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, 0), bool), {})
        self._lead_time: Floats = np.zeros(0)

    @property
    def began(self) -> bool:
        return math.isfinite(self._end)

    @property
    def end(self) -> float:
        return self._end - self._origin

    def merge(self, tracks: Mapping[Topic, Track], *, last: bool) -> JointLog | None:
        parts = [(kind, group) for kind, track in self._sorted_out(tracks) for group in track.groups()]
        states = [group for kind, group in parts if kind == "state"]
        if not states:
            return None
        self._lead = max(states, key=lambda each: (each.names == self._leading, len(each.names), len(each)))
        self._lead_time, restarts = self._clock.forward(self._own_seconds(self._lead))
        self._leading = self._leading or self._lead.names
        lead = _in_order(_Group("state", self._lead.names, self._lead_time, self._lead.values))
        lead = replace(lead, time=np.maximum(lead.time, self._end))
        others = self._with_held([each for each in parts if each[1] is not self._lead])
        extra = np.unique(
            np.concatenate([[], *(each.skipped_by(lead.time) for each in others if each.kind == "state")])
        )
        extra = extra[(extra > self._end) & (last | (extra < lead.time[-1])) & ~np.isin(extra, lead.time)]
        rows = np.sort(np.concatenate([lead.time, extra]))
        if not self.began:
            self._origin = float(rows[0])
        self._end = float(rows[-1])
        self._held = {}
        for group in (*others, lead):
            in_force = max(int(np.searchsorted(group.time, self._end, "right")) - 1, 0)
            self._held[group.kind, group.names] = group.take(slice(in_force, None))
        return replace(self._table(rows, lead, others), events=tuple(Break(each - self._origin) for each in restarts))

    def without_joints(self, received: Mapping[Topic, Integers]) -> JointLog:
        """For a bag that has none. Its rows are the times at which these messages came, and the busiest topic leads."""
        if self._leading_topic is None:
            self._leading_topic = max(received, key=lambda each: len(received[each]))
            self._zero = self._first_received = int(received[self._leading_topic][0])
        if (lead := received.get(self._leading_topic)) is not None:
            self._lead = Track((), lead, lead, np.zeros((len(lead), 0), bool), {})
            self._lead_time, _ = self._clock.forward((lead - self._zero) / 1e9)
        times = np.concatenate([self._placed(each, each) for each in received.values()])
        rows = np.unique(np.maximum(times, self._end))
        if not self.began:
            self._origin = float(rows[0])
        self._end = float(rows[-1])
        return JointLog((), (rows - self._origin).round(9), {}, epoch=self._epoch)

    def place(self, received: Integers, stamps: Integers | None = None) -> Floats:
        """Where messages of any other topic belong in the newest piece."""
        return self._placed(received, np.zeros_like(received) if stamps is None else stamps) - self._origin

    def clocks(self) -> BagClocks | None:
        """As they stand now. None if the timeline has not kept pace with the recorder, as a simulation's need not."""
        received = int(self._lead.received[-1])
        elapsed = (received - self._first_received) / 1e9
        if abs(elapsed - self._lead_time[-1]) > SAME_CLOCK / 2 + elapsed / 100:
            return None
        now = round((self._lead_time[-1] - self._origin) * 1e9)
        stamp = int(self._lead.stamps[-1])
        return BagClocks(received - now, stamp - now if self._stamped and stamp > 0 else None)

    @property
    def _epoch(self) -> float | None:
        moment = self._first_received / 1e9 + self._origin
        return moment if 1e9 < moment < 4e9 else None

    def _table(self, rows: Floats, lead: _Group, others: list[_Group]) -> JointLog:
        joints = tuple(self._names.values())
        time = (rows - self._origin).round(9)
        values: dict[str, Floats] = {}
        ages: dict[str, Floats] = {}
        for group in (lead, *others):
            found, age = (dict(lead.values), None) if group is lead and len(rows) == len(lead.time) else group.at(rows)
            known = [index for index, name in enumerate(group.names) if name in joints]
            columns = [joints.index(group.names[index]) for index in known]
            if group.kind != "state":
                found = {"command": found["position"]}
            for name, array in found.items():
                if name not in values and group.names == joints:
                    values[name] = array
                    continue
                before = values.setdefault(name, np.full((len(rows), len(joints)), np.nan))[:, columns]
                values[name][:, columns] = np.where(np.isnan(before), array[:, known], before)
            if age is not None and group.kind == "state":
                ages |= {f"{name}.age": age for name in group.names}
        signals = (Signals(time, ages),) if ages else ()
        return JointLog(joints, time, values, epoch=self._epoch, others=signals)

    def _sorted_out(self, tracks: Mapping[Topic, Track]) -> Iterator[tuple[str, Track]]:
        usable = {topic: track for topic, track in tracks.items() if "position" in track.values}
        order = sorted(usable, key=lambda each: (each.name.strip("/") != "joint_states", -len(usable[each]), each.name))
        measured = (
            any(each.type != CONTROLLER_STATE and not _COMMANDS.search(each.name) for each in order) or self.began
        )
        for topic in order:
            track = usable[topic]
            if topic.type == CONTROLLER_STATE or (measured and _COMMANDS.search(topic.name)):
                yield "reference" if topic.type == CONTROLLER_STATE else "command", track
                continue
            intruding = zeros_among(track.values["position"], known=topic.name in self._contested)
            if intruding.any():
                self._contested.add(topic.name)
                self._remarks.count(conflict_warning(topic.name), int(intruding.sum()))
                track = track.take(~intruding)
            named = track.named[0] if len(track) and track.named.all() else np.atleast_1d(track.named.any(axis=0))
            names = tuple(
                self._name(topic.name, name) if used else name for name, used in zip(track.names, named, strict=True)
            )
            yield "state", replace(track, names=names)

    def _name(self, topic: str, joint: str) -> str:
        """Two topics may name different robots' joints alike."""
        if (topic, joint) not in self._names:
            taken = joint in self._names.values()
            prefix = topic.strip("/").removesuffix("/joint_states")[:80]
            self._names[topic, joint] = f"{prefix}/{joint}"[:200] if taken else joint
            if taken:
                self._remarks.add(f"{topic} names the same joints as another topic, so its own begin with {prefix}/")
            if len(self._names) > MAX_JOINTS:
                raise InputError(f"the log has more than {MAX_JOINTS} joints")
        return self._names[topic, joint]

    def _own_seconds(self, lead: Track) -> Floats:
        good = lead.stamps > 0
        if not self.began:
            steps = np.diff(lead.stamps[good])
            unusable = (steps == 0).sum() > 0.9 * len(steps) or jumps_about(steps / 1e9)
            self._stamped = 2 * good.sum() > len(good) and not unusable
            self._first_received = int(lead.received[0])
            self._zero = int(lead.stamps[good][0]) if self._stamped else self._first_received
            if not self._stamped:
                why = "stand still or jump about" if unusable else "are zero or missing"
                self._remarks.add(f"the header stamps {why}, so the times of receipt are used")
        if not self._stamped:
            return (lead.received - self._zero) / 1e9
        self._remarks.count("{} header stamps are zero, so their times of receipt are used", int((~good).sum()))
        delay = int(np.median((lead.received - lead.stamps)[good])) if good.any() else self._first_received - self._zero
        return np.array((np.where(good, lead.stamps, lead.received - delay) - self._zero) / 1e9)

    def _placed(self, received: Integers, stamps: Integers) -> Floats:
        """By their own stamps if those are on the lead's clock, and otherwise by when they came."""
        lead = self._lead
        near = np.maximum(np.searchsorted(_rising(lead.received, lead), _rising(received, lead), side="right") - 1, 0)
        by_receipt = (received - lead.received[near]) / 1e9
        by_stamp = (stamps - lead.stamps[near]) / 1e9
        agree = (stamps > 0) & (np.abs(by_stamp - by_receipt) < SAME_CLOCK) & self._stamped
        return np.array(self._lead_time[near] + np.where(agree, by_stamp, by_receipt)).round(9)

    def _with_held(self, parts: list[tuple[str, Track]]) -> list[_Group]:
        groups = {key: group for key, group in self._held.items() if key != ("state", self._lead.names)}
        for kind, track in parts:
            group = _Group(kind, track.names, self._placed(track.received, track.stamps), track.values)
            late = int((group.time < self._end - GAP_SECONDS).sum())
            self._remarks.count("{} joint messages lie far out of order in the bag, and were left out", late)
            known = groups.get((kind, track.names))
            groups[kind, track.names] = _in_order(group.after(known) if known else group)
        return list(groups.values())


def _in_order(group: _Group) -> _Group:
    return group if (np.diff(group.time) >= 0).all() else group.take(np.argsort(group.time, kind="stable"))


def _rising(received: Integers, lead: Track) -> Floats:
    """A recorder that runs on simulation time goes back with it."""
    seconds = (received - lead.received[0]) / 1e9
    return np.maximum.accumulate(seconds + 1e7 * np.cumsum(np.diff(seconds, prepend=seconds[:1]) < -JUMP_SECONDS))
