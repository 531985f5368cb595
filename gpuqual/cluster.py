"""A cell's cluster, as a test sees it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kubernetes.client import ApiClient


@dataclass(frozen=True)
class Cluster:
    kubeconfig: str  # a value for KUBECONFIG; empty inside a pod that uses its service account
    context: str
    namespace: str  # where probes run
    owned: bool  # gpuqual made it. If not, it may be production: change nothing

    def client(self) -> "ApiClient":
        """The official Python client, for this cluster."""
        from kubernetes import client, config

        if self.kubeconfig:
            return config.new_client_from_config(self.kubeconfig, self.context, persist_config=False)
        configuration = client.Configuration()
        config.load_incluster_config(configuration)
        return client.ApiClient(configuration)
