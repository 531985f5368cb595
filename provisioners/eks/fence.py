"""Keeps others' pods off a canary, while its stack's DaemonSets come.

A canary registers with a private taint, which one write trades for a cordon: only DaemonSets tolerate that.
"""

import threading
from contextlib import suppress

from gpuqual.errors import GpuqualError
from gpuqual.kube.api import Api, ApiError
from gpuqual.kube.objects import Json, Node
from gpuqual.kube.parse import dig

from .choices import FENCE

_MARKS = {
    "labels": {"node.kubernetes.io/exclude-from-external-load-balancers": "true"},
    "annotations": {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"},
}


class Fence:
    def __init__(self, api: Api, name: str) -> None:
        self._api, self._name = api, name
        self._lock, self._closed = threading.Lock(), False
        self._fenced: set[str] = set()
        self.refusal: ApiError | None = None

    def mend(self, node: Node, launched_by_us: bool) -> None:
        """NVIDIA's driver manager may lift the cordon, and it is then set again."""
        tainted = any((taint.key, taint.value) == (FENCE, self._name) for taint in node.taints)
        with self._lock:
            if self._closed or not (tainted or (launched_by_us and not node.cordoned)):
                return
            try:
                self._fenced.add(node.name)
                self._cordon(node.name, [])
            except GpuqualError as error:  # the next change, or the next look, tries again
                if isinstance(error, ApiError) and error.status in (400, 403, 422):
                    self.refusal = error

    def close(self) -> None:
        """Nobody will mend the cordon from now on, so the taint goes back. Pods that are there stay."""
        with self._lock:
            self._closed = True
        for name in self._fenced:
            for _ in range(5):  # kubelet may write in between
                with suppress(GpuqualError):
                    self._cordon(name, [{"key": FENCE, "value": self._name, "effect": "NoSchedule"}])
                    break

    def _cordon(self, node: str, ours: list[Json]) -> None:
        path = f"/api/v1/nodes/{node}"
        if raw := self._api.find(path):
            taints = [each for each in dig(raw, "spec.taints", []) if each["key"] != FENCE] + ours
            metadata = {"resourceVersion": raw["metadata"]["resourceVersion"], **_MARKS}
            patch = {"metadata": metadata, "spec": {"unschedulable": True, "taints": taints}}
            self._api.patch(path, patch, "merge-patch+json")
