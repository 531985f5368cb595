"""Edits a container's OCI spec: it sees the fake hardware and, under NVIDIA's runtime, gets its GPUs."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from ..fakegpu.hardware import DRIVER_FILES, KIT, STAND_IN_MARK, Hardware
from .gpu import GUARDED, SYS_CLASS


def give_hardware(runtime: str, spec: dict[str, Any]) -> None:
    _show_hardware(spec)
    if runtime == "nvidia-container-runtime":
        _inject_nvidia(spec)


def _bind(spec: dict[str, Any], source: str, target: str, mode: str = "ro") -> None:
    spec["mounts"].append(
        {"type": "bind", "source": source, "destination": target, "options": ["bind", mode]}
    )


def _show_hardware(spec: dict[str, Any]) -> None:
    # Any other image, such as a CNI's, may need the real /sys/class.
    stands_in = f"{STAND_IN_MARK}=1" in spec["process"].get("env", [])
    if stands_in and any(mount["destination"] == "/sys" for mount in spec["mounts"]):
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


def main(runtime: str, arguments: list[str]) -> None:
    """`runc create`, on a node that has a runc of its own."""
    path = Path(arguments[arguments.index("--bundle") + 1], "config.json")
    spec = json.loads(path.read_text())
    give_hardware(runtime, spec)
    path.write_text(json.dumps(spec))
    os.execv(f"{KIT}/runc", ["runc", *arguments])


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
