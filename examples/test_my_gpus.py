"""Tests of your own: `gpuqual run examples/test_my_gpus.py`, or the same with `check`."""

from kubernetes.client import CoreV1Api


def test_the_driver_supports_our_cuda(gpu_nodes):
    for node in gpu_nodes:
        if node.facts["vendor"] == "nvidia":
            assert int(node.facts["cuda"].split(".")[0]) >= 12


def test_a_gpu_pod_does_not_run_as_a_service_account(gpu_nodes, run_probe):
    assert run_probe(gpu_nodes[0], "ls /var/run/secrets/kubernetes.io").exit_code != 0


def test_gpu_nodes_run_linux(cluster, gpu_nodes):
    for node in gpu_nodes:
        assert CoreV1Api(cluster.client()).read_node(node.name).metadata.labels["kubernetes.io/os"] == "linux"
