"""A cell's monitor without sockets, which is handed its messages, and can be killed and started again."""

from types import SimpleNamespace

from twindeck.comms.messages import Asset, Description
from twindeck.twin.monitor.live import LiveMonitor
from twindeck.twin.monitor.logbook import Logbook
from twindeck.twin.monitor.shift_actions import ShiftActions
from twindeck.twin.monitor.shift_log import ShiftLog
from twindeck.twin.storage import home


class HandedMonitor:
    def __init__(self):
        self.header, self.now = [], 0.0
        self._start()

    @property
    def store(self):
        return self.log.store

    def alarms(self, *causes):
        return [each for each in self.store.alarms.values() if each.cause in causes or each.of_the_robot > bool(causes)]

    def take(self, messages, batch=100):
        messages = list(messages)
        self.header += [each for each in messages if isinstance(each, Asset | Description)]
        for start in range(0, len(messages), batch):
            self.now += 0.1
            self.live.take(messages[start : start + batch], self.now)
        return self

    def act(self, action, who="Ana"):
        self.actions.carry_out(action, who)
        self.live.take_from_log()

    def restart(self, description=None, asked=False):
        """The robot describes itself again, or as ``description`` if it has restarted too."""
        self.close(asked)
        self._start()
        assets = [each for each in self.header if isinstance(each, Asset)]
        described, self.header = description or self.header[-1], []
        return self.take([*assets, described])

    def close(self, asked=True):
        self.live.close()
        self.log.close(asked=asked)

    def _start(self):
        self.log = ShiftLog(Logbook(home() / "logbook"), 0.0)
        source = SimpleNamespace(stream=SimpleNamespace(lost=0, malformed=0, problem=""), close=int)
        self.live = LiveMonitor(source, log=self.log, authority=True)
        self.actions = ShiftActions(self.log)
