"""A cell: one combination from the matrix. Its fields are the keys of the matrix file."""

import hashlib
import re
import shlex
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from gpuqual.errors import suggest
from gpuqual.redact import redact_data

Vendor = Literal["nvidia", "amd"]
Stack = Literal[
    "nvidia-device-plugin",
    "nvidia-operator",
    "nvidia-dra",
    "amd-device-plugin",
    "amd-operator",
    "amd-dra",
    "preinstalled",
]
Sharing = Literal["time-slicing", "mps", "mig", "partitions"]
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"


def _matching(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"'{text}' is not {what}.")
        return text

    return AfterValidator(check)


def _one_of(choices: Any) -> BeforeValidator:
    def choose(value: Any) -> Any:
        word = str(value).strip().lower()
        if word not in get_args(choices):
            raise ValueError(f"'{value}' is not valid. {suggest(word, get_args(choices))}")
        return word

    return BeforeValidator(choose)


def _if_text(convert: Callable[[str], Any]) -> BeforeValidator:
    return BeforeValidator(lambda value: convert(value) if isinstance(value, str) else value)


def _taint(text: str) -> str:
    pair, _, effect = text.rpartition(":")
    if not re.fullmatch(rf"([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?{_NAME}(=({_NAME})?)?", pair):
        raise ValueError(f"'{text}' is not a taint. Write key=value:Effect, as in team=ml:NoSchedule.")
    if effect not in _EFFECTS:
        raise ValueError(f"'{effect}' is not a taint effect. {suggest(effect, _EFFECTS)}")
    return text


def _seconds(text: str) -> float | str:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smh])", text.strip())
    return float(match[1]) * {"s": 1, "m": 60, "h": 3600}[match[2]] if match else text


def _share(text: str) -> float:
    """'75%', '75' and '0.75' are the same share. A bare '1' is everything, the safe reading."""
    try:
        number = float(text.strip().removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number <= 100:
        raise ValueError(f"'{text}' is not a share. Write it as 75% or 0.75.")
    return number / 100 if "%" in text or number > 1 else number


def _schema(*types: str) -> WithJsonSchema:
    schema: dict[str, Any] = {"type": list(types)}
    return WithJsonSchema(schema | {"items": {"type": "string"}} if "array" in types else schema)


Text = Annotated[str, _if_text(str.strip), Field(min_length=1)]
Version = Annotated[
    str,
    _if_text(lambda text: text.strip().lstrip("vV")),
    _matching(r"1\.[0-9]{1,3}(\.[0-9]{1,3})?", "a Kubernetes version such as 1.34 or 1.34.3"),
    _schema("string", "number"),
]
ObjectName = Annotated[Text, _matching(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?", "a Kubernetes name")]
Namespace = Annotated[Text, _matching(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", "a namespace's name")]
ImageName = Annotated[Text, _matching(r"[A-Za-z0-9][-\w.:/@]*", "an image or registry name, with no scheme")]
Taint = Annotated[Text, AfterValidator(_taint)]
_OneOrMore = _if_text(lambda text: [text])


class Workload(BaseModel):
    """The user's own container, run on each GPU node after the probe."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    image: ImageName
    """The container image."""
    command: Annotated[tuple[str, ...], _if_text(shlex.split), _schema("array", "string")] = ()
    """Its command: a list, or a line that is split as a shell would. By default the image's own."""


class Cell(BaseModel):
    """One cluster to qualify. A key that is None was left to the provisioner, or doesn't apply."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    id: str = ""

    provisioner: Annotated[Text, _if_text(str.lower)] = "local"
    """What makes the cluster."""
    kubernetes: Version | None = None
    """The Kubernetes version: 1.34, or 1.34.3 for one patch release."""
    stack: Annotated[Stack, _one_of(Stack)] = "nvidia-device-plugin"
    """The GPU software to install."""
    vendor: Annotated[Vendor, _one_of(Vendor)] | None = None
    """The GPUs' vendor, where neither the stack nor a label says."""
    nodes: Annotated[int, Field(ge=1, le=5000)] | None = None
    """How many GPU nodes are expected."""
    gpus: Annotated[int, Field(ge=0, le=128)] | None = None
    """How many physical GPUs each node is expected to have."""
    timeout: (
        Annotated[float, Field(gt=0, le=86400), _if_text(_seconds), _schema("number", "string")] | None
    ) = None
    """Seconds for the chain. 90s, 10m and 1h work too."""
    taints: Annotated[tuple[Taint, ...], _OneOrMore, _schema("array", "string")] = ()
    """Taints for the GPU nodes, each as key=value:Effect."""
    runtime_class: ObjectName | None = None
    """The RuntimeClass that GPU pods use."""
    workload: Workload | None = None
    """Your own container, run on each GPU node after the probe."""
    sharing: Annotated[Sharing, _one_of(Sharing)] | None = None
    """How fake GPUs are divided."""
    fault: Text | None = None
    """A fault to set on fake hardware."""
    fault_nodes: Annotated[int, Field(ge=1)] | None = None
    """How many nodes the fault hits. All of them by default."""

    image: Text | None = None
    """The node image: an alias, or an AMI id."""
    image_family: Text | None = None
    """The family of an image that is given by id."""
    instance_type: Text | None = None
    """The cloud instance type."""
    region: Text | None = None
    """The cloud region."""
    cluster: Text | None = None
    """An existing cloud cluster to add canary nodes to."""
    user_data: str | None = None
    """User data for the nodes. Results hold only its digest."""
    upgrade: dict[str, Any] | None = None
    """The keys that an upgrade changes."""

    kubeconfig: Text | None = None
    """The kubeconfig of an existing cluster. By default, as kubectl finds it."""
    context: Text | None = None
    """The kubeconfig context. By default, the current one."""
    selector: Text | None = None
    """A label selector. Every node that it matches is expected to have GPUs."""
    min_coverage: (
        Annotated[float, Field(ge=0, le=1), _if_text(_share), _schema("number", "string")] | None
    ) = None
    """The share of GPUs that must be probed when some are busy, cordoned or booting. All by default."""
    parallel_probes: Annotated[int, Field(ge=1, le=5000)] | None = None
    """How many nodes are probed at once. 100 by default."""
    namespace: Namespace | None = None
    """Where probes run. By default, the context's namespace."""
    probe_image: ImageName | None = None
    """An image to run the probe on, in place of the pinned one."""
    registry_mirror: ImageName | None = None
    """A registry, with any path, that replaces docker.io in the probe's image."""
    pull_secrets: Annotated[tuple[ObjectName, ...], _OneOrMore, _schema("array", "string")] = ()
    """Image pull secrets for probe pods."""
    pod_overlay: Text | None = None
    """A YAML file that is merged into every probe pod."""

    def spec(self) -> dict[str, Any]:
        """The keys that have a value, as results show them: with no secret."""
        values = self.model_dump(mode="json", exclude={"id"})
        spec = {key: value for key, value in values.items() if value not in (None, [])}
        for keys in (spec, spec.get("upgrade", {})):
            if "user_data" in keys:
                keys["user_data"] = "sha256:" + hashlib.sha256(keys["user_data"].encode()).hexdigest()
        return dict(redact_data(spec))


KEYS = tuple(key for key in Cell.model_fields if key != "id")
PATH_KEYS = ("kubeconfig", "pod_overlay")
