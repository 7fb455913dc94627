"""Messages through a pipeline and into a store."""

from twindeck.twin.history.store import Store
from twindeck.twin.pipeline.pipeline import Pipeline


def through(messages, drain=lambda: False):
    pipeline, store = Pipeline(), Store()
    for message in [*messages, None]:
        if message is not None:
            pipeline.feed(message)
        for update in pipeline.drain() if message is None or drain() else ():
            store.apply(update)
    return store
