"""Waits for an upgraded stack's pods to be replaced, so that the old ones can't pass for the new."""

import time
from collections.abc import Iterator

from gpuqual.kube.api import Api
from gpuqual.kube.parse import component_of, dig

_COUNTS = {
    "daemonsets": (
        "status.desiredNumberScheduled",
        "status.updatedNumberScheduled",
        "status.numberAvailable",
    ),
    "deployments": ("spec.replicas", "status.updatedReplicas", "status.availableReplicas"),
}


def await_rollout(api: Api, seconds: float, ready: bool) -> str:
    """Until every pod is of the new version and, with `ready`, works. Returns what is still behind."""
    # An operator changes its DaemonSets only some time after its own pod has been replaced.
    quiet = 0 if ready else min(seconds / 20, 60)
    began = last_behind = time.monotonic()
    while True:
        behind, now = next(_behind(api, ready), ""), time.monotonic()
        last_behind = now if behind else last_behind
        if now - began > seconds or (not behind and now - last_behind >= quiet):
            return behind
        time.sleep(min(max(seconds / 200, 0.2), 5))


def _behind(api: Api, ready: bool) -> Iterator[str]:
    for kind, paths in _COUNTS.items():
        for raw in api.items(f"/apis/apps/v1/{kind}"):
            name = raw["metadata"]["name"]
            wanted, updated, available = (dig(raw, path, 0) for path in paths)
            seen = dig(raw, "status.observedGeneration", 0) >= raw["metadata"]["generation"]
            old_remain = dig(raw, "status.replicas", 0) > updated
            done = seen and updated >= wanted and not (ready and (available < wanted or old_remain))
            if not done and component_of(name, dig(raw, "spec.template.spec", {})):
                yield f"{name} did not roll out: {updated} of {wanted} pods are new, and {available} work"
