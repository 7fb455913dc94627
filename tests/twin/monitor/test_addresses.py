import pytest

from twindeck.comms.address import Address
from twindeck.twin.monitor.service import _announced_host


def test_no_two_robots_share_a_monitor_port_and_none_is_near_its_robot():
    ports = {port: Address("127.0.0.1", port).of_monitor.port for port in range(2, 65536)}
    assert len(set(ports.values())) == len(ports) and ports[7450] == 23834
    assert all(abs(port - monitor) > 1000 for port, monitor in ports.items() if port != 16384)


@pytest.mark.parametrize(
    ("robot", "bound", "announced"),
    [
        ("127.0.0.1", "127.0.0.1", ""),
        ("127.0.0.1", "0.0.0.0", ""),
        ("robot", "robot", ""),
        ("robot", "server", "server"),
        ("robot", "0.0.0.0", "facing"),
    ],
)
def test_a_host_is_announced_only_from_another_computer(monkeypatch, robot, bound, announced):
    monkeypatch.setattr(Address, "facing_host", lambda _: "facing")
    assert _announced_host(Address(robot, 7450), Address(bound, 23834)) == announced
