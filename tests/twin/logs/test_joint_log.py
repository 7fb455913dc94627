import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from twindeck.twin.logs.joint_log import JointLog


@given(st.integers(1, 400), st.integers(0, 99))
def test_ranges_are_the_least_and_the_greatest(rows, seed):
    values = np.random.default_rng(seed).normal(size=(rows, 3))
    values[1::3, 0] = values[:, 2] = np.nan
    found = JointLog(("a", "b", "c"), np.arange(rows), {"position": values}).ranges()
    wanted = {
        f"{name}.position": (np.nanmin(each), np.nanmax(each)) for name, each in zip("ab", values.T, strict=False)
    }
    assert found == {"time": (0, rows - 1)} | wanted
