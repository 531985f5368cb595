"""Keeps the nodes' operating system and the container images, which are made on the spot, in the cache."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gpuqual.errors import Inconclusive
from gpuqual.probe.images import probe_image
from gpuqual.provisioning import Progress

from ..programs.cache import cached
from .system import PAUSE_IMAGE as PAUSE_IMAGE
from .system import build, build_kit, grpc_files
from .userland import MissingTool, interpreter, shared_libraries

_HERE = Path(__file__).parent


def node_system(folders: Sequence[Path], progress: Progress) -> Path:
    """A folder with root/, the files of a node, and images.tar, which every node imports."""

    def make(entry: Path) -> None:
        progress("making the node and container images")
        build(entry, libraries, *probe_images())

    with _needing_tools():
        programs = [file for folder in folders for file in folder.glob("bin/*")]
        libraries = shared_libraries(programs, preferred=[folder / "lib" for folder in folders])
        borrowed = [interpreter(), *sorted(libraries.values()), *grpc_files()]
        return cached(f"system-{fingerprint(borrowed)}", make, progress)


def own_kit(progress: Progress) -> Path:
    """The kit of fake GPUs, made from this machine's Python."""

    def make(entry: Path) -> None:
        progress("making the fake GPUs")
        with (entry / "kit.tar").open("wb") as output:
            build_kit(*probe_images(), output)

    with _needing_tools():
        return cached(f"kit-{fingerprint([interpreter(), *grpc_files()])}", make, progress) / "kit.tar"


def probe_images() -> tuple[str, str]:
    return probe_image("nvidia"), probe_image("amd")


def sources() -> list[Path]:
    return sorted(path for path in _HERE.rglob("*") if path.suffix in (".py", ".sh"))


def fingerprint(borrowed: Iterable[Path] = ()) -> str:
    digest = hashlib.sha256(repr(probe_images()).encode())
    for path in borrowed:
        digest.update(f"{path.name} {path.stat().st_size}".encode())
    for path in sources():
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


@contextmanager
def _needing_tools() -> Iterator[None]:
    try:
        yield
    except MissingTool as tool:
        raise Inconclusive(
            "local-unsupported", f"The fake GPUs need `{tool}`, which is not on PATH."
        ) from None
