import numpy as np
import pinocchio
import polars as pl
import pytest
from urdf_text import joint, link, loaded, robot, written

from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.physics.model import Model

JOINTS = ("yaw", "lift", "bend")


def arm_text(*masses):
    links = (link(name, mass) for name, mass in zip("abc", masses, strict=True))
    return robot(
        *(link("base"), *links),
        joint("yaw", "base", "a", axis="0 0 1"),
        joint("lift", "a", "b"),
        joint("bend", "b", "c", origin='xyz="0 0 0.4"'),
    )


def true_log(path, seed, seconds):
    """Returns the efforts, which are Pinocchio's for the arm with its masses, and some friction."""
    random = np.random.default_rng(seed)
    time = np.arange(0, seconds, 0.01)
    rates = random.uniform(0.5, 2.5, (3, 3))
    angles = time[:, None, None] * rates + random.uniform(0, 6, (3, 3))
    position = 0.5 * np.sin(angles).sum(axis=2)
    velocity = 0.5 * (rates * np.cos(angles)).sum(axis=2)
    acceleration = -0.5 * (rates**2 * np.sin(angles)).sum(axis=2)
    model = pinocchio.buildModelFromXML(arm_text(4, 3, 2))
    data = model.createData()
    effort = np.array(
        [pinocchio.rnea(model, data, *each).copy() for each in zip(position, velocity, acceleration, strict=True)]
    )
    effort += 0.5 * velocity
    values = {"position": position, "velocity": velocity, "effort": effort + random.normal(0, 0.02, effort.shape)}
    values["command"] = position + velocity / 30
    columns = {f"{name}.{kind}": each[:, index] for kind, each in values.items() for index, name in enumerate(JOINTS)}
    pl.DataFrame({"time": time} | columns).write_csv(path)
    return effort


@pytest.mark.parametrize("masses", [(None, None, None), (4, None, 2), (4, 3, None), (0, 0, 0)])
def test_a_link_without_its_mass_makes_the_model_kinematics_only(tmp_path, masses):
    model = loaded(tmp_path, arm_text(*masses))
    assert not model.arm.has_masses and "torques are not predicted" in str(model.arm.warnings[0])
    assert model.arm.model.body_mass.sum() == pytest.approx(1 + sum(filter(None, masses)), abs=1e-4)
    assert CollisionDetector.of(model) is None


def test_frames_covers_and_the_links_inside_a_ball_joint_need_no_mass(tmp_path):
    text = robot(
        *(link("base", None), link("cross", None, ""), link("arm", None), link("arm_inertia", 2, "")),
        *(link("cover", None), link("tool0", None, "")),
        joint("pitch", "base", "cross"),
        joint("roll", "cross", "arm", axis="1 0 0", origin=""),
        *(joint(f"to_{child}", "arm", child, kind="fixed") for child in ("arm_inertia", "cover", "tool0")),
    )
    arm = loaded(tmp_path, text).arm
    assert arm.has_masses and not arm.warnings and arm.model.body_mass.sum() == pytest.approx(2, abs=1e-4)


def test_positions_are_predicted_and_checked_without_masses_and_torques_are_not(twindeck, tmp_path):
    urdf = written(tmp_path / "bare.urdf", arm_text(None, None, None))
    true_log(log := tmp_path / "log.csv", 0, 3)
    result = twindeck("predict", log, tmp_path / "out.csv", "--robot", urdf)
    assert "has no masses for a, b, c" in result.out + result.err
    predicted = pl.read_csv(tmp_path / "out.csv")
    assert predicted["lift.position"].to_numpy() == pytest.approx(pl.read_csv(log)["lift.position"], abs=0.01)
    assert not any(predicted[name].cast(float).is_finite().any() for name in predicted.columns if "effort" in name)
    metrics = twindeck("check", log, "--robot", urdf, "--json").json["layers"]["physical"]["metrics"]
    assert metrics["tool_error"]["mean"] < 5
    assert all("not_measurable" in metrics[name] for name in ("torque_residual", "external_force"))


@pytest.mark.parametrize("masses", [(None, None, None), pytest.param((4, None, 2), marks=pytest.mark.slow)])
def test_a_calibration_supplies_the_masses(twindeck, tmp_path, masses):
    urdf = written(tmp_path / "bare.urdf", arm_text(*masses))
    true_log(tmp_path / "seen.csv", 1, 25)
    efforts = true_log(unseen := tmp_path / "unseen.csv", 2, 4)
    fitted = tmp_path / "fitted.json"
    assert twindeck("calibrate", tmp_path / "seen.csv", "--robot", urdf, "--out", fitted).status == 0
    result = twindeck("predict", unseen, tmp_path / "out.csv", "--robot", urdf, "--calibration", fitted)
    assert "no masses" not in result.out + result.err
    predicted = pl.read_csv(tmp_path / "out.csv")
    errors = predicted.select(f"{name}.effort" for name in JOINTS).to_numpy() - efforts
    assert np.sqrt(np.mean(errors[10:-10] ** 2)) < 0.01 * efforts.std()
    assert predicted["lift.position"].to_numpy() == pytest.approx(pl.read_csv(unseen)["lift.position"], abs=0.01)
    cell = written(
        tmp_path / "cell.toml", 'format = 2\nname = "c"\ncalibration = "fitted.json"\nrobot.model = "bare.urdf"'
    )
    assert CollisionDetector.of(Model.load(cell)) is not None
