"""`gpuqual run` on real local clusters whose GPUs work."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import ALL_PASSED, ROOT, blame, gpuqual, run_matrix

from gpuqual.matrix.cell import SUITES

pytestmark = pytest.mark.cluster

MATRIX = """
gpus: 2
include:
  - {kubernetes: 1.30, sharing: time-slicing}
  - {kubernetes: 1.34, sharing: mps}
  - {sharing: mig, workload: {image: "python:3.12.11-slim-bookworm", command: "false"}}
  - {sharing: partitions, stack: amd-device-plugin}
  - nodes: 2
    runtime_class: nvidia
    taints: team=ml:NoSchedule
    workload: {image: "python:3.12.11-slim-bookworm", command: nvidia-smi -L}
"""
SYSCTLS = ["kernel/panic", "kernel/panic_on_oops", "vm/overcommit_memory", "net/ipv4/ip_forward"]


def host_state():
    return [Path("/proc/sys", name).read_text() for name in SYSCTLS], Path("/proc/self/mounts").read_text()


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    return run_matrix(tmp_path_factory.mktemp("run"), MATRIX, ROOT / "examples/test_my_gpus.py")


def cell(ran, **spec):
    (found,) = [each for each in ran.cells.values() if each["spec"].items() >= spec.items()]
    return found


def test_the_built_in_matrix_qualifies_from_a_wheel_and_leaves_the_host_alone(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info")
    )
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", tmp_path / "site", source], check=True)
    shutil.rmtree(source)
    assert {path.name.partition("-")[0] for path in (tmp_path / "site").iterdir()} == {"gpuqual", "bin"}

    before, env = (
        host_state(),
        {"PYTHONPATH": str(tmp_path / "site"), "GPUQUAL_STATE_DIR": str(tmp_path / "state")},
    )
    ran = gpuqual("run", command=[tmp_path / "site/bin/gpuqual"], cwd=tmp_path, env=env)
    (ran.results,) = (tmp_path / "results").iterdir()
    assert (ran.code, ran.result["schema"], ran.result["verdict"]) == (0, 1, "qualified"), ran.out
    for each, vendor in zip(ran.cells.values(), ["nvidia", "amd"], strict=True):
        (node,) = each["nodes"]
        assert (each["hardware"], each["diagnosis"], node["links"]) == ("fake", None, ALL_PASSED)
        assert (node["facts"]["vendor"], node["facts"]["gpus"]) == (vendor, 2)
    assert ("probing gpu-node-1" in ran.err, "QUALIFIED" in ran.out) == (True, True)
    assert (host_state(), list((tmp_path / "state/runs").iterdir())) == (before, [])


@pytest.mark.parametrize(("sharing", "kubelet"), [("time-slicing", "v1.30."), ("mps", "v1.34.")])
def test_kubelets_are_of_the_version_asked_for(ran, sharing, kubelet):
    assert cell(ran, sharing=sharing)["nodes"][0]["facts"]["kubelet"].startswith(kubelet)


@pytest.mark.parametrize(
    ("sharing", "units"), [("time-slicing", 8), ("mps", 8), ("mig", 4), ("partitions", 16)]
)
def test_units_are_not_gpus(ran, sharing, units):
    (node,) = cell(ran, sharing=sharing)["nodes"]
    assert (node["links"], node["facts"]["gpus"], sum(node["facts"]["resources"].values())) == (
        ALL_PASSED,
        2,
        units,
    )


def test_tainted_nodes_with_a_runtime_class_run_the_workload_and_the_user_s_tests(ran):
    found = cell(ran, nodes=2)
    outcomes = {test["id"]: test["outcome"] for test in found["tests"]}
    assert (found["verdict"], len(found["nodes"]), outcomes["test_workload.py::test_workload"]) == (
        "qualified",
        2,
        "passed",
    )
    assert [outcome for name, outcome in outcomes.items() if name.startswith("test_my_gpus.py")] == [
        "passed"
    ] * 3


def test_a_failed_test_fails_its_cell_alone_with_no_link_to_blame(ran):
    assert (ran.code, blame(cell(ran, sharing="mig"))) == (1, (None, "test-failed"))
    assert [each["verdict"] for each in ran.cells.values()].count("qualified") == 4
    assert ElementTree.parse(ran.results / "junit.xml").getroot().get("failures") == "1"


def test_suites_that_cost_pods_run_only_on_request(ran):
    files = [test["id"].partition(".py")[0] for test in cell(ran, nodes=2)["tests"]]
    assert [files.count(f"test_{suite}") for suite in SUITES] == [0, 1, 0, 1, 2, 0, 0]


def test_each_cell_gets_one_cluster(ran):
    assert ran.err.count("starting Kubernetes") == 5


def test_bare_pytest_keeps_a_cell_on_one_worker_and_writes_the_same_results(tmp_path):
    (tmp_path / "m.yaml").write_text("matrix: {gpus: [1, 0]}")
    (tmp_path / "test_where.py").write_text(
        "import pytest\n"
        "@pytest.mark.parametrize('n', range(6))\n"
        "def test_where(cluster, n):\n"
        "    open('seen', 'a').write(open(cluster.kubeconfig).read().split('server:')[1].split()[0] + ' ')\n"
    )
    options = ["--gpuqual-matrix", "m.yaml", "--gpuqual-results", "out", "-n", "4"]
    ran = gpuqual(
        "--pyargs",
        "gpuqual.suites",
        "test_where.py",
        *options,
        command=[sys.executable, "-m", "pytest"],
        cwd=tmp_path,
    )
    ran.results = tmp_path / "out"
    assert len(set((tmp_path / "seen").read_text().split())) == 2
    assert [(each["verdict"], blame(each)) for each in ran.cells.values()] == [
        ("qualified", None),
        ("inconclusive", (None, "no-gpu-nodes")),
    ]
    assert ran.code == 1


def test_a_crashed_worker_is_no_pass(tmp_path):
    (tmp_path / "test_crash.py").write_text(
        "import os\ndef test_crash(chain): os._exit(0)\ndef test_after(cluster): ..."
    )
    ran = run_matrix(tmp_path, "gpus: 1", tmp_path / "test_crash.py")
    assert (ran.code, ran.blame, ran.err.count("starting Kubernetes")) == (3, (None, "worker-crashed"), 1)


@pytest.mark.skipif(os.geteuid() != 0, reason="every other cluster test is already run by an ordinary user")
def test_an_ordinary_user_can_run_it():
    import tempfile

    from gpuqual.files import cache_dir

    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        shutil.copytree(
            cache_dir(), home / "cache", symlinks=True, ignore=shutil.ignore_patterns("*-1.3[0-3]", ".*")
        )
        subprocess.run(["chown", "-R", "-h", "65534:65534", home], check=True)
        # It may read, since Python may be in root's home. It loses even that in the cluster's namespaces.
        as_user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        as_user += [
            "--inh-caps=+dac_read_search",
            "--ambient-caps=+dac_read_search",
            sys.executable,
            "-P",
            "-m",
            "gpuqual",
        ]
        env = {"HOME": name, "GPUQUAL_CACHE_DIR": f"{home}/cache", "GPUQUAL_STATE_DIR": f"{home}/state"}
        ran = gpuqual("run", command=as_user, cwd=home, env=env)
    assert ran.code == 0, ran.out + ran.err
