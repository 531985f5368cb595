"""Each suite beyond the chain has a fault that it catches, and that the chain does not."""

import json

import pytest
from support import ALL_PASSED, blame, run_matrix

from gpuqual.knowledge import shows_gpu_trouble
from gpuqual.lab.health import kernel_troubles, read_metrics
from gpuqual.versions import meets

QUICK_AMD_OPERATOR = {"stack": "amd-operator", "image_has": "driver"}
REMEDIATING = {"deviceConfig": {"spec": {"remediationWorkflow": {"enable": True, "configMapImage": "x"}}}}
# The longest come first, so that the workers finish together.
CAUGHT_BY = {
    "restart-loses-gpus": ("disruption", {"timeout": 25}),
    "reload-drops-devices": ("disruption", {"stack": "amd-device-plugin"}),
    "remediation-stuck": ("remediation", QUICK_AMD_OPERATOR | {"values": REMEDIATING, "timeout": 25}),
    "claim-not-released": ("dra", {"stack": "nvidia-dra", "timeout": 25}),
    "gpus-leak": ("isolation", {"gpus": 1}),
    "gpu-granted-twice": ("isolation", {"stack": "amd-device-plugin"}),
    "sharing-not-applied": ("sharing", {"sharing": "time-slicing"}),
    "exporter-misses-gpu": ("health", QUICK_AMD_OPERATOR),
    "xid-errors": ("health", {}),
    "gpu-condition": ("health", {}),
    "version-skew": ("versions", {"nodes": 2, "fault_nodes": 1}),
}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    include = [{"fault": fault, "suites": suite} | more for fault, (suite, more) in CAUGHT_BY.items()]
    matrix = json.dumps({"gpus": 2, "timeout": 120, "include": include})
    ran = run_matrix(tmp_path_factory.mktemp("suites"), matrix, "-n", "3")
    return dict(zip(CAUGHT_BY, ran.result["cells"], strict=True))


@pytest.mark.cluster
@pytest.mark.parametrize("fault", CAUGHT_BY)
def test_the_suite_catches_its_fault(cells, fault):
    cell = cells[fault]
    assert (cell["verdict"], blame(cell), cell["nodes"][0]["links"]) == ("failed", (None, fault), ALL_PASSED)
    failed = {test["id"].partition(".")[0] for test in cell["tests"] if test["outcome"] == "failed"}
    assert failed == {f"test_{CAUGHT_BY[fault][0]}"}


@pytest.mark.cluster
def test_disruptive_tests_come_last_and_a_skip_says_why(cells):
    tests = cells["restart-loses-gpus"]["tests"]
    assert ["disruption" in test["id"] for test in tests[-5:]] == [False, True, True, True, True]
    assert all(test["message"] for test in tests if test["outcome"] == "skipped")


@pytest.mark.parametrize(
    ("version", "constraint", "met"),
    [
        ("570.86.15", "570", True),
        ("570.86.15", "57", False),
        ("570.86.15", ">570", False),
        ("570.86.15", "<=570", True),
        ("570.9", ">=570.86", False),
        ("6.1.176-200.amzn2023.x86_64", ">=6.1, <6.12", True),
        ("containerd://1.7.24", "!=1.7.x", False),
        ("unknown", "!=1", False),
    ],
)
def test_constraints(version, constraint, met):
    assert meets(version, constraint) == met


@pytest.mark.parametrize(
    ("condition", "status", "trouble"),
    [
        ("AMDGPUProblem", "True", True),
        ("AMDGPUUnhealthy", "True", True),
        ("AMDGPUUnhealthy", "False", False),
        ("AcceleratedHardwareReady", "False", True),
        ("AcceleratedHardwareReady", "True", False),
        ("KernelDeadlock", "True", False),
    ],
)
def test_node_conditions(condition, status, trouble):
    assert shows_gpu_trouble(condition, status) == trouble


def test_an_application_s_xid_is_not_the_gpu_s_fault():
    lines = [f"NVRM: Xid (PCI:0000:00:1e): {xid}, pid=1" for xid in (13, 31, 79)]
    assert kernel_troubles("\n".join(lines)) == lines[2:]
    samples = [
        f'DCGM_FI_DEV_XID_ERRORS{{gpu="{n}",UUID="GPU-{n}"}} {xid}' for n, xid in enumerate((0, 43, 48))
    ]
    metrics = read_metrics("\n".join(["# HELP", *samples, 'amd_gpu_health{gpu_id="7"} 0']))
    assert (len(metrics.gpus), [line[-5:] for line in metrics.troubles]) == (4, ["GPU-2", "GPU 7"])
