"""A console on a robot that reports what the test says, and accepts every request."""

import math
import time

from fake_session import live_session
from msgspec.structs import replace

from twindeck.comms.commander import Ticket
from twindeck.comms.events import text_of
from twindeck.comms.messages import EpisodeEnded, Reply, Status, StatusEvents
from twindeck.comms.phrases import Phrase
from twindeck.console.model.operator_requests import OperatorRequests
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.causes import ADVICE, RULES
from twindeck.twin.history.updates import EpisodeAt, StatusAt


class PretendCommander:
    sender, role, heard, round_trip, person = "this console", "operator", math.inf, 0.0, ""

    def __init__(self, status):
        self.status, self.sent, self.clock = status, [], self

    def at_least(self, now):
        return 0.0

    def send(self, body):
        self.sent.append(body)
        return Ticket(body, time.monotonic(), Reply("session", 0, 0, self.role, status=self.status), time.monotonic())

    def wait(self, ticket, timeout):
        return ticket.reply

    def poll(self, timeout=0.0):
        pass

    def close(self):
        pass


def status(mode="policy", reason=None, limiting=(), **others):
    events = StatusEvents(reason, limiting=limiting)
    fields = {"policy": "v2", "previous": "v1", "limiting": tuple(map(str, limiting)), "events": events}
    return Status(0.0, 0.0, mode, text_of(reason), **fields | others)


def alarm(number, cause, cleared=None, by=""):
    rule = RULES[cause]
    made = Alarm(number, number, number, cause, rule.priority, rule.layer, rule.metric, cleared=cleared, id=str(number))
    return replace(made, acknowledged_by=by).saying(Phrase(f"The {cause}"), ADVICE.get((cause, ""), Phrase("Look.")))


def episodes(outcomes, policy="v2"):
    ended = (EpisodeEnded(at, at, policy, 1.0, {"in_goal": each == "+"}) for at, each in enumerate(outcomes))
    return [EpisodeAt(each.time, each, {}) for each in ended]


def pretend_console(monkeypatch, reported, *updates):
    session = live_session(monkeypatch, StatusAt(0.0, reported), *updates)
    session.monitor.frames_at = math.inf
    session._operator = OperatorRequests(PretendCommander(reported))
    return session
