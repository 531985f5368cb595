"""A read-only look at a node's host, mounted at /host. It prints a JSON line for each finding."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

HOST = Path("/host")
MAX_CHARACTERS = 60_000
# A pod's log is no place for these, masked later or not.
SECRET = re.compile(r"(?im)^.*(password|token|secret|auth\w*\W{1,4}\w|://[^/\s]*@).*$")
GPU_WORDS = re.compile(
    r"(?i)nvrm|nvidia|nouveau|amdgpu|amdkcl|kfd|xid|lockdown|module verification|vfio|\baer\b"
)
INVENTORY = "usr/share/bottlerocket/application-inventory.json"
FILES = [
    "etc/containerd/config.toml",
    "etc/containerd/conf.d/*.toml",
    "var/lib/rancher/*/agent/etc/containerd/config*",
    "var/snap/microk8s/current/args/containerd*.toml",
    "etc/crio/crio.conf.d/*",
    "etc/nvidia-container-runtime/config.toml",
    "etc/cdi/*",
    "run/cdi/*",
    "etc/modprobe.d/*nvidia*",
    "etc/modprobe.d/*amdgpu*",
    "proc/driver/nvidia/version",
    "sys/kernel/security/lockdown",
]


def read(path: Path) -> str:
    with suppress(OSError), path.open(errors="replace") as file:
        return file.read(MAX_CHARACTERS).strip()
    return ""


def pci_devices() -> Iterator[str]:
    for device in sorted(HOST.glob("sys/bus/pci/devices/*")):
        vendor, kind = read(device / "vendor")[2:], read(device / "class")[2:6]
        if vendor in ("10de", "1002") and kind[:2] in ("03", "06", "12"):
            driver = Path(os.readlink(device / "driver")).name if (device / "driver").is_symlink() else "none"  # noqa: PTH115
            model = read(device / "device")[2:]
            yield f"PCI {device.name} vendor {vendor} device {model} class {kind} driver {driver}"


def modules() -> Iterator[str]:
    for module in sorted(HOST.glob("sys/module/*")):
        if GPU_WORDS.search(module.name):
            yield f"module {module.name} {read(module / 'version')}".strip()


def kernel_messages() -> Iterator[str]:
    records = b""
    with suppress(OSError):  # it ends when a read would block
        log, record = os.open(HOST / "dev/kmsg", os.O_RDONLY | os.O_NONBLOCK), b"\n"
        while record:
            with suppress(BrokenPipeError):  # a record was overwritten
                record = os.read(log, 8192)
                records += record if GPU_WORDS.search(record.decode(errors="replace")) else b""
    for microseconds, text in re.findall(r"(?m)^\d+,\d+,(\d+),.*?;(.*)", records.decode(errors="replace")):
        yield f"[{int(microseconds) / 1e6:12.6f}] {text}"


def effective_containerd() -> str:
    """What the running containerd makes of its files, wherever k3s, RKE2 or a snap has put it and them."""
    for process in HOST.glob("proc/[0-9]*"):
        if read(process / "comm") == "containerd":
            with suppress(OSError, subprocess.SubprocessError):
                words = read(process / "cmdline").replace("--config=", "--config\0").split("\0")
                config = [words[at + 1] for at, word in enumerate(words[:-1]) if word in ("-c", "--config")]
                return subprocess.run(
                    ["containerd", *(f"--config={path}" for path in config), "config", "dump"],
                    executable=os.readlink(process / "exe"),  # noqa: PTH115
                    preexec_fn=lambda: os.chroot(HOST),
                    capture_output=True,
                    errors="replace",
                    timeout=10,
                ).stdout
    return ""


def runtime_summary(config: str) -> str:
    default = re.search(r"default_runtime_name = .(\w[\w-]*)", config)
    runtimes = sorted(set(re.findall(r"\.runtimes\.\W?([\w-]+)", config)))
    cdi = "off" if "enable_cdi = false" in config else "on"
    return (
        f"containerd has the runtimes [{' '.join(runtimes)}], the default {default[1]}, and CDI {cdi}"
        if default
        else ""
    )


def toolkit_version() -> str:
    """The operator's toolkit wins over the image's. Bottlerocket lets no pod run the host's programs."""
    for folder in ("usr/local/nvidia/toolkit", "usr/bin"):
        with suppress(OSError, subprocess.SubprocessError):
            command = [f"/{folder}/nvidia-ctk", "--version"]
            said = subprocess.check_output(command, preexec_fn=lambda: os.chroot(HOST), timeout=10)
            return said.decode(errors="replace")
    with suppress(OSError, ValueError, KeyError):
        inventory = next(iter([*HOST.glob(INVENTORY), *HOST.glob(f"*/sys-root/{INVENTORY}")]), HOST)
        for package in json.loads(inventory.read_text())["Content"]:
            if package["Name"].endswith("nvidia-container-toolkit"):
                return f"{package['Name']} version {package['Version']}"
    return ""


def main() -> None:
    containerd = effective_containerd()
    found = {
        "pci.txt": "\n".join(pci_devices()),
        "modules.txt": "\n".join(modules()),
        "dmesg.txt": "\n".join(list(kernel_messages())[-400:]),
        "devices.txt": "\n".join(
            f"/dev/{p.relative_to(HOST / 'dev')}"
            for g in ("nvidia*", "kfd", "dri/*")
            for p in (HOST / "dev").glob(g)
        ),
        "toolkit.txt": toolkit_version(),
        "runtimes.txt": runtime_summary(containerd),
        "containerd-effective.toml": containerd,
    }
    found.update(
        {
            str(path.relative_to(HOST)): read(path)
            for pattern in FILES
            for path in sorted(HOST.glob(pattern))[:8]
        }
    )
    for name, content in found.items():
        if content:
            print("gpuqual-host", json.dumps([name, SECRET.sub("[masked]", content[-MAX_CHARACTERS:])]))


if __name__ == "__main__":
    main()
