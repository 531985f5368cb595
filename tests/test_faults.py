"""Each fault breaks the real thing, and the judge, which is never told of it, names it."""

import json

import pytest
from gpuqual.provisioners.local.faults import FAULTS
from support import ALL_PASSED, ROOT, blame, gpuqual, run_matrix
from test_suites import CAUGHT_BY

from gpuqual.diagnosis.catalog import load_catalog
from gpuqual.links import LINKS
from gpuqual.pasted.diagnose import diagnose

DECISIVE = {
    "runtime-not-default": "runtime",
    "plugin-untolerated-taint": "resource",
    "gpu-unhealthy": "resource",
    "device-access-lost": "smi",
    "ecc-uncorrectable": "smi",
    "cuda-driver-too-old": "compute",
    "wrong-results": "compute",
}
WAITED_OUT = {
    "node-never-joins": "node",
    "driver-not-loaded": "driver",
    "runtime-not-configured": "runtime",
    "plugin-missing": "resource",
    "startup-taint-stuck": "schedule",
}
HARMLESS = ["slow-driver", "unusual-render-group"]
ON_AMD = ["driver-not-loaded", "device-access-lost", "wrong-results", "unusual-render-group"]
LINK_OF = DECISIVE | WAITED_OUT
CASES = [(fault, "nvidia") for fault in [HARMLESS[0], *LINK_OF]] + [(fault, "amd") for fault in ON_AMD]
BROKEN = [case for case in CASES if case[0] in LINK_OF]
LONG = 300


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    cells = [
        {"fault": fault, "stack": f"{vendor}-device-plugin", "timeout": 15 if fault in WAITED_OUT else LONG}
        | ({"nodes": 3, "fault_nodes": 1} if fault == "runtime-not-default" else {})
        for fault, vendor in CASES
    ]
    return run_matrix(tmp_path_factory.mktemp("faults"), json.dumps({"gpus": 2, "include": cells}), "-n", "3")


def cell(ran, fault, vendor="nvidia"):
    return list(ran.cells.values())[CASES.index((fault, vendor))]


def test_every_fault_has_a_test():
    assert {fault for fault, _ in CASES} | {*CAUGHT_BY, "kernel-headers-missing"} == set(FAULTS)


def test_the_judging_code_can_t_see_the_fault():
    judging = [
        path
        for name in ("chain", "diagnosis", "pasted", "evidence")
        for path in (ROOT / "gpuqual" / name).glob("*.py")
    ]
    assert [
        path.name
        for path in judging
        if "gpuqual.matrix" in path.read_text() or "provisioners" in path.read_text()
    ] == []


@pytest.mark.cluster
@pytest.mark.parametrize(("fault", "vendor"), BROKEN)
def test_the_cause_is_the_fault_s_name(ran, fault, vendor):
    found, link = cell(ran, fault, vendor), LINK_OF[fault]
    assert (found["verdict"], blame(found)) == ("failed", (link, fault))
    after = LINKS[LINKS.index(link) + 1 :]
    assert {found["nodes"][0]["links"][each] for each in after} <= {"blocked"}
    assert [test["id"] for test in found["tests"] if test["outcome"] == "failed"] == [
        f"test_chain.py::test_{link}"
    ]


@pytest.mark.cluster
@pytest.mark.parametrize("fault", DECISIVE)
def test_a_decisive_fault_does_not_wait_for_the_timeout(ran, fault):
    assert sum(phase["seconds"] for phase in cell(ran, fault)["timeline"] if phase["name"] == "chain") < LONG


@pytest.mark.cluster
@pytest.mark.parametrize(("fault", "vendor"), BROKEN)
def test_the_saved_evidence_gives_the_same_answer(ran, fault, vendor):
    found = diagnose(
        [str(ran.results / "evidence" / cell(ran, fault, vendor)["id"])], load_catalog()
    ).diagnosis
    assert (found.link, found.cause) == (LINK_OF[fault], fault)


@pytest.mark.cluster
def test_the_evidence_has_what_an_expert_would_ask_for(ran):
    folder = ran.results / "evidence" / cell(ran, "runtime-not-default")["id"]
    names = {path.name for path in folder.rglob("*")}
    assert names >= {
        "nodes.json",
        "pods.json",
        "daemonsets.json",
        "events.json",
        "nvidia-device-plugin-ctr.log",
        "modules.txt",
    }
    assert "the default runc" in (folder / "host/gpu-node-1/runtimes.txt").read_text()


@pytest.mark.cluster
def test_a_whole_results_folder_gives_its_earliest_break(ran):
    answer = gpuqual("diagnose", ran.results, "--json")
    assert (answer.code, blame(json.loads(answer.out))) == (1, ("node", "node-never-joins"))


@pytest.mark.cluster
def test_of_three_nodes_only_the_bad_one_is_blamed(ran):
    nodes = cell(ran, "runtime-not-default")["nodes"]
    assert [(node["links"] == ALL_PASSED, node["diagnosis"] is None) for node in nodes] == [
        (False, False),
        (True, True),
        (True, True),
    ]


@pytest.mark.cluster
def test_a_slow_driver_alarms_and_then_qualifies(ran):
    found = cell(ran, "slow-driver")
    assert found["verdict"] == "qualified"
    assert (
        f"{found['id']}: waiting for driver on gpu-node-1; likeliest cause so far: driver-not-loaded"
        in ran.err
    )


@pytest.mark.cluster
def test_an_unusual_render_group_qualifies(ran):
    assert cell(ran, "unusual-render-group", "amd")["verdict"] == "qualified"
