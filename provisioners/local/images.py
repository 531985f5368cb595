"""Makes the nodes' operating system and the container images on the spot, since nothing can be pulled."""

import hashlib
import importlib.util
import io
import json
import platform
import shutil
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gpuqual.probe.images import probe_image
from gpuqual.provisioning import Progress

from ..programs.cache import cached, open_to_all
from ..programs.recipe import architecture
from .elf import python_backed_library
from .fakegpu.cuda import Cuda, Nvml
from .fakegpu.hip import Hip, Hiprtc
from .fakegpu.library import exported
from .userland import ENVIRONMENT, Tree, interpreter, shared_libraries

PAUSE_IMAGE = "localhost/gpuqual/pause:stand-in"
OPERANDS_IMAGE = "localhost/gpuqual/operands:stand-in"
_HERE = Path(__file__).parent


def node_system(folders: Sequence[Path], progress: Progress) -> Path:
    """A folder with root/, the files of a node, and images.tar, which every node imports."""
    programs = [file for folder in folders for file in folder.glob("bin/*")]
    libraries = shared_libraries(programs, preferred=[folder / "lib" for folder in folders])
    grpc = [_installed("grpc"), _installed("typing_extensions")]

    fingerprint = hashlib.sha256(repr([probe_image("nvidia"), probe_image("amd")]).encode())
    for path in [interpreter(), *sorted(libraries.values()), *grpc]:
        fingerprint.update(f"{path.name} {path.stat().st_size}".encode())
    for path in sorted(_HERE.rglob("*")):
        if path.suffix in (".py", ".sh"):
            fingerprint.update(path.read_bytes())

    def build(entry: Path) -> None:
        progress("making the node and container images")
        _build(entry, libraries, grpc)

    return cached(f"system-{fingerprint.hexdigest()[:12]}", build, progress)


def _installed(module: str) -> Path:
    spec = importlib.util.find_spec(module)
    assert spec, f"{module} is a dependency"
    origin = Path(str(spec.origin))
    return origin.parent if spec.submodule_search_locations else origin


def _build(entry: Path, libraries: dict[str, Path], grpc: list[Path]) -> None:
    base = Tree(entry / "root")
    for name, target in {"bin": "usr/bin", "sbin": "usr/bin", "lib": "usr/lib", "lib64": "usr/lib"}.items():
        base.link(name, target)
    base.link("usr/lib64", "lib")
    base.add_python()
    base.add_tools("sh", "cat", "echo", "env", "false", "id", "ls", "sleep", "true")
    base.add_package(_HERE / "fakegpu", within="local")

    operands = Tree(entry / "layers/operands", base)
    operands.add_extensions(lambda name: name.startswith("_ssl"))
    for package in grpc:
        operands.add_package(package)
    operands.add_package(_HERE / "operands", within="local")

    rocm = Tree(entry / "layers/rocm", base)
    rocm.write("opt/rocm/bin/amd-smi", _launcher("fakegpu.amd_smi", "amd_smi"))
    rocm.write("opt/rocm/bin/rocm-smi", _launcher("fakegpu.amd_smi", "rocm_smi"))
    _add_library(rocm, "opt/rocm/lib/libamdhip64.so", Hip)
    _add_library(rocm, "opt/rocm/lib/libhiprtc.so", Hiprtc)

    archive = _ImageArchive(entry / "images.tar")
    bottom = archive.add_layer(base.root)
    archive.add_image(PAUSE_IMAGE, [bottom], ["sleep", "2147483647"])
    archive.add_image(probe_image("nvidia"), [bottom], ["python3"])
    archive.add_image(probe_image("amd"), [bottom, archive.add_layer(rocm.root)], ["sh"])
    archive.add_image(OPERANDS_IMAGE, [bottom, archive.add_layer(operands.root)], ["sh"])
    archive.close()
    shutil.rmtree(entry / "layers")

    # A node is the base layer, and then what no container has.
    base.add_files(libraries)
    base.add_tools("mount", "umount")
    for name in ("sandbox", "operands"):
        base.add_package(_HERE / name, within="local")
    for installed in grpc:
        base.add_package(installed)
    for name in ("runc", "nvidia-container-runtime"):
        base.write(f"usr/bin/{name}", (_HERE / "sandbox/runtime.sh").read_bytes())
    base.write("usr/bin/nvidia-ctk", "#!/bin/sh\necho NVIDIA Container Toolkit CLI version 0.0.0-stand-in\n")
    base.write("usr/bin/systemctl", _launcher("sandbox.systemctl", "systemctl"))
    base.write("usr/bin/modprobe", _launcher("sandbox.gpu", "modprobe"))
    base.write("usr/lib/nvidia/nvidia-smi", _launcher("fakegpu.nvidia_smi", "nvidia_smi"))
    _add_library(base, "usr/lib/nvidia/libcuda.so.1", Cuda)
    _add_library(base, "usr/lib/nvidia/libnvidia-ml.so.1", Nvml)


def _launcher(module: str, function: str) -> str:
    return (
        f"#!/usr/local/bin/python3\nfrom local.{module} import {function}\nraise SystemExit({function}())\n"
    )


def _add_library(tree: Tree, path: str, api: type) -> None:
    soname, module = Path(path).name, api.__module__.rpartition(".")[2]
    on_load = f"__import__('local.fakegpu.library').fakegpu.library.bind{soname, module, api.__name__}"
    tree.write(path, python_backed_library(soname, exported(api), on_load, platform.machine()))


class _ImageArchive:
    """An OCI image layout in a tar file."""

    def __init__(self, path: Path) -> None:
        self._tar = tarfile.open(path, "w")  # noqa: SIM115
        self._manifests: list[dict[str, Any]] = []

    def add_layer(self, root: Path) -> dict[str, Any]:
        def owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
            member.uid = member.gid = 0
            member.uname = member.gname = ""
            return member

        open_to_all(root)
        layer = io.BytesIO()
        with tarfile.open(fileobj=layer, mode="w", format=tarfile.GNU_FORMAT) as tar:
            for top in sorted(root.iterdir()):
                tar.add(top, top.name, filter=owned_by_root)
        return self._blob("layer.v1.tar", layer.getvalue())

    def add_image(self, name: str, layers: list[dict[str, Any]], command: list[str]) -> None:
        environment = {"PATH": "/usr/local/bin:/usr/bin", **ENVIRONMENT}
        config = {
            "architecture": architecture(),
            "os": "linux",
            "config": {"Cmd": command, "Env": [f"{key}={value}" for key, value in environment.items()]},
            "rootfs": {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": "application/vnd.oci.image.manifest.v1+json",
            "config": self._blob("config.v1+json", json.dumps(config).encode()),
            "layers": layers,
        }
        descriptor = self._blob("manifest.v1+json", json.dumps(manifest).encode())
        # containerd looks a pinned image up by its digest alone. People type the tag alone.
        tagged, _, digest = name.partition("@")
        for reference in [tagged, f"{tagged.rpartition(':')[0]}@{digest}"] if digest else [tagged]:
            self._manifests.append(descriptor | {"annotations": {"io.containerd.image.name": reference}})

    def close(self) -> None:
        self._file("oci-layout", b'{"imageLayoutVersion": "1.0.0"}')
        self._file("index.json", json.dumps({"schemaVersion": 2, "manifests": self._manifests}).encode())
        self._tar.close()

    def _blob(self, kind: str, content: bytes) -> dict[str, Any]:
        digest = hashlib.sha256(content).hexdigest()
        self._file(f"blobs/sha256/{digest}", content)
        return {
            "mediaType": f"application/vnd.oci.image.{kind}",
            "digest": f"sha256:{digest}",
            "size": len(content),
        }

    def _file(self, name: str, content: bytes) -> None:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        self._tar.addfile(member, io.BytesIO(content))
