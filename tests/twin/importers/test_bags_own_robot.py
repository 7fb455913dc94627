import pytest

from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

URDF = """<robot name="pointer"><link name="base"/><link name="hand"/>
<joint name="{}" type="revolute"><parent link="base"/><child link="hand"/><axis xyz="0 1 0"/>
<limit lower="-2" upper="2" effort="9" velocity="3"/></joint></robot>"""


def bag_with(bags, description):
    bags.add(0, "/robot_description", bags.make("std_msgs/msg/String", description))
    for step in range(50):
        bags.state(step / 50, ["tilt"], [30 + step])
    return bags.write()


def test_a_bags_own_description_is_its_model_and_settles_its_units(bags, twindeck):
    source = LogSource(path := bag_with(bags, URDF.format("tilt")), SourceOptions())
    assert source.table_for(source.model()).values["position"][0, 0] == pytest.approx(0.5236, abs=1e-4)
    assert twindeck("check", path, "--json").json["robot"] == "pointer"
    assert twindeck("check", path, "--robot", "ur5e").failed_with("shoulder_pan_joint")


@pytest.mark.parametrize("description", [URDF.format("pan"), "<robot"])
def test_one_that_does_not_fit_is_said_and_the_bag_still_opens(bags, twindeck, description):
    found = twindeck("info", bag_with(bags, description), "--json").json
    assert found["samples"] == 50 and "is not used" in found["warnings"][0]
