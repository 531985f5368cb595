"""The way into an EKS cluster's API."""

import sys
from pathlib import Path

import yaml

from gpuqual.files import write_atomically
from gpuqual.kube.api import Api
from gpuqual.kube.config import Target
from gpuqual.kube.objects import Json

from . import login
from .aws import Aws


def briefly(aws: Aws, cluster: Json) -> Api:
    """With one token, which is not renewed."""
    return Api(
        Target(
            (), cluster["name"], "default", _endpoint(cluster), {"token": login.token(aws, cluster["name"])}
        )
    )


def write_kubeconfig(aws: Aws, cluster: Json, path: Path) -> Path:
    """It holds no secret."""
    name = cluster["name"]
    arguments = ["-P", "-m", login.__name__, name, aws.region, *filter(None, [aws.profile])]
    plugin = {"apiVersion": login.EXEC_API, "command": sys.executable, "args": arguments}
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": _endpoint(cluster)}],
        "users": [{"name": name, "user": {"exec": plugin}}],
    }
    write_atomically(path, yaml.safe_dump(document), mode=0o600)
    return path


def _endpoint(cluster: Json) -> Json:
    return {
        "server": cluster["endpoint"],
        "certificate-authority-data": cluster["certificateAuthority"]["data"],
    }
