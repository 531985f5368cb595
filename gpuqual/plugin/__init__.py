"""The pytest plugin. Every pytest run loads it, so it imports nothing more until a matrix is given."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from gpuqual import Cell, Chain, Cluster, Lab, NodeResult, RunProbe
    from gpuqual.bench import Bench
    from gpuqual.plugin.participant import Participant
    from gpuqual.run import Options

OPTIONS: pytest.StashKey[Options] = pytest.StashKey()  # set by the command line's own plugin
PARTICIPANT: pytest.StashKey[Participant] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("gpuqual", "qualifying GPU nodes").addoption
    add(
        "--gpuqual-matrix",
        type=Path,
        metavar="FILE",
        help="Run gpuqual's tests once for each cell of this matrix.",
    )
    add(
        "--gpuqual-cell", action="append", default=[], metavar="GLOB", help="Only the cells whose id matches."
    )
    add(
        "--gpuqual-results",
        type=Path,
        metavar="DIR",
        help="Where results go. By default a new folder in results/.",
    )
    add("--gpuqual-require-real", action="store_true", help="Refuse fake hardware.")
    add(
        "--gpuqual-rules",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="Signatures of your own.",
    )
    add(
        "--gpuqual-inspect-host", action="store_true", help="Read a broken node's host with a privileged pod."
    )
    add("--gpuqual-allow-disruption", action="store_true", help="Let suites disturb a cluster that exists.")
    add("--gpuqual-yes", action="store_true", help="Agree to what the run costs.")
    add("--gpuqual-keep", action="store_true", help="Leave the clusters, for `gpuqual cleanup`.")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    shared = getattr(config, "workerinput", {}).get("gpuqual")
    if shared or OPTIONS in config.stash or config.getoption("gpuqual_matrix"):
        from gpuqual.plugin.activate import activate

        activate(config, shared)


@pytest.fixture(scope="session")
def cell(request: pytest.FixtureRequest) -> Cell:
    """One combination from the matrix. A test that uses any of gpuqual's fixtures runs once for each."""
    if PARTICIPANT not in request.config.stash:
        pytest.fail(
            "gpuqual's fixtures need a matrix: give --gpuqual-matrix FILE, or use `gpuqual run`.",
            pytrace=False,
        )
    return request.config.stash[PARTICIPANT].cell(request.param)


@pytest.fixture(scope="session")
def _gpuqual_bench(request: pytest.FixtureRequest, cell: Cell) -> Iterator[Bench]:
    with request.config.stash[PARTICIPANT].bench(cell.id) as bench:
        yield bench


@pytest.fixture(scope="session")
def cluster(_gpuqual_bench: Bench) -> Cluster:
    """The cell's cluster, with its stack installed."""
    return _gpuqual_bench.cluster


@pytest.fixture(scope="session")
def chain(_gpuqual_bench: Bench) -> Chain:
    """How the seven links stand on each of the cell's GPU nodes. They are judged once."""
    return _gpuqual_bench.chain


@pytest.fixture(scope="session")
def gpu_nodes(chain: Chain) -> list[NodeResult]:
    """The nodes where the whole chain holds. With none, the test is skipped and the cell doesn't qualify."""
    return [node for node in chain.nodes if node.links["compute"] == "passed"] or pytest.skip(
        "no GPU node works"
    )


@pytest.fixture(scope="session")
def run_probe(_gpuqual_bench: Bench, chain: Chain) -> RunProbe:
    """`run_probe(node, command, image=None, gpus=1)` runs a pod there, and gives its exit code and output."""
    from gpuqual import RunProbe

    return RunProbe(_gpuqual_bench.pods)


@pytest.fixture(scope="session")
def lab(_gpuqual_bench: Bench, gpu_nodes: list[NodeResult]) -> Lab:
    """Holds GPUs, acts on hosts, and judges a node again: what the suites beyond the chain are made of."""
    return _gpuqual_bench.lab
