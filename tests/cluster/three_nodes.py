"""A Ray cluster on loopback: a head, and two nodes with a logical GPU each. It takes commands on its input."""

import sys
from unittest.mock import patch

from ray._private.node import Node
from ray.cluster_utils import Cluster

SMALL = {"object_store_memory": 100 * 2**20}

with patch.object(Node, "start_api_server"):
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **SMALL})
    nodes = [cluster.add_node(num_cpus=2, num_gpus=1, **SMALL) for _ in range(2)]
    print("address", cluster.address, flush=True)
    for line in sys.stdin:
        word, *rest = line.split()
        if word == "add":
            nodes.append(cluster.add_node(num_cpus=int(rest[0]), num_gpus=1, **SMALL))
        else:
            (node,) = [node for node in nodes if str(node.all_processes["raylet"][0].process.pid) == rest[0]]
            nodes.remove(node)
            cluster.remove_node(node, allow_graceful=False)
        print("done", flush=True)
    cluster.shutdown()
