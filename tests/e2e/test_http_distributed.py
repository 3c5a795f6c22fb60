"""Every node of a cluster takes calls over HTTP."""

import re

from distributed_cluster import Cluster
from http_calls import HttpTest


class HttpClusterTest(HttpTest):
    def test_any_node_takes_writes_and_searches(self):
        cluster = self.enterContext(Cluster(2, ("--http", "127.0.0.1:0", "--lease-seconds", 2)))
        connections = []
        for node in cluster.nodes:
            self.http_address = re.search(r"http on (\S+)", node.read_log())[1]
            connections.append(self.connect())
        self.connection = connections[0]
        self.call("CreateCollection", {"collection": "c", "metric": "L2", "replicas": 1})
        # One of the nodes is not the leader, and forwards its write.
        for start, self.connection in enumerate(connections):
            items = [{"id": str(i), "vector": [i]} for i in range(start, 40, 2)]
            self.call("Upsert", {"collection": "c", "items": items})
        for self.connection in connections:
            self.assertEqual(self.call_stream("Optimize", {"collection": "c"})[-1]["stage"], "done")
            reply = self.call("Search", {"collection": "c", "vector": [-1], "k": 40})
            self.assertEqual([hit["id"] for hit in reply["hits"]], list(map(str, range(40))))
            self.assertEqual(len(self.call("ListNodes")["nodes"]), 2)
        self.assert_fails(404, "no method", "ReadShards")
