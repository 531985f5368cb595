"""Installs a release with the real Helm, leaving the user's own Helm settings alone."""

import json
import os
import subprocess
from pathlib import Path

from gpuqual.errors import Inconclusive
from gpuqual.provisioning import Provisioned, Release

_SECONDS = 300


def install(release: Release, cluster: Provisioned, scratch: Path) -> None:
    """Returns without waiting for the pods: the chain judges them, and never takes Helm's word."""
    assert cluster.owned, "gpuqual installs nothing on a cluster that it didn't make"
    argv = [str(release.helm), "install", release.name, release.chart, "--values=-", "--create-namespace"]
    argv += [f"--namespace={release.namespace}", f"--kubeconfig={cluster.kubeconfig}"]
    # The chart's objects are checked by the server; fetching its OpenAPI document takes a second.
    argv += ["--disable-openapi-validation"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HELM_")}
    environment |= {f"HELM_{kind}_HOME": str(scratch / "helm") for kind in ("CACHE", "CONFIG", "DATA")}
    environment |= {"KUBECACHEDIR": str(scratch / "helm")}
    try:
        subprocess.run(
            argv,
            input=json.dumps(release.values),
            env=environment,
            capture_output=True,
            text=True,
            timeout=_SECONDS,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        raise Inconclusive(
            "helm-failed", f"Helm could not install {release.name}.", evidence=error.stderr.splitlines()[-8:]
        ) from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Inconclusive("helm-failed", f"Helm could not install {release.name}: {error}.") from None
