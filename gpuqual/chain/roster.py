"""The machines that one pass of the chain judges."""

from dataclasses import replace

from gpuqual.chain.expect import expect, with_placeholders
from gpuqual.diagnosis.view import Expectation, Wanted
from gpuqual.kube.state import ClusterState


class Roster:
    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._seen: dict[str, Expectation] = {}  # those that have existed, as a node or as a NodeClaim
        self._at_start: set[str] | None = None

    def update(self, state: ClusterState) -> dict[str, Expectation]:
        found = expect(self._wanted, state.nodes, state.claims)
        joined_as = {claim.name: claim.node for claim in state.claims.values() if claim.node}
        if self._at_start is None:
            self._at_start = {*state.nodes, *state.claims}
        self._at_start |= {node for claim, node in joined_as.items() if claim in self._at_start}
        if not self._wanted.owned and not self._wanted.nodes:  # or an autoscaler could keep it going for ever
            found = {name: each for name, each in found.items() if name in self._at_start}

        present = {*state.nodes, *(state.claims.keys() - joined_as.keys())}
        # A node is not let off by losing the label or the resource that marked it.
        earlier = {
            name: each if name in present else replace(each, vanished=True)
            for name, each in self._seen.items()
            if name not in joined_as or joined_as[name] == name
        }
        self._seen = earlier | {name: each for name, each in found.items() if name in present}
        return with_placeholders(self._wanted, dict(sorted((found | self._seen).items())))
