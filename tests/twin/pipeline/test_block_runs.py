import numpy as np
import pytest

from twindeck.comms.messages import Asset, Description, Sample
from twindeck.twin.history.store import Store
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.pipeline import Pipeline


@pytest.mark.parametrize("robot", ["so101", "demo"])
def test_the_twin_gives_the_same_frames_in_long_runs_as_block_by_block(robot):
    model, chance = Model.load(robot), np.random.default_rng(0)
    times, width = (
        np.cumsum(chance.choice([0.001, 0.004, 0.03, 2.0], 900, p=[0.5, 0.45, 0.048, 0.002])),
        len(model.arm.joints),
    )
    samples = []
    for index, time in enumerate(times.tolist()):
        position, velocity, effort, command = (0.02 * np.sin(3 * time + chance.normal(0, 0.01, (4, width)))).tolist()
        position[0] += 0.1 * (index > 700)
        samples.append(
            Sample(time, position, velocity * (index % 90 > 20), effort * (index % 200 > 30), command * (index > 60))
        )

    def frames(each_time):
        pipeline, store = Pipeline(), Store()
        for message in (
            *(Asset(*each) for each in model.assets.items()),
            model.describe(Description("s", "a", model.arm.joints)),
            *samples,
        ):
            pipeline.feed(message)
            for update in pipeline.drain() if each_time or message is samples[-1] else ():
                store.apply(update)
        assert np.isfinite(store.series("tool_error")).any() and np.isfinite(store.series("torque_residual")).any()
        return store.frames.between(store.frames.columns), store.alarms

    np.testing.assert_equal(frames(False), frames(True))
