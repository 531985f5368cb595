"""Wraps the real runc: fits a container to the user namespace and, as NVIDIA's runtime, gives it its GPUs."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from ..fakegpu.hardware import DRIVER_FILES, Hardware
from .gpu import GUARDED, SYS_CLASS
from .linux import has_one_id

_RUNC = "/opt/runc/bin/runc"


def main(runtime: str, verb: str, arguments: list[str]) -> None:
    if verb == "ps":
        _print_processes(arguments)
        return
    option, file = ("--bundle", "config.json") if verb == "create" else ("--process", "")
    path = Path(arguments[arguments.index(option) + 1], file)
    spec = json.loads(path.read_text())
    if has_one_id():
        (spec["process"] if verb == "create" else spec)["user"] = {"uid": 0, "gid": 0}
    if verb == "create":
        _fit_to_namespace(spec)
        _show_hardware(spec)
        if runtime == "nvidia-container-runtime":
            _inject_nvidia(spec)
    path.write_text(json.dumps(spec))
    os.execv(_RUNC, ["runc", *arguments])


def _print_processes(arguments: list[str]) -> None:
    """runc can't without cgroups, and a restarted containerd would then give running pods up for dead."""
    import subprocess

    state = subprocess.run(
        [_RUNC, *arguments[: arguments.index("ps")], "state", arguments[-1]], capture_output=True
    )
    pid = json.loads(state.stdout)["pid"] if state.returncode == 0 else 0
    print(json.dumps([pid] if pid else []))


def _fit_to_namespace(spec: dict[str, Any]) -> None:
    """There are no cgroups to write to, and perhaps no tty group."""
    spec["linux"].pop("cgroupsPath", None)
    spec["linux"].pop("resources", None)
    spec["mounts"] = [mount for mount in spec["mounts"] if mount.get("type") != "cgroup"]
    for mount in spec["mounts"]:
        mount["options"] = [option for option in mount.get("options", []) if option != "gid=5"]


def _bind(spec: dict[str, Any], source: str, target: str, mode: str = "ro") -> None:
    spec["mounts"].append(
        {"type": "bind", "source": source, "destination": target, "options": ["bind", mode]}
    )


def _show_hardware(spec: dict[str, Any]) -> None:
    if any(mount["destination"] == "/sys" for mount in spec["mounts"]):
        _bind(spec, SYS_CLASS, "/sys/class")
    hardware = Hardware.load(SYS_CLASS)
    if hardware.fault == "gpus-leak" and hardware.vendor == "amd" and not spec["linux"].get("devices"):
        spec["linux"]["devices"] = [{"path": file} for file in hardware.devices()[0].files]
    # The null device has no group of ours, so a plain file stands in where permissions matter.
    for device in list(spec["linux"].get("devices", [])):
        if Path(GUARDED + device["path"]).exists():
            spec["linux"]["devices"].remove(device)
            _bind(spec, GUARDED + device["path"], device["path"], "rw")


def _inject_nvidia(spec: dict[str, Any]) -> None:
    environment = dict(variable.partition("=")[::2] for variable in spec["process"].get("env", []))
    wanted = environment.get("NVIDIA_VISIBLE_DEVICES", "void").split(",")
    if wanted in (["void"], [""]):
        return
    hardware = Hardware.load(SYS_CLASS)
    if not Path(hardware.control_file).exists():
        refusal = (
            "echo 'nvidia-container-cli: initialization error: nvml error: driver not loaded' >&2; exit 1"
        )
        hook = {"path": "/bin/sh", "args": ["sh", "-c", refusal]}
        spec.setdefault("hooks", {}).setdefault("prestart", []).append(hook)
        return
    # As with accept-nvidia-visible-devices-envvar-when-unprivileged off, an image can't help itself to GPUs.
    privileged = "CAP_SYS_ADMIN" in spec["process"].get("capabilities", {}).get("bounding", [])
    if wanted == ["all"] and not privileged and hardware.fault != "gpus-leak":
        return
    for source, target in DRIVER_FILES.items():
        _bind(spec, source, target)
    devices = [each for each in hardware.devices() if wanted == ["all"] or each.id in wanted]
    for file in sorted({file for device in devices for file in device.files}):
        _bind(spec, file, file, "rw")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
