"""Starts AMD's remediation as Node Problem Detector would: with a node condition."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import pytest
import yaml

from gpuqual.kube.parse import dig
from gpuqual.lab.lab import Lab
from gpuqual.results.model import NodeResult


def remediated_condition(lab: Lab) -> str:
    """A condition that the operator acts on, and that needs nobody's hands."""
    for namespace in {pod.namespace for pod in lab.operators()}:
        for config in lab.api.items(f"/api/v1/namespaces/{namespace}/configmaps"):
            with suppress(yaml.YAMLError, TypeError, KeyError, AttributeError):
                for entry in yaml.safe_load(dig(config, "data.workflow")):
                    if not entry.get("physicalActionNeeded"):
                        return str(entry["nodeCondition"])
    pytest.skip("no AMD operator has a remediation workflow")


@contextmanager
def reported_unhealthy(lab: Lab, node: NodeResult, condition: str) -> Iterator[None]:
    def report(status: str) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        entry = {"type": condition, "status": status, "reason": "GpuqualTest", "lastTransitionTime": now}
        lab.api.patch(f"/api/v1/nodes/{node.name}/status", {"status": {"conditions": [entry]}})

    lab.require_leave_to_disrupt()
    try:
        report("True")
        yield
    finally:
        report("False")
