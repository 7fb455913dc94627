import runpy
from pathlib import Path

import pytest

from twindeck.comms.address import Address
from twindeck.comms.subscription import Subscription
from twindeck.twin.storage import key_ring

EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"


@pytest.fixture
def example():
    return lambda name: EXAMPLES / name


@pytest.fixture(scope="session")
def rig():
    """Loads one of the pretended robots beside this file."""
    return lambda name: runpy.run_path(Path(__file__).with_name("rigs") / f"{name}.py")


@pytest.fixture
def cell_for(twindeck, tmp_path):
    """Writes the cell file that ``init`` does. Each change is a pair of old and new text."""

    def write(robot, driver, **changes):
        cell = tmp_path / "cell.toml"
        assert twindeck("init", robot, cell, "--driver", driver).status == 0
        text = cell.read_text()
        for old, new in changes.values():
            assert old in text
            text = text.replace(old, new, 1)
        cell.write_text(text)
        return cell

    return write


@pytest.fixture
def agent(spawn):
    """Starts ``twindeck agent``, and gives its address once it listens."""

    def start(cell):
        address = Address.unused()
        assert str(address) in spawn("agent", cell, "--port", address.port, "--no-monitor").stdout.readline()
        return address

    return start


@pytest.fixture
def hear(until):
    """Gives the messages of a kind that a robot streams, up to the first that is ``enough``."""

    def collect(address, kind, enough):
        stream, heard = Subscription(address, key_ring().credentials(address)), []

        def done():
            heard.extend(new := [each for each in stream.receive(0.05) if isinstance(each, kind)])
            return any(map(enough, new))

        try:
            until(done)
        finally:
            stream.close()
        return heard

    return collect
