"""What is known of a cluster, indexed by node. A watch fills it, or saved files do."""

from collections import defaultdict
from dataclasses import replace

from gpuqual.kube.objects import DaemonSet, Event, KubeObject, Node, NodeClaim, Pod, RuntimeClass

EVERY_NODE = "*"


class ClusterState:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.claims: dict[str, NodeClaim] = {}
        self.daemonsets: dict[str, DaemonSet] = {}
        self.runtime_classes: dict[str, RuntimeClass] = {}
        self.operators: dict[str, Pod] = {}
        self.probe_pods: dict[str, Pod] = {}  # by Job. They stay, as `deleting`, once they are gone
        self._pods: defaultdict[str, dict[str, Pod]] = defaultdict(dict)
        self._events: defaultdict[str, dict[str, Event]] = defaultdict(dict)
        self._node_of: dict[str, str] = {}  # by what events are about

    def pods_on(self, node: str) -> tuple[Pod, ...]:
        return tuple(self._pods.get(node, {}).values())

    def pods(self) -> list[Pod]:
        return [pod for pods in self._pods.values() for pod in pods.values()]

    def events_about(self, about: str) -> list[Event]:
        return sorted(self._events.get(about, {}).values(), key=lambda event: event.at)

    def change(self, old: KubeObject | None, new: KubeObject | None) -> set[str]:
        """Returns the names of the nodes that the change bears on."""
        return {*(self._drop(old) if old else ()), *(self._add(new) if new else ())}

    def _add(self, it: KubeObject) -> list[str]:
        match it:
            case Node():
                self.nodes[it.name] = it
            case NodeClaim():
                self.claims[it.name] = it
            case DaemonSet():
                self.daemonsets[it.key] = it
            case RuntimeClass():
                self.runtime_classes[it.name] = it
            case Event():
                self._events[it.about][it.key] = it
            case Pod():
                self._pods[it.node][it.key] = it
                self._node_of[f"Pod/{it.key}"] = it.node
                if it.probe:
                    self.probe_pods[it.probe] = it
                if it.role == "operator":
                    self.operators[it.key] = it
        return self._bears_on(it)

    def _drop(self, it: KubeObject) -> list[str]:
        match it:
            case Node():
                self.nodes.pop(it.name, None)
            case NodeClaim():
                self.claims.pop(it.name, None)
            case DaemonSet():
                self.daemonsets.pop(it.key, None)
            case RuntimeClass():
                self.runtime_classes.pop(it.name, None)
            case Event():
                self._events[it.about].pop(it.key, None)
            case Pod():
                self._pods[it.node].pop(it.key, None)
                self._node_of.pop(f"Pod/{it.key}", None)
                self.operators.pop(it.key, None)
                if it.probe:
                    self.probe_pods[it.probe] = replace(it, deleting=True)
        return self._bears_on(it)

    def _bears_on(self, it: KubeObject) -> list[str]:
        match it:
            case Node():
                return [it.name]
            case NodeClaim():
                return [it.name, it.node]
            case Pod():
                return [it.node]
            case Event() if it.about in self._node_of:
                return [self._node_of[it.about]]
            case Event() if it.about.startswith("Node"):
                return [it.about.partition("/")[2]]
        return [EVERY_NODE]
