"""Builds a probe's Job. Pure, but for reading the manifests once."""

import copy
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from gpuqual.files import manifest
from gpuqual.knowledge import OWNER_LABEL, PROBE_LABEL, parse_yaml
from gpuqual.kube.objects import Json, Taint
from gpuqual.probe.images import probe_image
from gpuqual.probe.overlay import merge

# The ids that distributions usually give `video` and `render`. Any other costs a second probe.
USUAL_RENDER_GROUPS = (39, 44, 105, 106, 107, 108, 109, 110, 992, 993, 998)
_KERNELS = {"nvidia": "saxpy.ptx", "amd": "saxpy.hip"}


@dataclass(frozen=True)
class Request:
    """One pod to run on one node."""

    node: str
    vendor: str
    resource: str
    units: int
    tolerated: tuple[Taint, ...] = ()
    runtime_class: str = ""
    groups: tuple[int, ...] = ()  # beyond the usual ones
    round: int = 0
    stack_settled: bool = True  # whether the node's stack had finished starting
    # The user's own container, in place of the probe. With an image alone, the image's command runs.
    image: str = ""
    command: tuple[str, ...] = ()
    inspect_host: bool = False


@dataclass(frozen=True)
class Settings:
    """What all of a cell's probes share."""

    owner: str
    namespace: str
    deadline: int
    priority_class: str = ""
    image: str | None = None
    mirror: str | None = None
    pull_secrets: tuple[str, ...] = ()
    overlay: Json = field(default_factory=dict)


@cache
def _file(name: str) -> str:
    return manifest(f"probes/{name}").read_text()


@cache
def template(name: str) -> Any:
    return parse_yaml(_file(name))


def build_job(name: str, request: Request, settings: Settings) -> Json:
    job: Json = copy.deepcopy(template("job.yaml"))
    pod = job["spec"]["template"]
    _fill_pod(pod["spec"], request, settings)
    pod = merge(pod, settings.overlay)
    if request.inspect_host:
        pod = merge(pod, template("host-overlay.yaml"))
    # After the overlay, which can't undo these.
    labels = {OWNER_LABEL: settings.owner, PROBE_LABEL: name}
    gpus = {"limits": {request.resource: request.units}} if request.units else {}
    pod = merge(
        pod, {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "probe", "resources": gpus}]}}
    )
    job["metadata"] |= {"name": name, "namespace": settings.namespace}
    job["metadata"]["labels"] |= labels
    job["spec"] |= {"activeDeadlineSeconds": settings.deadline, "template": pod}
    return job


def _fill_pod(spec: Json, request: Request, settings: Settings) -> None:
    # By field, not by label: no autoscaler can satisfy it with a new node, and Karpenter skips such pods.
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [request.node]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    optional = {
        "tolerations": [{"key": t.key, "operator": "Exists", "effect": t.effect} for t in request.tolerated],
        "priorityClassName": settings.priority_class,
        "runtimeClassName": request.runtime_class,
        "imagePullSecrets": [{"name": secret} for secret in settings.pull_secrets],
    }
    spec |= {"affinity": {"nodeAffinity": required}} | {
        key: value for key, value in optional.items() if value
    }
    if request.vendor == "amd":
        spec["securityContext"]["supplementalGroups"] = [*USUAL_RENDER_GROUPS, *request.groups]

    container = spec["containers"][0]
    container["image"] = request.image or settings.image or probe_image(request.vendor, settings.mirror)
    command = request.command
    if request.inspect_host:
        command = ("python3", "-c", _file("host.py"))
    elif request.image:  # its needs are unknown
        container["resources"] = {"limits": {}}
        container["securityContext"]["readOnlyRootFilesystem"] = False
    elif not command:
        command = ("python3", "-c", _file("probe.py"))
        inputs = {
            "VENDOR": request.vendor,
            "UNITS": str(request.units),
            "KERNEL": _file(_KERNELS[request.vendor]),
        }
        container["env"] += [{"name": f"GPUQUAL_{key}", "value": value} for key, value in inputs.items()]
    if command:
        container["command"] = [word.replace("$", "$$") for word in command]  # kubelet expands $(NAME)
