"""What a walker streams on the plant, as it is or as a poorer log has it, and what a twin makes of it."""

from functools import partial

from msgspec.structs import replace

from twindeck.comms.messages import Asset, BasePose, Description, Imu, Sample
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.faults import Fault
from twindeck.twin.history.store import Store
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.plant.plant import Plant


def streamed(model, seconds, *faults, orders=(), seed=1):
    """``orders`` are pairs of a time and what the operator asks for then."""
    agent = Agent(model, Plant(model, seed, [Fault.parse(each) for each in faults]), Journal(), "walk", None, "")
    messages = [*(Asset(name, data) for name, data in agent.assets.items()), agent.description]
    agent.emit = messages.append
    for time, order in (*orders, (seconds, None)):
        while agent.time < time:
            agent.tick(agent.time)
        if order is not None:
            assert not agent.request(Console(b"1", "Ana", "Ana"), order, agent.time, agent.time)
    return messages


def logged(messages, every=1, without=(), imu=False):
    """Only the samples and the base, with no word from the agent."""
    kept = [replace(each, policies=()) if isinstance(each, Description) else each for each in messages]
    kept = [each for each in kept if isinstance(each, Asset | Description)]
    for each in messages:
        if isinstance(each, Sample | BasePose) and round(each.time / 0.002 - 0.1) % every == 0:
            kept.append(_poorer(each, without, imu))
    return kept


def _poorer(message, without, imu):
    lacking = partial(replace, message)
    if isinstance(message, Sample):
        return lacking(**{name: [] for name in without if hasattr(message, name)})
    if imu:
        return Imu(message.time, message.orientation, message.angular_velocity)
    return lacking(contacts=None) if "contacts" in without else message


def watched(messages, batch=10_000):
    pipeline = Pipeline()
    store = Store()
    for start in range(0, len(messages), batch):
        for message in messages[start : start + batch]:
            pipeline.feed(message)
        pipeline.finish()
        for update in pipeline.drain():
            store.apply(update)
    return store
