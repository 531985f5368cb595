"""Which machines should have GPUs, and how many. Never from `allocatable` alone: a broken node has none."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpuqual import knowledge
from gpuqual.chain.pools import pools_of, registered_gpus
from gpuqual.diagnosis.view import Expectation, Wanted
from gpuqual.kube.objects import Node, NodeClaim

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


def expect(
    wanted: Wanted, nodes: Mapping[str, Node], claims: Mapping[str, NodeClaim]
) -> dict[str, Expectation]:
    if wanted.names:
        found = {name: _expectation(wanted, name, nodes.get(name), None, "the cell") for name in wanted.names}
        return _compared_with_peers(found, nodes)

    # A selector can match a NodeClaim and leave out its node, which has more labels.
    in_view = [
        claim for claim in claims.values() if not (wanted.selected and claim.node and claim.node not in nodes)
    ]
    claim_of = {claim.node or claim.name: claim for claim in in_view}
    machines = [
        (name, nodes.get(name), claim_of.get(name)) for name in sorted(nodes.keys() | claim_of.keys())
    ]
    reason = "the cell" if wanted.launched else "the selector" if wanted.selected else ""
    everyone = [_expectation(wanted, *machine, reason) for machine in machines]
    found = {each.name: each for each in everyone if each.source}
    if not found and (wanted.gpus or wanted.vendor) and not wanted.owned:
        workers = [name for name, node in nodes.items() if not node.labels.keys() & _CONTROL_PLANE] or list(
            nodes
        )
        reason = "the stated GPUs or vendor, since no node shows any"
        found = {name: _expectation(wanted, name, nodes[name], None, reason) for name in sorted(workers)}
    return _compared_with_peers(found, nodes)


def with_placeholders(
    wanted: Wanted, found: dict[str, Expectation], unjoined: Sequence[str]
) -> dict[str, Expectation]:
    """Stands in for the machines that were expected and never seen: by their instances' ids, if known."""
    missing = 0 if wanted.gpus == 0 else (wanted.nodes or 0) - len(found)
    source = f"the count of nodes: {len(found)} of {wanted.nodes} were found"
    names = [*unjoined, *(f"missing-node-{number}" for number in range(1, missing + 1))][: max(missing, 0)]
    return found | {
        name: replace(_expectation(wanted, name, None, None, source), instance=name) for name in names
    }


def _expectation(
    wanted: Wanted, name: str, node: Node | None, claim: NodeClaim | None, reason: str
) -> Expectation:
    labels = {**(claim.labels if claim else {}), **(node.labels if node else {})}
    vendor, sign = _sign_of_gpus(labels, node, claim)
    if wanted.vendor and vendor not in (None, wanted.vendor) and not reason:
        return Expectation(name, "")  # the other vendor's node, in a mixed cluster
    count, source = _firm_count(wanted, labels)
    expectation = Expectation(name, reason or sign, wanted.vendor or vendor, count, source, firm=bool(count))
    if node and not count and (count := registered_gpus(pools_of(node))):
        return replace(expectation, gpus=count, gpus_source="its own capacity")
    return expectation


def _sign_of_gpus(
    labels: Mapping[str, str], node: Node | None, claim: NodeClaim | None
) -> tuple[str | None, str]:
    instance_type = labels.get(knowledge.INSTANCE_TYPE_LABEL, "")
    if labelled := knowledge.vendor_label(labels):
        return labelled[0], f"the label {labelled[1]}"
    if known := knowledge.instance_gpus(instance_type):
        return known[0], f"the instance type {instance_type}"
    for resource in claim.gpus if claim else ():
        return knowledge.vendor_of_resource(resource), f"its NodeClaim, which has {resource}"
    # A resource that was once registered stays, at zero.
    for resource in [*node.capacity, *(device.device_class for device in node.devices)] if node else ():
        return knowledge.vendor_of_resource(resource), f"the resource {resource}"
    for taint in node.taints if node else ():
        if vendor := knowledge.vendor_of_resource(taint.key):
            return vendor, f"the taint {taint}"
    counted = knowledge.count_label(labels)
    return None, f"the label {counted[1]}" if counted else ""


def _firm_count(wanted: Wanted, labels: Mapping[str, str]) -> tuple[int | None, str]:
    instance_type = labels.get(knowledge.INSTANCE_TYPE_LABEL, "")
    if wanted.gpus:
        return wanted.gpus, "the cell" if wanted.owned else "the stated number"
    if counted := knowledge.count_label(labels):
        return counted[0], f"the label {counted[1]}"
    if known := knowledge.instance_gpus(instance_type):
        return known[1], f"the instance type {instance_type}"
    return None, ""


def _compared_with_peers(found: dict[str, Expectation], nodes: Mapping[str, Node]) -> dict[str, Expectation]:
    """With no firm count, a node should have as many GPUs as the best of its like."""
    groups: defaultdict[object, list[Expectation]] = defaultdict(list)
    for each in found.values():
        if node := nodes.get(each.name):
            groups[each.vendor, node.processors, knowledge.likeness(node.labels)].append(each)
    for group in groups.values():
        most = max(group, key=lambda each: each.gpus or 0)
        for each in group:
            if not each.firm and (each.gpus or 0) < (most.gpus or 0):
                found[each.name] = replace(
                    each, gpus=most.gpus, gpus_source=f"its like, {most.name}", firm=True
                )
        found |= _compared_in_slices([found[each.name] for each in group], nodes)
    return found


def _compared_in_slices(group: list[Expectation], nodes: Mapping[str, Node]) -> dict[str, Expectation]:
    """Slices don't tell how many GPUs there are, but nodes that offer the same kinds should offer as many."""
    offers = {
        each.name: {p.resource: p.capacity for p in pools_of(nodes[each.name]) if p.slicing} for each in group
    }
    most: defaultdict[frozenset[str], Counter[str]] = defaultdict(Counter)
    for offer in offers.values():
        most[frozenset(offer)] |= Counter(offer)
    return {
        each.name: replace(each, units=dict(most[frozenset(offers[each.name])]))
        for each in group
        if offers[each.name] and not each.firm
    }
