import numpy as np
import pytest
from made_up_logs import (
    JOINTS,
    NM_PER_AMP,
    UPRIGHT,
    by_joint,
    for_the_twin,
    motion,
    table_format,
    write_bag,
    write_dataset,
    write_map,
    write_table,
)

from twindeck.comms.messages import Description, Sample
from twindeck.twin.errors import InputError, NeedsMap
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

TRUE = motion()
SO = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
BY_PLACES = 'joints = ["a"]\ntime = {column = 0, unit = "s"}\nposition = {columns = [1], unit = "rad"}'
RAIL = """<mujoco><compiler angle="radian"/><worldbody><body><joint name="rail" type="slide" axis="1 0 0" range="0 2"/>
<geom size="0.1"/><body><joint name="a" axis="0 1 0" range="-2 2"/><geom size="0.1" pos="0.3 0 0"/>
<body pos="0.5 0 0"><joint name="b" axis="0 1 0" range="-2 2"/><geom size="0.05" pos="0.3 0 0"/></body></body></body>
</worldbody></mujoco>"""


def rtde(path, time, values):
    columns = {"timestamp": time}
    for quantity, field in (("position", "actual_q"), ("velocity", "actual_qd")):
        columns |= by_joint(field + "_{index}", values[quantity]) if quantity in values else {}
    return write_table(path, columns, " ")


def numbered(path, time, values):
    columns = {"time": time}
    for quantity, array in values.items():
        columns |= by_joint(quantity + "{index}", array)
    return write_table(path, columns)


def written(writer, folder, time, **values):
    return writer(folder / ("log.mcap" if writer is write_bag else "log.csv"), time, values)


def asked(path, **options):
    with pytest.raises(NeedsMap, match="--map") as question:
        for_the_twin(path, **options)
    return question.value.question


@pytest.fixture
def short_pieces(monkeypatch):
    monkeypatch.setattr("twindeck.twin.importers.bag_pieces._PIECE_MESSAGES", 60)
    monkeypatch.setattr("twindeck.twin.logs.mcap_file._BATCH_BYTES", 10_000)


@pytest.mark.parametrize("writer", [write_bag, rtde, table_format, numbered])
def test_degrees_are_converted_with_a_model_or_a_map_and_otherwise_never_labelled_si(tmp_path, twindeck, writer):
    path = written(writer, tmp_path, TRUE.time, position=np.degrees(TRUE.position))
    assert for_the_twin(path).values["position"] == pytest.approx(TRUE.position)
    assert "degrees" in twindeck("check", path, "--robot", "ur5e", "--json").json["warnings"][0]
    plan = write_map(tmp_path, 'angles = "deg"')
    assert LogSource(path, SourceOptions(map=plan)).table().values["position"] == pytest.approx(TRUE.position)
    found = twindeck("info", path, "--json").json
    assert set(found["open_units"]) == set(found["signals"]) and "--map" in found["warnings"][0]
    assert max(each["max"] for each in found["signals"].values()) == pytest.approx(np.degrees(TRUE.position.max()))


@pytest.mark.parametrize("writer", [write_bag, rtde, table_format])
def test_a_format_that_is_in_si_units_gets_its_verdict_without_a_word(tmp_path, writer):
    for each in (TRUE, motion(np.zeros(6), reach=0.05), motion(reach=0)):
        log = for_the_twin(written(writer, tmp_path, each.time, position=each.position, velocity=each.velocity))
        assert not log.warnings and log.values["position"] == pytest.approx(each.position)


def test_small_angles_without_a_unit_are_asked_for_unless_something_proves_one(tmp_path, twindeck):
    small = motion(np.zeros(6), reach=0.05)
    path = written(numbered, tmp_path, small.time, position=np.degrees(small.position))
    assert asked(path).key == "angles" and twindeck("check", path, "--robot", "ur5e").failed_with('angles = "rad"')
    assert twindeck("info", path, "--robot", "ur5e").status == 0
    answered = for_the_twin(path, map=write_map(tmp_path, 'angles = "deg"'))
    assert answered.values["position"] == pytest.approx(small.position)
    path = written(numbered, tmp_path, small.time, position=np.degrees(small.position), velocity=small.velocity)
    assert for_the_twin(path).values["position"] == pytest.approx(small.position)
    wide = motion(np.zeros(6), reach=1.2)
    path = written(
        numbered, tmp_path, wide.time, position=wide.position * np.sign(wide.time)[:, None], effort=wide.effort
    )
    assert "as gravity shows" in for_the_twin(path).warnings[0]


def test_one_joint_that_is_far_out_does_not_turn_the_others_into_degrees(tmp_path):
    position = TRUE.position + np.outer(TRUE.time > 2, [0, 0, 50, 0, 0, 0])
    assert asked(written(write_bag, tmp_path, TRUE.time, position=position)).key == "angles"


@pytest.mark.parametrize("writer", [rtde, table_format, numbered])
@pytest.mark.parametrize("speed", [1, 180 / np.pi, 30 / np.pi])
def test_the_speeds_give_the_unit_of_time_and_their_own(tmp_path, writer, speed):
    log = for_the_twin(
        written(writer, tmp_path, 1e3 * TRUE.time, position=TRUE.position, velocity=speed * TRUE.velocity)
    )
    assert log.time == pytest.approx(TRUE.time) and log.values["velocity"] == pytest.approx(TRUE.velocity)
    assert "times are in ms" in log.warnings[0]


def test_slow_samples_are_seconds_or_asked_for_and_a_count_of_frames_is_asked_for(tmp_path, twindeck):
    path = written(numbered, tmp_path, 2.0 * np.arange(40), position=TRUE.position[:40])
    assert twindeck("info", path, "--json").json["duration"] == 78 and asked(path).key == "times"
    assert for_the_twin(path, map=write_map(tmp_path, 'times = "s"')).time[-1] == 78
    assert (
        for_the_twin(written(table_format, tmp_path, 2.0 * np.arange(40), position=TRUE.position[::5])).time[-1] == 78
    )
    path = written(numbered, tmp_path, np.arange(200), position=TRUE.position, velocity=TRUE.velocity)
    assert asked(path).key == "times"
    assert for_the_twin(path, map=write_map(tmp_path, "rate = 50")).time == pytest.approx(TRUE.time)


def test_speeds_that_disagree_with_the_positions_are_kept_from_the_twin_but_not_lost(tmp_path):
    path = written(write_bag, tmp_path, TRUE.time, position=TRUE.position, velocity=TRUE.velocity * [1, 1, -1, 1, 1, 0])
    assert np.isnan(for_the_twin(path).values["velocity"]).all(axis=0).tolist() == [0, 0, 1, 0, 0, 1]
    columns = LogSource(path, SourceOptions("ur5e")).table().columns()
    assert columns["elbow_joint.velocity (?)"] == pytest.approx(-TRUE.velocity[:, 2])


def test_commands_in_another_unit_than_the_positions_are_brought_to_them(tmp_path):
    path = written(table_format, tmp_path, TRUE.time, position=TRUE.position, command=np.degrees(TRUE.position))
    assert for_the_twin(path).values["command"] == pytest.approx(TRUE.position)


def test_a_slide_keeps_a_length_beside_degrees(tmp_path):
    (robot := tmp_path / "rail.xml").write_text(RAIL)
    true = TRUE.position[:, :3] + [0.5, 0, -0.5]
    for unit in (1, 1000):
        values = {"position": true * [unit, 180 / np.pi, 180 / np.pi]}
        path = table_format(tmp_path / "log.csv", TRUE.time, values, ("rail", "a", "b"))
        log = for_the_twin(path, str(robot))
        assert log.values["position"] == pytest.approx(true)
        assert any("millimetres" in each for each in log.warnings) == (unit == 1000)


@pytest.mark.parametrize("gravity", [None, (0, 6.94, -6.94)])
@pytest.mark.parametrize("load", [0, 2])
def test_currents_are_told_from_torques_however_the_arm_is_mounted_and_loaded(tmp_path, gravity, load):
    true = motion(gravity=gravity, load=load)
    for effort, told in ((true.effort, []), (true.effort / NM_PER_AMP, [True])):
        shuffled = {"position": true.position[:, ::-1], "effort": effort[:, ::-1]}
        log = for_the_twin(write_bag(tmp_path / "log.mcap", true.time, shuffled, JOINTS[::-1]))
        assert log.values["effort"] == pytest.approx(true.effort)
        assert ["motor currents" in each for each in log.warnings] == told


def test_friction_tells_a_reversed_sign_from_an_arm_on_the_ceiling_and_at_rest_it_is_asked(tmp_path):
    for true, sign in ((TRUE, -1), (motion(gravity=(0, 0, 9.81)), 1)):
        log = for_the_twin(written(write_bag, tmp_path, true.time, position=true.position, effort=sign * true.effort))
        assert log.values["effort"] == pytest.approx(true.effort)
    still = motion(reach=0)
    path = written(write_bag, tmp_path, still.time, position=still.position, effort=-still.effort)
    assert asked(path).key == "efforts"
    answered = for_the_twin(path, map=write_map(tmp_path, 'efforts = "reversed"'))
    assert answered.values["effort"] == pytest.approx(still.effort)


@pytest.mark.parametrize("factor", [90, 0.004, np.array([1, 1, -1, 1, 1, 1]), np.array([1, -1, 1, 1, 1, 1])])
def test_efforts_that_fit_nothing_are_asked_for_and_every_answer_works(tmp_path, twindeck, factor):
    path = written(table_format, tmp_path, TRUE.time, position=TRUE.position, effort=factor * TRUE.effort)
    assert asked(path).joints == JOINTS
    assert twindeck("info", path, "--robot", "ur5e", "--json").json["open_units"]["elbow_joint.effort"] == "?"
    gains = ", ".join(f"{name} = {gain}" for name, gain in zip(JOINTS, np.ones(6) / factor, strict=True))
    log = for_the_twin(path, map=write_map(tmp_path, f"effort_gains = {{ {gains} }}"))
    assert log.values["effort"] == pytest.approx(TRUE.effort)
    assert "effort" not in for_the_twin(path, map=write_map(tmp_path, 'efforts = "none"')).values
    log = for_the_twin(path, map=write_map(tmp_path, 'efforts = "Nm"'))
    assert log.values["effort"] == pytest.approx(factor * TRUE.effort)


@pytest.mark.parametrize("writer", [write_bag, table_format])
@pytest.mark.parametrize("reach", [0, 0.4])
def test_efforts_of_zero_are_not_measured(tmp_path, twindeck, writer, reach):
    true = motion(reach=reach)
    path = written(writer, tmp_path, true.time, position=true.position, effort=0 * true.effort)
    metrics = twindeck("check", path, "--robot", "ur5e", "--json").json["layers"]["physical"]["metrics"]
    assert "not_measurable" in metrics["torque_residual"]
    assert "elbow_joint.effort" not in twindeck("info", path, "--json").json["signals"]


def test_a_recording_that_was_made_without_a_model_is_checked_when_it_gets_one(tmp_path):
    for name, effort in (("zeros", 0 * TRUE.effort), ("currents", TRUE.effort / NM_PER_AMP), ("torques", TRUE.effort)):
        recorder = Recorder(path := tmp_path / f"{name}.mcap")
        recorder.write(Description("session", "arm", JOINTS))
        for row, time in enumerate(TRUE.time.tolist()):
            recorder.write(Sample(time, TRUE.position[row].tolist(), [], effort[row].tolist()))
        recorder.close()
        source = LogSource(path, SourceOptions("ur5e"))
        last = [each for each in source if isinstance(each, Sample)][-1]
        assert last.effort == ([] if name == "zeros" else pytest.approx(TRUE.effort[-1]))
        assert source.is_recording == (name == "torques")


def test_a_long_bag_that_begins_at_rest_is_settled_by_what_comes_later(tmp_path, short_pieces):
    true = motion(UPRIGHT, reach=1.5, seconds=10, rest=6)
    path = written(write_bag, tmp_path, true.time, position=true.position, effort=true.effort / NM_PER_AMP)
    assert len(list(LogSource(path, SourceOptions()).pieces())) > 4
    assert for_the_twin(path).values["effort"] == pytest.approx(true.effort)
    true = motion(np.zeros(6), reach=1.5, seconds=10, rest=6)
    path = written(write_bag, tmp_path, true.time, position=np.degrees(true.position), velocity=true.velocity)
    log = for_the_twin(path)
    assert log.values["position"] == pytest.approx(true.position)
    assert log.values["velocity"] == pytest.approx(true.velocity)
    viewed = LogSource(path, SourceOptions("ur5e"), viewing=True)
    assert len(list(viewed)) > len(true.time), "the window shows all of it"
    with pytest.raises(NeedsMap, match=r"only after \d s"):
        viewed.require_answers()


def test_degrees_that_show_only_late_stop_a_verdict_and_leave_the_whole_column_open(tmp_path, twindeck, short_pieces):
    true = motion(np.full(6, 0.01), reach=1.5, seconds=10, rest=6)
    path = written(write_bag, tmp_path, true.time, position=np.degrees(true.position))
    assert twindeck("check", path, "--robot", "ur5e").failed_with('angles = "deg"')
    columns = LogSource(path, SourceOptions("ur5e")).table().columns()
    assert columns["elbow_joint.position (?)"] == pytest.approx(np.degrees(true.position[:, 2]))


@pytest.mark.parametrize("prefix", ["main_", ""])
def test_lerobots_older_zeros_get_no_twin_until_a_map_accepts_their_correction(tmp_path, twindeck, prefix):
    old = np.array([0, 150, 140, 60, -60, 30]) + 20 * np.sin(TRUE.time)[:, None]
    root = write_dataset(tmp_path / "set", 50, {"state": old}, {"state": [prefix + name for name in SO]})
    assert twindeck("check", root, "--robot", "so101").failed_with("zeros and signs of LeRobot before mid-2025")
    assert twindeck("info", root, "--json").json["signals"][f"{prefix}elbow_flex.position"]["max"] == pytest.approx(
        160, 0.01
    )
    log = for_the_twin(root, None, map=write_map(tmp_path, 'angles = "old_deg"'))
    assert np.degrees(log.values["position"][0]) == pytest.approx([0, -60, 50, 60, -60, 23], abs=1e-3)


@pytest.mark.parametrize(
    ("writer", "line", "cause"),
    [
        (write_bag, 'times = "ms"', "says that its times are in s"),
        (write_bag, "rate = 30", "cannot give times or rate"),
        (write_bag, 'decimal = ","', "is not a table"),
        (write_bag, BY_PLACES, "not a table"),
        (table_format, BY_PLACES, "table format"),
        (table_format, 'angles = "deg"', "radians already"),
        (table_format, 'times = "ms"', "are seconds"),
        (table_format, 'efforts = "A"', "Nm already"),
        (table_format, 'angles = "old_deg"', "SO-100 or SO-101"),
        (table_format, "effort_gains = { knee = 2 }", "gain for 'knee'"),
        (table_format, 'prefix = "left"', "prefix 'left'"),
        (table_format, 'names = { knee = "elbow_joint" }', "joint 'knee'"),
        (rtde, 'efforts = "A"', "the log has none"),
    ],
)  # fmt: skip
def test_a_map_that_cannot_be_obeyed_is_refused(tmp_path, twindeck, writer, line, cause):
    path = written(writer, tmp_path, TRUE.time, **TRUE.values)
    assert twindeck("info", path, "--robot", "ur5e", "--map", write_map(tmp_path, line)).failed_with(cause)


def test_a_map_is_refused_for_stated_units_and_for_a_recording(tmp_path, twindeck):
    plan = write_map(tmp_path, 'angles = "deg"')
    path = write_table(tmp_path / "log.csv", {"time": TRUE.time} | by_joint("q{index} (rad)", TRUE.position))
    assert twindeck("info", path, "--map", plan).failed_with("states the unit of each position")
    assert twindeck("export", path, tmp_path / "out.mcap", "--robot", "ur5e").status == 0
    assert twindeck("info", tmp_path / "out.mcap", "--map", plan).failed_with("angles cannot apply")


def test_newtons_and_metres_are_refused_for_a_joint_that_turns_and_a_map_must_agree_with_itself(tmp_path):
    path = written(numbered, tmp_path, TRUE.time, **TRUE.values)

    def through(time="s", position="rad", effort="Nm"):
        lines = [f"joints = {list(JOINTS)}", f'time = {{ column = "time", unit = "{time}" }}']
        for name, unit in (("position", position), ("velocity", "rad/s"), ("effort", effort)):
            lines.append(f'{name} = {{ columns = "{name}{{}}", first = 0, unit = "{unit}" }}')
        return write_map(tmp_path, *lines)

    assert for_the_twin(path, map=through()).values["effort"] == pytest.approx(TRUE.effort)
    assert for_the_twin(path, map=through(effort="A")).values["effort"] == pytest.approx(TRUE.effort * NM_PER_AMP)
    for robot, units in (("ur5e", {"effort": "N"}), (None, {"effort": "N"}), ("ur5e", {"position": "mm"})):
        with pytest.raises(InputError, match="is for a joint that slides"):
            LogSource(path, SourceOptions(robot, map=through(**units))).table()
    with pytest.raises(NeedsMap, match="times as far as their speeds give"):
        for_the_twin(path, map=through(time="ms"))


@pytest.mark.parametrize("suffix", ["csv", "parquet", "mcap"])
@pytest.mark.parametrize("robot", [None, "ur5e"])
def test_an_export_reads_back_the_same_and_what_was_open_can_still_be_settled(tmp_path, twindeck, suffix, robot):
    values = {"position": np.degrees(TRUE.position), "effort": TRUE.effort / NM_PER_AMP}
    path = write_bag(tmp_path / "log.mcap", TRUE.time, values, [f"ur_{name}" for name in JOINTS])
    options = ["--robot", robot] if robot else []
    out = tmp_path / f"out.{suffix}"
    assert twindeck("export", path, out, *options).status == 0
    before, after = (twindeck("info", each, "--json", *options).json for each in (path, out))
    assert (after["signals"], after["open_units"]) == (before["signals"], before["open_units"])
    log = for_the_twin(out)
    assert log.values["position"] == pytest.approx(TRUE.position) and log.values["effort"] == pytest.approx(TRUE.effort)


@pytest.mark.parametrize("suffix", ["csv", "mcap"])
def test_an_open_time_stays_open_in_an_export(tmp_path, twindeck, suffix):
    path = written(numbered, tmp_path, np.arange(200), position=TRUE.position)
    out = tmp_path / f"out.{suffix}"
    assert twindeck("export", path, out, "--robot", "ur5e").status == 0
    assert asked(out).key == "times"
    assert for_the_twin(out, map=write_map(tmp_path, "rate = 50")).time == pytest.approx(TRUE.time)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "mcap"])
@pytest.mark.parametrize("robot", [None, "so101"])
def test_an_exported_so101_log_fits_its_arm_again(tmp_path, twindeck, suffix, robot):
    (folder := tmp_path / "log").mkdir()
    rows = [str([*(each[:5] / 2).tolist(), 0.5]) for each in TRUE.position]
    write_table(folder / "state_motor.csv", {"timestamp": 1e6 * TRUE.time, "positions": rows})
    out = tmp_path / f"out.{suffix}"
    assert twindeck("export", folder, out, *(["--robot", robot] if robot else [])).status == 0
    for named in (robot, "so101"):
        log = for_the_twin(out, named)
        assert log.joints == tuple(SO) and log.values["position"][:, :5] == pytest.approx(TRUE.position[:, :5] / 2)
        assert np.degrees(log.values["position"][:, 5]) == pytest.approx(45)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "mcap"])
@pytest.mark.parametrize("columns", ["[1, 2, 3, 4, 5, 6]", '"W{}"'])
def test_a_map_of_columns_also_opens_what_was_exported_through_it(tmp_path, twindeck, suffix, columns):
    table = {"Zeit": TRUE.time} | by_joint("W{name}", np.degrees(TRUE.position), "123456")
    path = write_table(tmp_path / "log.csv", table)
    lines = [f"joints = {list(JOINTS)}", f'position = {{ columns = {columns}, unit = "deg" }}']
    lines.append('time = { column = 0, unit = "s" }')
    plan = write_map(tmp_path, *lines, 'robot = "ur5e"')
    assert twindeck("export", path, out := tmp_path / f"out.{suffix}", "--map", plan).status == 0
    assert for_the_twin(out, None, map=plan).values["position"] == pytest.approx(TRUE.position)
    if suffix == "mcap":
        assert twindeck("info", out, "--map", write_map(tmp_path, *lines, 'robot = "ur10e"')).failed_with("robot")
