"""What ``calibrate`` makes of logs that are at rest, far apart in time, or no use."""

from dataclasses import replace

import numpy as np
import pytest
from hobby_arm import follow, waves

from twindeck.twin.calibration.windows import excerpts
from twindeck.twin.importers import table
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration


@pytest.fixture(scope="module")
def log():
    return follow(Model.load("so101"), waves(8))


@pytest.fixture
def calibrate(twindeck, tmp_path):
    def call(log):
        table.write(log.columns(), tmp_path / "log.csv")
        return twindeck("calibrate", tmp_path / "log.csv", "--out", tmp_path / "fit.json", "--overwrite", "--json")

    return call


def test_a_fit_that_loses_to_the_command_itself_is_refused(log, calibrate, tmp_path):
    command = log.quantity("command")
    perfect = replace(log, values={"position": command + 1e-6, "command": command})
    assert calibrate(perfect).failed_with("loses to the command itself", status=1)
    assert not (tmp_path / "fit.json").exists()


def test_an_arm_at_rest_keeps_its_model_and_gets_limits(log, calibrate, tmp_path):
    still = np.tile(log.quantity("command")[0], (len(log.time), 1))
    assert calibrate(replace(log, values={"position": still + 0.01, "command": still})).json["limits"]["joint_error"]
    found = Calibration.read(tmp_path / "fit.json")
    assert found.servos is None and len(found.healthy.following.joints) == 5
    assert calibrate(replace(log, values={"position": still})).failed_with("neither joint efforts nor commanded")


def test_a_gap_of_hours_gives_the_same_fit_as_one_of_seconds(log, calibrate):
    short, long = (calibrate(replace(log, time=log.time + gap * (log.time > 4))).json for gap in (5, 14_400))
    values = [[each["value"] for each in found["parameters"]] for found in (short, long)]
    assert values[0] and values[1] == pytest.approx(values[0], rel=0.02, abs=1e-3)
    assert long["limits"]["joint_error"] == pytest.approx(short["limits"]["joint_error"], rel=0.02)


def test_of_a_long_log_of_many_joints_the_fit_takes_a_bounded_part_in_which_it_moves():
    time = np.arange(6000) / 10
    command = np.outer(np.sin(time) * (time > 400), np.ones(60))
    pieces = excerpts([JointLog(tuple(map(str, range(60))), time, {"command": command})])
    assert 30 < sum(np.ptp(each.time) for each in pieces) < 60
    assert all(np.ptp(each.quantity("command")) > 0.1 for each in pieces)
