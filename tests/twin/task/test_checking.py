import pytest
from slider_cell import gantry

from twindeck.twin.errors import InputError


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('criteria.near = "norm(position(bal)) < 1"', "there is no body or site 'bal'; there are tool, arm, marker, "),
        ('criteria.near = { once = "sensor(forc) > 1" }', "the model's are spot_position, wrist, door_angle"),
        ('criteria.near = { once = "1", end = "1" }', "exactly one of end, once and never"),
        (
            'criteria.near = { onec = "1" }',
            "criteria.near.onec: object contains unknown field `onec`; the keys are end, ",
        ),
        ('criteria.near = "commanded(position(tool))"', "only a policy can observe the commanded pose"),
        ('rewards.near = "joint_position(w)"', "there is no joint or group 'w'; there are arm, x, y, z"),
        ('quantities.near = "touching(robot, flor)"', "there is no body or geom 'flor'"),
        ('give_up = "hieght(ball)"', "there is no quantity 'hieght'; there are joint_position, "),
        ("objects.cabinet = {}", "is not a free body, a mocap body or a fixture; those are ball, marker, drawer, door"),
        ("objects.ball = { joint = [0, 1] }", "the fixtures are drawer, door"),
        ("objects.ball = { low = [0, 0, 0] }", "low and high go together"),
        ('objects.ball = { rotation = "roll" }', "the values are"),
        ('keyframe = "home"', "there is no keyframe 'home'; the model's are ready"),
        ("home = [1, 2]", "has 2 joint positions, and this robot needs 3"),
        ("home = { w = 1 }", "there is no joint or group 'w'"),
        ('allowed_contacts = [["robot", "table"]]', "there is no body or geom 'table'"),
        ('custom_start = "mine"', "no package offers 'mine'"),
        ('rest = "home"', "the keys are time_budget, description, "),
    ],
)
def test_a_wrong_name_gets_its_line_and_the_valid_names(tmp_path, line, cause):
    with pytest.raises(InputError) as error:
        gantry(tmp_path, f"\ntime_budget = 1\nobjects.marker.rotation = 'any'\n{line}\nphysics_step = 0.002")
    assert "cell.toml, line 8, task." in str(error.value) and cause in str(error.value)


@pytest.mark.parametrize("line", ['robot.tool = "tpi"', 'robot.groups = { gantry = "tpi" }'])
def test_so_does_a_wrong_tool(tmp_path, line):
    with pytest.raises(InputError, match=r"line 4, robot.\w+: the model has no site or body 'tpi' .* it has tcp, "):
        gantry(tmp_path, more=line)
