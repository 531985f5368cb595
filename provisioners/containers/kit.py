"""The kit: the fake GPUs as one tar file, for a node of any Linux system to unpack."""

import platform
import tarfile
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from gpuqual.files import manifest
from gpuqual.probe.images import probe_image
from gpuqual.provisioning import Progress

from ..local import images
from ..programs.cache import cached
from ..programs.recipe import architecture
from .engine import Engine


def kit(processor: str, engine: Callable[[], Engine], progress: Progress) -> Path:
    """For nodes with this processor. If this machine's Python can't run there, a container's serves."""
    if platform.system() == "Linux" and architecture() == architecture(processor):
        return images.own_kit(progress)
    return kit_from_container(architecture(processor), engine, progress)


def kit_from_container(processor: str, engine: Callable[[], Engine], progress: Progress) -> Path:
    name = f"kit-{processor}-grpcio-{version('grpcio')}-{images.fingerprint()}"
    return cached(name, lambda entry: _build(engine(), entry / "kit.tar", progress), progress) / "kit.tar"


def _build(engine: Engine, target: Path, progress: Progress) -> None:
    python = probe_image("nvidia")
    engine.ensure_image(python, progress)
    progress("making the fake GPUs, in a container")
    # The container removes itself, even if gpuqual is killed. It borrows any package mirror of the user's.
    container = ["run", "--rm", "--interactive", "--env", "PIP_INDEX_URL", python]
    script = ["sh", "-c", manifest("containers/build-kit.sh").read_text(), "build-kit"]
    with tempfile.TemporaryFile() as sources, target.open("wb") as output:
        with tarfile.open(fileobj=sources, mode="w") as tar:
            for path in images.sources():
                tar.add(path, path.relative_to(Path(images.__file__).parents[1]))
        sources.flush()
        sources.seek(0)
        arguments = [*container, *script, version("grpcio"), *images.probe_images()]
        engine.run(*arguments, failure="Cannot make the fake GPUs", stdin=sources, stdout=output)
