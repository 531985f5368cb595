"""gpuqual qualifies GPU nodes on Kubernetes.

The names below are the public ones: the types of the pytest fixtures, and the error that makes a test
inconclusive. They load on first use, because every pytest run imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpuqual.chain.outcome import Chain
    from gpuqual.cluster import Cluster
    from gpuqual.errors import Inconclusive
    from gpuqual.lab.lab import Lab
    from gpuqual.lab.pods import ProbeRun, RunProbe
    from gpuqual.matrix.cell import Cell
    from gpuqual.results.model import NodeResult

__all__ = ["Cell", "Chain", "Cluster", "Inconclusive", "Lab", "NodeResult", "ProbeRun", "RunProbe"]

_HOMES = {
    "Cell": "matrix.cell",
    "Chain": "chain.outcome",
    "Cluster": "cluster",
    "Inconclusive": "errors",
    "Lab": "lab.lab",
    "NodeResult": "results.model",
    "ProbeRun": "lab.pods",
    "RunProbe": "lab.pods",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpuqual' has no attribute '{name}'")
    return getattr(import_module(f"gpuqual.{_HOMES[name]}"), name)
