"""The links that are judged from the cluster's objects, before any probe: node, resource and taints."""

from dataclasses import replace

from gpuqual.chain.pools import Pool, registered_gpus
from gpuqual.diagnosis.clue import UNKNOWN, Clue, Patience, best, why_it_never_joined
from gpuqual.diagnosis.components import describe, telling_lines
from gpuqual.diagnosis.stack import pod_texts, why_unregistered
from gpuqual.diagnosis.view import View
from gpuqual.kube.objects import Node
from gpuqual.links import position


def node_clue(view: View) -> Clue | None:
    node, catalog = view.node, view.catalog
    if view.expected.vanished:
        return catalog.clue("node-vanished")
    claim_leaving = view.claim and view.claim.deleting and (node or not view.wanted.launched)
    if (node and node.deleting) or claim_leaving or view.taints("leaving"):
        return catalog.clue("node-leaving", evidence=[f"taint {taint}" for taint in view.taints("leaving")])
    if not node:
        return _explained(
            view, catalog.clue("node-never-joins", evidence=[f"expected from {view.expected.source}"])
        )
    if not node.ready:
        if node.cordoned and not view.wanted.owned:
            return catalog.clue("node-cordoned", link="node")
        state = str(node.conditions.get("Ready", "it has no Ready condition"))
        return _explained(view, catalog.clue("node-not-ready", evidence=[state]))
    kubelet, wanted = node.facts.get("kubelet", ""), view.wanted.kubernetes
    if wanted and not f"{kubelet.lstrip('v').partition('-')[0].partition('+')[0]}.".startswith(f"{wanted}."):
        detail = f"Its kubelet is {kubelet}, and {wanted} was asked for."
        return catalog.clue("wrong-kubernetes-version", detail, [f"kubeletVersion: {kubelet}"])
    booted, asked = view.expected.facts.get("image"), view.wanted.images
    if booted and asked and booted not in asked:
        detail = f"It booted {booted}, and {' or '.join(asked)} was asked for."
        return catalog.clue("wrong-image", detail, [f"instance {view.expected.instance}: {booted}"])
    return None


def _explained(view: View, state: Clue) -> Clue:
    """Whatever keeps a machine from joining breaks `node`, even if it is the driver."""
    name, claim = view.expected.name, view.claim
    texts = list(view.host.items()) + [(f"node {name}", line) for line in state.evidence]
    abouts = [f"Node/{name}", f"NodeClaim/{claim.name}"] if claim else [f"Node/{name}"]
    texts += [
        (f"event on {about}", event.message) for about in abouts for event in view.events.get(about, [])
    ]
    if claim:
        pending = [
            f"NodeClaim {claim.name}: {each}" for each in claim.conditions.values() if each.status != "True"
        ]
        texts += [("", line) for line in pending]
        state = replace(state, evidence=(*state.evidence, *pending))
    known = [each for each in view.catalog.match(texts) if each.kind != "symptom" and each.cause != UNKNOWN]
    clue = best(each for each in known if each.link == "node" and each.cause != state.cause) or state
    # Only a failed boot makes a driver's error decisive: on its own, it does not keep a machine out.
    clue = why_it_never_joined(clue, known) if clue is not state or view.expected.given_up else state
    if not view.expected.given_up:
        return clue
    said = telling_lines("\n".join(view.host.values())) if clue.kind == "state" else []
    return replace(clue, evidence=tuple(dict.fromkeys([*clue.evidence, *said])), patience=Patience.NONE)


def resource_clue(view: View, node: Node, pools: list[Pool]) -> Clue | None:
    catalog, expected = view.catalog, view.expected
    plugins = [pod for pod in view.stack if pod.registers]
    units = [str(pool) for pool in pools]
    if view.wanted.install_error:
        return _install_failure(view)
    if len({pool.dra for pool in pools if pool.allocatable}) > 1:
        return catalog.clue("plugin-and-dra", evidence=units, patience=Patience.BRIEF)
    if not any(pool.allocatable for pool in pools):
        state = "; ".join(units) or f"node {node.name} has no GPU resource"
        # kubelet also zeroes `allocatable` when the plugin goes away, or has just restarted itself.
        if not pools or not plugins or not all(pod.settled for pod in plugins):
            return why_unregistered(view, state)
        return _unhealthy(view, pools, Patience.FULL)
    if plugins and all(pod.deleting for pod in plugins):  # the node's status lags behind
        return why_unregistered(view, describe(plugins[0]))
    if any(pool.allocatable < pool.capacity for pool in pools):
        return _unhealthy(
            view, pools, Patience.NONE if all(pool.allocatable for pool in pools) else Patience.BRIEF
        )

    registered = registered_gpus(pools)
    if registered is not None and registered < (expected.gpus or 0):
        return missing_gpus(view, registered, units, Patience.BRIEF)
    for pool in pools:
        if pool.capacity < expected.units.get(pool.resource, 0):
            detail = (
                f"It has {pool.capacity} {pool.resource}, and its like have {expected.units[pool.resource]}."
            )
            return catalog.clue("gpus-missing", detail, units, patience=Patience.BRIEF)
        if pool.devices < pool.labelled:
            detail = f"{pool.devices} of the {pool.labelled} devices that its labels count are registered."
            return catalog.clue("gpus-missing", detail, units, patience=Patience.BRIEF)
    return None


def _install_failure(view: View) -> Clue:
    said = view.wanted.install_error
    known = best(clue for clue in view.catalog.match([("", said)]) if clue.kind == "cause")
    clue = known or view.catalog.clue("stack-install-failed", evidence=telling_lines(said))
    return replace(clue, link=min(clue.link or "resource", "resource", key=position), patience=Patience.NONE)


def missing_gpus(view: View, found: int, evidence: list[str], patience: Patience) -> Clue:
    expected = view.expected
    detail = (
        f"{found} of {expected.gpus} GPUs are registered; {expected.gpus} is from {expected.gpus_source}."
    )
    return view.catalog.clue("gpus-missing", detail, evidence, patience=patience)


def _unhealthy(view: View, pools: list[Pool], patience: Patience) -> Clue:
    sick = [pool for pool in pools if pool.allocatable < pool.capacity]
    texts = [text for pod in view.stack if pod.role == "plugin" for text in pod_texts(view, pod)]
    said = [
        line for clue in view.catalog.match(texts) if clue.cause == "gpu-unhealthy" for line in clue.evidence
    ]
    detail = f"Only {sick[0].allocatable} of {sick[0].capacity} {sick[0].resource} can be allocated."
    return view.catalog.clue("gpu-unhealthy", detail, [*map(str, sick), *said], patience=patience)


def taint_clue(view: View, node: Node) -> Clue | None:
    """A node that only our probe could use is not qualified."""
    for taints, cause in (
        (view.taints("remediation"), "remediation-taint"),
        (view.taints("pressure"), "node-pressure"),
    ):
        if taints:
            return view.catalog.clue(
                cause, f"The node has the taint {taints[0]}.", [f"taint {t}" for t in taints]
            )
    if (node.cordoned and not view.wanted.fenced) or view.taints("cordon"):
        return view.catalog.clue("node-cordoned", evidence=["spec.unschedulable is true"])
    if taints := view.taints("startup"):
        detail = f"The taint {taints[0]} has not been removed."
        return view.catalog.clue("startup-taint-stuck", detail, [f"taint {taint}" for taint in taints])
    if view.wanted.launched and view.claim and view.claim.progress[-1:] != ["Initialized"]:
        return view.catalog.clue("nodeclaim-not-initialized")
    return None


def with_karpenter_s_account(view: View, clue: Clue) -> Clue:
    """Why the NodeClaim is not Initialized: a resource that is not registered, or a taint that stays."""
    waiting = view.claim.conditions.get("Initialized") if view.claim and view.node else None
    if not view.claim or not waiting or waiting.status == "True" or clue.link in ("node", "smi", "compute"):
        return clue
    line = f"NodeClaim {view.claim.name}: {waiting}"
    if clue.cause == UNKNOWN and clue.link == "resource" and waiting.reason == "ResourceNotRegistered":
        return view.catalog.clue("resource-not-registered", evidence=[line, *clue.evidence])
    return replace(clue, evidence=(*clue.evidence, line))
