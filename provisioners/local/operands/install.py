"""The operators' installers and validators. They print what the real ones print."""

import ctypes
import os
import platform
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NoReturn

from ..fakegpu.hardware import KIT, LOAD_DRIVER, SLOW_DRIVER_SECONDS, Hardware
from . import containerd
from .common import HOST, log, stay_ready, wait_until

_TOOLKIT_READY = Path("/run/nvidia/validations/toolkit-ready")


def driver() -> NoReturn:
    hardware = Hardware.load()
    print(f"Starting installation of driver {hardware.driver} for Linux kernel version {platform.release()}")
    print("Updating the package cache...", os.environ.get("PACKAGE_REPOSITORY", ""))
    print("Resolving Linux kernel version...")
    if hardware.fault == "kernel-headers-missing":
        sys.exit("Could not resolve Linux kernel version")
    time.sleep(SLOW_DRIVER_SECONDS * (hardware.fault == "slow-driver"))
    if hardware.fault == "driver-not-loaded":
        nvidia = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."
        sys.exit(
            nvidia if hardware.vendor == "nvidia" else "ROCk module is NOT loaded, possibly no GPU devices"
        )

    def enter_node() -> None:
        if ctypes.CDLL(None).setns(os.open("/proc/1/ns/mnt", os.O_RDONLY), 0):
            raise OSError("cannot enter the node's mount namespace")

    subprocess.run([LOAD_DRIVER], preexec_fn=enter_node, check=True)
    print("Done, now waiting for signal")
    stay_ready()


def driver_manager() -> None:
    log("I", "No driver of an earlier version is in use.")


def await_driver() -> None:
    hardware = Hardware.load()
    nvidia = "Failed to initialize NVML: ERROR_DRIVER_NOT_LOADED, retrying"
    complaint = nvidia if hardware.vendor == "nvidia" else "amdgpu driver unavailable, retrying"
    wait_until((HOST / hardware.control_file.lstrip("/")).exists, complaint)


def toolkit() -> NoReturn:
    """Makes the runtime known to containerd, and signals containerd, which then restarts."""
    config = HOST / os.environ["CONTAINERD_CONFIG"].lstrip("/")
    before = config.read_text()
    if not containerd.has_nvidia(before):
        if Hardware.load().fault == "runtime-not-configured":
            log("I", "Leaving the configuration as it is")
        elif "rancher" in config.parts:  # k3s writes that file anew, with the runtimes on its PATH
            (HOST / containerd.RUNTIME.lstrip("/")).unlink(missing_ok=True)
            (HOST / containerd.RUNTIME.lstrip("/")).symlink_to(f"{KIT}/bin/nvidia-container-runtime")
        else:
            config.write_text(containerd.with_nvidia(before, default=os.environ["CDI_ENABLED"] != "true"))
        log("I", "Sending SIGHUP signal to containerd")
        time.sleep(1)  # until kubelet has heard that this container started
        os.kill(containerd.process_id(), signal.SIGHUP)
    stay_ready()


def validate_toolkit() -> None:
    if ctypes.CDLL("libnvidia-ml.so.1").nvmlInit_v2():
        sys.exit("toolkit is not ready")
    _TOOLKIT_READY.parent.mkdir(exist_ok=True)
    _TOOLKIT_READY.touch()


def await_toolkit() -> None:
    wait_until(_TOOLKIT_READY.exists, "waiting for nvidia container stack to be setup")


def validate_cuda() -> None:
    if code := ctypes.CDLL("libcuda.so.1").cuInit(0):
        sys.exit(f"cuInit gave {code}")


def await_plugin() -> None:
    wait_until(
        lambda: any(HOST.glob("var/lib/kubelet/device-plugins/nvidia*")),
        "GPU resources are not yet discovered",
    )
