"""Run by test_gate.py, inside a network namespace."""

import fcntl
import os
import socket
import struct
import time
from contextlib import closing

os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_AUTH_MODE="disabled")

from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.rollout import Trials, run_trials
from twindeck.twin.gate.workers import Workers
from twindeck.twin.world.scenario import Scenario


def where(trials):
    import ray

    time.sleep(0.2)
    return ray.get_runtime_context().get_node_id(), run_trials(trials)


if __name__ == "__main__":
    with socket.socket() as probe:  # bring the loopback interface up
        fcntl.ioctl(probe, 0x8914, struct.pack("16sH22x", b"lo", 0x41))
    from ray.cluster_utils import Cluster

    node = {
        "num_cpus": 1,
        "object_store_memory": 80 * 1024**2,
        "node_ip_address": "127.0.0.1",
        "include_dashboard": False,
    }
    cluster = Cluster(initialize_head=True, head_node_args=node)
    try:
        cluster.add_node(**node)
        model, own = open_cell("demo")
        work = [Trials(PackedTwin.of(model), own[2].data(), Scenario("a", "nominal"), [seed]) for seed in range(6)]
        with closing(Workers(cluster.address)) as workers:
            nodes, outcomes = zip(*workers.map(where, work), strict=True)
        print(
            "the same" if list(outcomes) == list(map(run_trials, work)) else "different", "on", len(set(nodes)), "nodes"
        )
    finally:
        cluster.shutdown()
