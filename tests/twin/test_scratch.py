import subprocess
import sys

from twindeck.twin.scratch import TemporaryFolder
from twindeck.twin.storage import scratch_folder

KILLED = """
import os
from twindeck.twin.scratch import TemporaryFolder
folder = TemporaryFolder()
(folder.path / "fetched.mcap").touch()
os._exit(0)
"""


def test_what_a_killed_process_left_is_removed_and_what_is_in_use_is_not():
    with TemporaryFolder() as used:
        subprocess.run([sys.executable, "-c", KILLED], check=True)
        assert len(list(scratch_folder().glob("*/fetched.mcap"))) == 1
        with TemporaryFolder() as another:
            assert set(scratch_folder().glob("*/")) == {used, another}
    assert not list(scratch_folder().iterdir())
