"""Enters in the logbook what the twin finds and what the robot reports. It has no clock and no socket."""

import math
from collections.abc import Iterable

from msgspec.structs import replace

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import AuditEntry, Description, Note, OpenAlarm, Reference, Status, StatusEvents
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.twin.alarms.alarm import Alarm, OwnCause
from twindeck.twin.alarms.other_alarms import alarm_of_twindeck
from twindeck.twin.history.counts import counts_of
from twindeck.twin.history.forecasts import EarlyWarning, Forecast
from twindeck.twin.history.shift_records import Counts, MissedParts, RecordingPart
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import AuditAt, EpisodeAt, Frames, Layout, StatusAt, Update
from twindeck.twin.incidents.incident_detector import IncidentDetector, marked_earlier
from twindeck.twin.monitor.cell_alarms import CellAlarms
from twindeck.twin.monitor.logbook import Logbook, Record, new_id

LONGEST_SHIFT = 12 * 3600.0
_LONGEST_STEP = 1.0
_CLOCK_SET_BACK = 60.0
_SAME_START = 1e-3


class ShiftLog:
    """One timeline runs through every restart of the robot and of the monitor. ``drain`` gives the changes."""

    def __init__(self, logbook: Logbook, wall: float) -> None:
        self.logbook = logbook
        self.state = state = logbook.state
        self.alarms = CellAlarms(logbook, self.keep)
        self.status: StatusAt | None = self.store.stretches[-1] if self.store.stretches else None
        self.caught_up_with = ""
        """The run of the robot whose audit log this monitor has read, as it does before it hears a status."""
        self._wall = wall
        self._updates: list[Update] = [each for each in self.store.alarms.values() if each.cleared is None]
        self._listed: tuple[OpenAlarm, ...] = ()
        self._restarting = False
        self._first_frame: float | None = None
        self._counted: tuple[object, Counts | None] = None, None
        self._detector = IncidentDetector.resumed(self.store)
        self._end_part(state.time)
        self._tell_of_damage()
        if state.running:
            what = phrase("Console fault: %1", phrase("the monitor stopped, and the recording has a gap"))
            self.warn("console", what, phrase("It has been started again, and has caught up with the robot's record."))
        state.running = True

    @property
    def store(self) -> Store:
        return self.logbook.store

    @property
    def now(self) -> float:
        """It goes on while the robot is silent."""
        return 0.0 if self.state.time is None else self.state.time + max(self._wall - self.state.wall, 0.0)

    @property
    def counts(self) -> Counts | None:
        """None until the robot has been heard. They are worked out once a second, and after each change."""
        state = self.state
        if state.shift_start is None or state.time is None:
            return None
        key = self.store.events, state.shift_start, int(state.time)
        if self._counted[0] != key:
            self._counted = key, counts_of(self.store, state.shift_start, state.time)
        return self._counted[1]

    def placed(self, description: Description, time: float) -> Description:
        """The first that this monitor hears, whose data clock reads ``time``, put on the cell's timeline."""
        state = self.state
        if state.time is None:
            return description
        offset = state.offset
        if description.session != state.session:
            offset = state.time + 0.1 - time
            if description.epoch is not None and state.epoch is not None:
                offset = max(offset, description.epoch - state.epoch)
                if state.epoch + offset - description.epoch > _CLOCK_SET_BACK:  # so that the time of day is right again
                    state.epoch = description.epoch - offset
                    state.recording = new_id()
        return replace(description, timeline=(state.epoch, offset))

    def tick(self, wall: float) -> None:
        self._wall = wall
        self.alarms.end_shelves(self.now)
        self._tell_of_damage()

    def follow(self, updates: Iterable[Update], offset: float) -> None:
        """The pipeline's, whose data clock is now ``offset`` behind the timeline."""
        for update in updates:
            match update:
                case Frames():
                    self._take_frames(update, offset)
                case StatusAt():
                    self._take_status(update)
                case Alarm():
                    self.alarms.from_twin(update)
                case AuditAt():
                    self._take_entry(update)
                case EpisodeAt():
                    self._take_episode(update)
                case EarlyWarning():
                    self.keep(update)
                case Forecast():
                    self._updates.append(update)
                case Layout():
                    anew = update.description.session != self.state.session
                    self._restarting = anew and self._first_frame is not None
                    self.state.epoch = update.epoch
                    self.keep(update)
                # The pipeline's incidents are left out, since it knows nothing of the monitors before this one.

    def drain(self) -> list[Update]:
        updates = self._updates
        self._updates = []
        return updates

    def keep(self, record: Record) -> None:
        self.logbook.write(record)
        if not isinstance(record, Reference):  # which is for the next monitor alone
            self._tell(record)

    def warn(self, cause: OwnCause, what: Phrase, advice: Phrase, group: str = "") -> None:
        """Of twindeck's own trouble, which is over at once and waits to be acknowledged."""
        self.alarms.add(replace(alarm_of_twindeck(cause, self.now, what, advice), cleared=self.now, group=group))

    def note_departure(self, entry: int) -> None:
        what = phrase("The robot's audit log was cut or rewritten: it no longer has entry %1", entry)
        advice = phrase("Tell an engineer. The recordings have the entries as they were.")
        self.warn("storage", what, advice, "audit log")

    def begin_shift(self, time: float) -> None:
        """Each has a recording of its own."""
        self.state.shift_start = time
        self.state.recording = new_id()

    def note_part(self, name: str, recording: str, began: float) -> None:
        """The file that is being written. On a slow disk, it ``began`` well before the newest data."""
        if name not in self.store.parts and self._first_frame is not None:
            began = self._first_frame if math.isnan(began) else began
            start = began if self._end_part(began) else self._first_frame
            self.keep(RecordingPart(name, recording, start))

    def close(self, *, asked: bool) -> None:
        """The next monitor raises an alarm about an end that nobody ``asked`` for."""
        self._end_part(self.state.time)
        self.state.running = not asked
        self.logbook.close()

    def _tell_of_damage(self) -> None:
        if damage := self.logbook.damage:
            self.logbook.damage = NOTHING
            self.warn("storage", damage, phrase("Alarms and notes may be missing. Have the disk checked."), "logbook")

    def _end_part(self, time: float | None) -> bool:
        last = next(reversed(self.store.parts.values()), None)
        if last is None or last.end is not None:
            return False
        self.keep(replace(last, end=time))
        return True

    def _tell(self, update: Update) -> None:
        self._updates.append(update)
        if isinstance(update, Alarm) and not update.of_the_robot:
            return
        if isinstance(update, Note) and update.time < self.now - 2 * _LONGEST_STEP:
            found = marked_earlier(update, self.store)
        else:
            found = self._detector.follow(update)
        if found is not None:
            known = self.store.incidents.get(found.id, found)
            self.keep(replace(found, review=known.review, what_ifs=known.what_ifs))

    def _take_frames(self, frames: Frames, offset: float) -> None:
        state = self.state
        start = float(frames.arrays()[0][0])
        if self._first_frame is None:
            self._first_frame = start
        if state.shift_start is None or frames.end - state.shift_start > LONGEST_SHIFT:
            self.begin_shift(start)
        seconds = frames.end - start + min(max(start - (state.time or start), 0.0), _LONGEST_STEP)
        if self.store.layout is not None:
            state.session = self.store.layout.description.session
        state.offset = offset
        state.time = self._detector.now = frames.end
        state.wall = self._wall
        self._restarting = False
        self._updates.append(frames)
        self.alarms.watch(frames.end, seconds, driving=self.status is None or self.status.status.mode == "policy")

    def _take_status(self, update: StatusAt) -> None:
        status = update.status
        if self.store.layout is not None:
            self.caught_up_with = self.store.layout.description.session
            self._note_start(self.store.layout.description.epoch)
        self._change_mode(update)
        if status.unacknowledged != self._listed:
            self._listed = status.unacknowledged
            for each in status.unacknowledged:
                self.alarms.from_robot(each, update.time)
        totals = status.good_parts, status.bad_parts
        counted = self.state.parts_counted or totals
        good, bad = totals[0] - counted[0], totals[1] - counted[1]
        if min(good, bad) >= 0 and good + bad > 0:
            self.keep(MissedParts(update.time, good, bad))
        self.state.parts_counted = totals

    def _take_episode(self, update: EpisodeAt) -> None:
        if self.state.parts_counted is not None:
            good, bad = self.state.parts_counted
            self.state.parts_counted = good + update.episode.success, bad + update.episode.failed
        self.keep(update)

    def _take_entry(self, update: AuditAt) -> None:
        """Entries tell of whatever happened while this monitor did not hear the robot."""
        entry = update.entry
        if self._restarting and self.state.epoch is not None:  # no sample has put the new clock on the timeline yet
            update = AuditAt(entry.wall - self.state.epoch, entry)
        audit = self.store.audit
        if audit and entry.number <= audit[-1].entry.number and any(each.entry.hash == entry.hash for each in audit):
            return  # what is left of a log that was cut
        begun = self.state.time is not None
        news = begun and (self.status is None or update.time > self.status.time)
        if news:
            self._note_start(entry.wall - entry.time)
        self.keep(update)
        if news and self._differs(entry):
            self.alarms.end_blows(update.time)
            self._change_mode(StatusAt(update.time, _status_after(entry)))
        if entry.alarm is None or (not begun and update.time < 0):
            return
        if entry.kind == "alarm":
            self.alarms.from_robot(entry.alarm, update.time)
        else:
            self.alarms.acknowledged_at_robot(entry.alarm, entry.who, update.time)

    def _differs(self, entry: AuditEntry) -> bool:
        """An entry that is no change of mode does not give the reason for one, so it counts only for the policy."""
        last = self.store.stretches[-1].status if self.store.stretches else None
        if entry.kind in ("mode", "start"):
            return last is None or last.mode != entry.mode
        return last is not None and last.mode == entry.mode and last.policy != entry.policy

    def _note_start(self, began: float | None) -> None:
        """An agent that began at another time than the last was off from whenever that one was last heard."""
        before = self.state.agent_began
        self.state.agent_began = began
        if began is None or before is None or abs(began - before) < _SAME_START or self.status is None:
            return
        heard = max(self.status.time, self.store.audit[-1].time if self.store.audit else 0.0)
        if self._first_frame is None:
            heard = max(heard, self.state.time or 0.0)
        if self.status.status.mode == "policy":
            off = StatusAt(heard, _holding(self.status.status, Code.JUST_STARTED()))
            self.logbook.write(off)
            self._updates.append(off)

    def _change_mode(self, update: StatusAt) -> None:
        self.status = update
        last = self.store.stretches[-1].status if self.store.stretches else None
        if last is None or (last.mode, last.policy) != (update.status.mode, update.status.policy):
            self.logbook.write(update)
        self._tell(update)


def _status_after(entry: AuditEntry) -> Status:
    event = Code.JUST_STARTED() if entry.kind == "start" and entry.mode == "hold" else entry.event
    reason = str(event) if event else entry.why
    return Status(
        entry.time,
        0.0,
        entry.mode,
        reason,
        policy=entry.policy,
        policy_hash=entry.policy_hash,
        events=StatusEvents(reason=event),
    )


def _holding(status: Status, reason: Event) -> Status:
    return replace(status, mode="hold", reason=str(reason), events=StatusEvents(reason=reason))
