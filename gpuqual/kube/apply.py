"""Applies a user's manifests, as `kubectl apply --server-side` does."""

from pathlib import Path
from urllib.parse import quote

import tenacity
import yaml

from gpuqual.errors import InputError
from gpuqual.files import read_text
from gpuqual.kube.api import Api, ApiError
from gpuqual.kube.objects import Json
from gpuqual.kube.parse import dig
from gpuqual.kube.plain import LOADER, is_tame

MAX_BYTES = 16 << 20
_DEFINITION_SECONDS = 15  # for a kind whose CustomResourceDefinition has only just been applied


def read_manifest(path: Path) -> list[Json]:
    text = read_text(path, MAX_BYTES)
    try:
        if not is_tame(text):
            raise InputError(f"{path}: nested too deeply, or too large with its aliases expanded.")
        documents = [each for each in yaml.load_all(text, LOADER) if each]
    except (yaml.YAMLError, ValueError) as error:  # its message may quote a secret
        mark = getattr(error, "problem_mark", None)
        raise InputError(f"{path}{f':{mark.line + 1}' if mark else ''}: not valid YAML.") from None
    objects = [
        item
        for each in documents
        for item in (dig(each, "items", []) if dig(each, "kind") == "List" else [each])
    ]
    for number, raw in enumerate(objects or [{}], 1):
        if not all(isinstance(dig(raw, key, None), str) for key in ("apiVersion", "kind", "metadata.name")):
            raise InputError(f"{path}: object {number} needs an apiVersion, a kind and a metadata.name.")
    return objects


def apply(api: Api, objects: list[Json], namespace: str) -> None:
    for raw in objects:
        group = f"/apis/{raw['apiVersion']}" if "/" in raw["apiVersion"] else f"/api/{raw['apiVersion']}"
        resource = _resource(api, group, raw["kind"])
        scope = (
            f"/namespaces/{quote(str(dig(raw, 'metadata.namespace', namespace)), '')}"
            * resource["namespaced"]
        )
        path = f"{group}{scope}/{resource['name']}/{quote(raw['metadata']['name'], '')}"
        api.patch(
            path, raw, "apply-patch+yaml", fieldManager="gpuqual", fieldValidation="Strict", force="true"
        )


@tenacity.retry(
    retry=tenacity.retry_if_exception(lambda error: isinstance(error, ApiError) and error.status == 404),
    stop=tenacity.stop_after_delay(_DEFINITION_SECONDS),
    wait=tenacity.wait_exponential(0.1, 1),
    reraise=True,
)
def _resource(api: Api, group: str, kind: str) -> Json:
    for resource in dig(api.find(group), "resources", []):
        if resource["kind"] == kind and "/" not in resource["name"]:
            return dict(resource)
    raise ApiError(404, f"The cluster does not serve {kind} in {group}")
