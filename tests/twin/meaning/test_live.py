import numpy as np
import pytest
from made_up_logs import JOINTS, NM_PER_AMP, UPRIGHT, motion, ur5e

from twindeck.comms.address import Address
from twindeck.comms.messages import Break, Description, Note, Sample
from twindeck.twin.driver import Reading
from twindeck.twin.drivers.hardware import Hardware
from twindeck.twin.errors import InputError
from twindeck.twin.sources.live_source import LiveSource
from twindeck.twin.sources.options import SourceOptions

TRUE = motion()


class Replaying:
    """A driver, and the clock of its agent."""

    joints = JOINTS

    def __init__(self, time, position, effort, **more):
        self.rows = time, position, effort
        self.more = more
        self.row = 0
        self.written = []

    def now(self):
        return self.rows[0][self.row]

    def read(self):
        time, position, effort = (each[self.row] for each in self.rows)
        return Reading(time, position, np.full(6, np.nan), effort, **self.more)

    def write(self, targets):
        self.written.append(targets)

    def close(self):
        pass

    def readings(self, safety=None):
        hardware = Hardware(lambda: self, ur5e().stock, 50, safety=safety, clock=self.now)
        for row in range(len(self.rows[0])):
            self.row = row
            reading = hardware.read()
            hardware.write(reading.position)
            yield reading


def efforts_of(driver):
    return np.array([each.effort for each in driver.readings()])


def test_a_drivers_currents_become_torques_and_that_is_said_once(caplog):
    assert efforts_of(Replaying(TRUE.time, TRUE.position, TRUE.effort)) == pytest.approx(TRUE.effort)
    assert not caplog.messages
    assert efforts_of(Replaying(TRUE.time, TRUE.position, TRUE.effort / NM_PER_AMP)) == pytest.approx(TRUE.effort)
    assert ["motor currents" in each for each in caplog.messages] == [True]


@pytest.mark.parametrize("factor", [0, 90, -0.1])
def test_efforts_that_are_zero_or_fit_nothing_are_not_measured_unless_the_driver_is_certain(caplog, factor):
    effort = factor * TRUE.effort
    assert np.isnan(efforts_of(Replaying(TRUE.time, TRUE.position, effort))).all()
    assert "not measured" in caplog.messages[0]
    assert efforts_of(Replaying(TRUE.time, TRUE.position, effort, effort_is_torque=True)) == pytest.approx(effort)


def test_an_upright_arms_efforts_wait_until_gravity_shows_what_they_are():
    true = motion(UPRIGHT, reach=1.2, seconds=8, rest=2)
    efforts = efforts_of(Replaying(true.time, true.position, true.effort / NM_PER_AMP))
    known = np.isfinite(efforts).all(axis=1)
    assert not known[:100].any() and known[-150:].all() and efforts[known] == pytest.approx(true.effort[known])


def test_a_robot_in_degrees_is_converted_if_it_is_watched_and_never_gets_a_target(monkeypatch):
    driver = Replaying(TRUE.time, np.degrees(TRUE.position), TRUE.effort)
    assert np.array([each.position for each in driver.readings()]) == pytest.approx(TRUE.position)
    monkeypatch.setattr("twindeck.twin.drivers.hardware._FIRST_READING_SECONDS", -1)
    driver.row = 0
    with pytest.raises(InputError, match="must send radians"):
        next(driver.readings(ur5e().cell.safety))
    assert not driver.written


def test_a_commanded_robot_that_turns_out_to_be_in_degrees_is_stopped():
    true = motion(np.zeros(6), reach=1.5, rest=1)
    *_, last = Replaying(true.time, np.degrees(true.position), true.effort).readings(ur5e().cell.safety)
    assert "must send radians" in last.blocked


def streamed(monkeypatch, time, position, effort):
    source = LiveSource(Address.parse(f"plain+{Address.unused()}"), SourceOptions("ur5e"))
    rows = zip(time.tolist(), position[:, ::-1].tolist(), effort[:, ::-1].tolist(), strict=True)
    messages = [Description("s", "arm", tuple(f"ur_{name}" for name in JOINTS[::-1]))]
    messages += [Sample(moment, angles, [], torques) for moment, angles, torques in rows]
    monkeypatch.setattr(source.stream, "receive", lambda timeout: messages)
    received = source.receive(0)
    source.close()
    return {kind: [each for each in received if isinstance(each, kind)] for kind in (Sample, Note, Break)}


def test_a_plain_stream_gets_the_same_checks_and_notes_on_its_timeline(monkeypatch):
    found = streamed(monkeypatch, TRUE.time, np.degrees(TRUE.position), TRUE.effort / NM_PER_AMP)
    assert np.array([each.position[::-1] for each in found[Sample]]) == pytest.approx(TRUE.position)
    assert np.array([each.effort[::-1] for each in found[Sample]]) == pytest.approx(TRUE.effort)
    assert len(found[Note]) == 2 and not found[Break]
    assert not any(each.effort for each in streamed(monkeypatch, TRUE.time, TRUE.position, 0 * TRUE.effort)[Sample])


def test_one_wild_sample_is_no_change_of_unit_but_many_begin_a_new_stretch(monkeypatch):
    position = TRUE.position.copy()
    position[50] = 100
    assert streamed(monkeypatch, TRUE.time, position, TRUE.effort)[Sample][-1].position[::-1] == position[-1].tolist()
    true = motion(np.zeros(6), reach=1.5, rest=1)
    found = streamed(monkeypatch, true.time, np.degrees(true.position), 0 * true.effort)
    assert len(found[Break]) == 1 and found[Sample][-1].position[::-1] == pytest.approx(true.position[-1])
