"""A Ray cluster of two nodes on the loopback address. It lives until its standard input closes."""

import secrets
import sys


def environment(folder):
    """For the nodes and for every driver."""
    return {
        # Otherwise Ray finds its address through a socket aimed at 8.8.8.8, even when it is told one.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "RAY_TMPDIR": folder,
        "RAY_memory_monitor_refresh_ms": "0",
        "RAY_worker_niceness": "0",  # Or the other tests would starve the workers.
        "HF_HUB_OFFLINE": "1",
    }


def main():
    from ray._private import ray_constants
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # That server asks the clouds' metadata addresses who hosts it, even with no dashboard and no statistics.
    assert Node.start_api_server and not ray_constants.ENABLE_RAY_CLUSTER
    Node.start_api_server = lambda *arguments, **keywords: None
    node = {
        "node_ip_address": "127.0.0.1",
        "num_cpus": 1,
        "num_gpus": 0,
        "object_store_memory": 80 * 2**20,
        "include_dashboard": False,
        "include_log_monitor": False,
        "no_monitor": True,
    }
    quick_to_notice = {"health_check_period_ms": 500, "health_check_failure_threshold": 3}
    cluster = Cluster()
    try:
        # A node that found a TPU would ask Google's metadata address about it.
        cluster.add_node(**node, resources={"TPU": 0}, _system_config=quick_to_notice)
        worker = cluster.add_node(**node, resources={"TPU": 0})
        print(cluster.address, worker.all_processes["raylet"][0].process.pid, flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    main()
