"""Follows a cell's machines from launch on: what the cloud says of them and, for a canary, the cordon."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from gpuqual.diagnosis.catalog import load_catalog
from gpuqual.diagnosis.clue import Clue, best
from gpuqual.errors import GpuqualError
from gpuqual.kube.api import Api, ApiError
from gpuqual.kube.objects import Fleet, Instance, Json, KubeObject, Node
from gpuqual.kube.parse import dig, parse_node
from gpuqual.kube.watch import Watch

from . import images, inventory
from .aws import Aws, pause_after
from .choices import FENCE

_BLIND_SECONDS = 300
_NO_TRAFFIC = {"node.kubernetes.io/exclude-from-external-load-balancers": "true"}
_NO_SCALING = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}


@dataclass(frozen=True)
class Account:
    """What a node group or NodePool says of itself."""

    texts: Mapping[str, str] = field(default_factory=dict)
    given_up: bool = False


class Keeper:
    def __init__(
        self, aws: Aws, api: Api, name: str, account: Callable[[int], Account], fenced: bool
    ) -> None:
        """`account` is told how many of the instances are alive."""
        self._aws, self._api, self._name, self._account, self._fenced = aws, api, name, account, fenced
        self.user_data = ""  # its telltales
        self.retired: set[str] = set()
        self.alive: set[str] = set()
        self.fleet = Fleet()
        self._nodes: dict[str, Node] = {}
        self._consoles: dict[str, str] = {}
        self._ours: set[str] = set()
        self._watch = Watch(api, "/api/v1/nodes", parse_node, self._on_change)
        self._ended, self._polling = threading.Event(), threading.Lock()
        self._last_seen = time.monotonic()
        self._trouble: Exception | None = None
        self._refusal: ApiError | None = None

    def __enter__(self) -> Self:
        self._watch.start()
        threading.Thread(target=self._follow, name=f"keeper {self._name}", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self._watch.stop()

    def look(self) -> Fleet:
        """Raises what would pass for the node's fault: our taint staying, or a replacement unseen."""
        if self._refusal:
            raise self._refusal
        if self._trouble and time.monotonic() - self._last_seen > _BLIND_SECONDS and self._any_unjoined():
            raise self._trouble
        return self.fleet

    def refresh(self) -> Fleet:
        with self._polling:
            found = inventory.instances(self._aws, self._name, living=False)
            self._ours |= {each["InstanceId"] for each in found}
            found = [each for each in found if each["InstanceId"] not in self.retired]
            self.alive = {
                each["InstanceId"] for each in found if each["State"]["Name"] in ("pending", "running")
            }
            found.sort(key=lambda each: (each["InstanceId"] in self.alive, each["LaunchTime"]), reverse=True)
            account = self._account(len(self.alive))
            self.fleet = Fleet(tuple(map(self._instance, found)), account.texts, account.given_up)
            self._last_seen, self._trouble = time.monotonic(), None
        for node in list(self._nodes.values()):
            self._fence(node)
        return self.fleet

    def explanation(self) -> Clue | None:
        """Why a machine has not launched or joined, if a known cause shows."""
        texts = [
            *self.fleet.texts.items(),
            *(text for each in self.fleet.instances for text in each.texts.items()),
        ]
        return best(clue for clue in load_catalog().match(texts) if clue.kind == "cause")

    def _follow(self) -> None:
        began = time.monotonic()
        while not self._ended.wait(
            max(pause_after(time.monotonic() - began), 1 if self._any_unjoined() else 5)
        ):
            try:
                self.refresh()
            except Exception as error:  # `look` raises it, in the thread that can end the cell
                self._trouble = error

    def _any_unjoined(self) -> bool:
        return not self.alive or not self.alive <= self._ready()

    def _ready(self) -> set[str]:
        return {node.instance for node in list(self._nodes.values()) if node.ready}

    def _instance(self, raw: Json) -> Instance:
        id_, image = raw["InstanceId"], images.by_id(self._aws, raw["ImageId"])
        facts = {"instance_id": id_, "image": raw["ImageId"], "instance_type": raw["InstanceType"]}
        facts |= {"zone": raw["Placement"]["AvailabilityZone"]} | (
            {"image_name": image.name} if image else {}
        )
        facts["capacity"] = raw.get("CapacityReservationId") or raw.get("InstanceLifecycle", "on-demand")
        if id_ in self._ready():
            return Instance(id_, facts)
        texts = {
            "user-data.txt": self.user_data,
            "state.txt": dig(raw, "StateReason.Message"),
            "console.txt": self._console(id_),
        }
        return Instance(id_, facts, {name: text for name, text in texts.items() if text})

    def _console(self, instance: str) -> str:
        """Only Nitro instances give the latest, and one that has gone may give none."""
        for latest in (True, False):
            with suppress(GpuqualError):
                if output := self._aws.call("ec2:GetConsoleOutput", InstanceId=instance, Latest=latest).get(
                    "Output"
                ):
                    self._consoles[instance] = output
                break
        return self._consoles.get(instance, "")

    def _on_change(self, old: KubeObject | None, new: KubeObject | None) -> None:
        if isinstance(new, Node):
            self._nodes[new.name] = new
            self._fence(new)
        elif isinstance(old, Node):
            self._nodes.pop(old.name, None)

    def _fence(self, node: Node) -> None:
        """One write trades the private taint for a cordon, which keeps out the same pods but for DaemonSets'.

        NVIDIA's driver manager may lift the cordon, and it is then set again.
        """
        tainted = any((taint.key, taint.value) == (FENCE, self._name) for taint in node.taints)
        if not self._fenced or not (tainted or (node.instance in self._ours and not node.cordoned)):
            return
        try:
            self._cordon(f"/api/v1/nodes/{node.name}")
        except GpuqualError as error:  # the next change, or the next refresh, tries again
            if isinstance(error, ApiError) and error.status in (400, 403, 422):
                self._refusal = error

    def _cordon(self, path: str) -> None:
        raw = self._api.get(path)
        taints = [each for each in dig(raw, "spec.taints", []) if each["key"] != FENCE]
        metadata = {
            "resourceVersion": raw["metadata"]["resourceVersion"],
            "labels": _NO_TRAFFIC,
            "annotations": _NO_SCALING,
        }
        self._api.patch(
            path,
            {"metadata": metadata, "spec": {"unschedulable": True, "taints": taints}},
            "merge-patch+json",
        )
