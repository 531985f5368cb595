"""Takes a cell through its upgrade, judging each state, and stops at the first that doesn't qualify."""

from typing import TYPE_CHECKING

from gpuqual.matrix.cell import Cell
from gpuqual.provisioning import CHART_KEYS
from gpuqual.results.changes import changes, profile
from gpuqual.results.model import CellResult, Step, StepName

if TYPE_CHECKING:
    from gpuqual.bench import Bench

# These change what is asked of a cluster, and nothing in it.
_DEMANDS = frozenset({"timeout", "expect", "workload"})
_WHAT = {"control-plane": "Upgrading the control plane", "nodes": "Upgrading the nodes or their stack"}


def run_upgrade(bench: "Bench") -> None:
    before, after = bench.cell, bench.cell.upgraded()
    upgrader, changed = bench.provisioned.upgrader, changed_keys(before)
    of_nodes = changed - CHART_KEYS - _DEMANDS
    if not _judge(bench, "baseline"):
        return
    if beyond := of_nodes - (upgrader.keys if upgrader else set()):
        bench.result.notes.append(
            f"The {before.provisioner} provisioner can't change '{min(beyond)}' in place, "
            "so two fresh clusters were compared."
        )
        bench.start_over(after)
    else:
        if upgrader and "kubernetes" in changed:
            with bench.changing("upgrade control-plane", before):
                upgrader.control_plane(after)
            if not _judge(bench, "control-plane"):
                return
        with bench.changing("upgrade nodes", after):
            if upgrader and of_nodes:
                bench.provisioned = upgrader.nodes(after)
    _judge(bench, "nodes")


def changed_keys(cell: Cell) -> set[str]:
    after = cell.upgraded()
    return {key for key in cell.upgrade or () if getattr(cell, key) != getattr(after, key)}


def _judge(bench: "Bench", name: StepName) -> bool:
    bench.progress(f"qualifying the step {name}")
    verdict = bench.chain.verdict
    bench.result.steps.append(step_of(bench.result, name))
    bench.publish()
    return verdict == "qualified"


def step_of(cell: CellResult, name: StepName) -> Step:
    """The cell as it now stands, against its last step. Pure."""
    last = cell.steps[-1] if cell.steps else None
    changed = changes(profile(last.facts, last.nodes), profile(cell.facts, cell.nodes)) if last else []
    link = cell.diagnosis and cell.diagnosis.link
    if name == "baseline":
        summary = {
            "qualified": "The cluster qualifies before the upgrade.",
            "failed": f"The {link} link was already broken. That is no regression, and nothing was upgraded.",
            "inconclusive": "The cluster could not be judged before the upgrade, so nothing was upgraded.",
        }[cell.verdict]
    else:
        outcome = {
            "qualified": "broke nothing",
            "failed": f"broke the {link} link",
            "inconclusive": "could not be judged",
        }
        summary = f"{_WHAT[name]} {outcome[cell.verdict]}."
    return Step(
        name=name,
        verdict=cell.verdict,
        nodes=cell.nodes,
        diagnosis=cell.diagnosis,
        summary=summary,
        facts=cell.facts,
        changes=changed,
    )
