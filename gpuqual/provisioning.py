"""What a provisioner must do. Provisioners register under the entry point group `gpuqual.provisioners`."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from gpuqual.errors import InputError, suggest

if TYPE_CHECKING:
    from gpuqual.journal import Journal
    from gpuqual.matrix.cell import Cell
    from gpuqual.stacks.releases import Release

_GROUP = "gpuqual.provisioners"
# The keys of a provisioner whose clusters gpuqual may install on.
INSTALL_KEYS = frozenset(
    {"chart", "chart_repository", "chart_version", "values", "values_files", "helm", "setup", "image_has"}
)


class Progress(Protocol):
    def __call__(self, doing: str, done: float | None = None) -> None:
        """Tell the user what is happening and, where it is known, what share of it is done."""


@dataclass(frozen=True)
class Finding:
    """Something known to be wrong with a cell before it runs."""

    key: str
    cause: str
    summary: str
    fix: str
    severity: Literal["error", "warning"] = "error"


@dataclass(frozen=True)
class Workspace:
    """What a run lends to one cell."""

    run_id: str
    directory: Path  # private, and removed with the run
    journal: "Journal"
    progress: Progress


@dataclass(frozen=True)
class Provisioned:
    """A cluster whose API answers. Its nodes may still be joining: the chain judges that."""

    kubeconfig: Path | None  # None: as kubectl finds it
    context: str | None = None
    owned: bool = False  # made for this cell, so gpuqual may change it
    node_names: tuple[str, ...] = ()  # the GPU machines launched, where their names are known
    helm: Path | None = None
    distribution: str = ""  # where it bears on the stack's values, as k3s does
    stand_in: "Callable[[Release], Release]" = lambda release: (
        release
    )  # where vendors' images can't be pulled
    notes: tuple[str, ...] = ()


class Provisioner(Protocol):
    keys: frozenset[str]  # the cell keys that it honours, beyond those that every cell has
    defaults: Mapping[str, Any]
    fake_hardware: bool

    def review(self, cell: "Cell") -> list[Finding]:
        """What is wrong with the cell. Creates nothing."""

    def prepare(self, cell: "Cell", progress: Progress) -> None:
        """Fetch what `provision` will need."""

    def provision(self, cell: "Cell", workspace: Workspace) -> AbstractContextManager[Provisioned]:
        """Make the cluster, journalling each thing before it is made, and remove it on exit."""

    def remove(self, leftover: Mapping[str, Any]) -> None:
        """Remove a thing that `provision` journalled. It may be gone already, or never have been made."""


@cache
def provisioner_names() -> frozenset[str]:
    return frozenset(entry_points(group=_GROUP).names)


@cache
def load_provisioner(name: str) -> Provisioner:
    if name not in provisioner_names():
        raise InputError(f"unknown provisioner '{name}'. {suggest(name, provisioner_names())}")
    provisioner: Provisioner = entry_points(group=_GROUP)[name].load()()
    return provisioner
