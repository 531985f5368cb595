"""A device plugin for the fake GPUs, on kubelet's real v1beta1 gRPC API.

Field numbers are those of k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1/api.proto. The lines it logs
when it finds no driver are the ones that the vendors' plugins log.
"""

import ctypes
import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NoReturn

import grpc

from ..fakegpu.hardware import MIG_PROFILE, Device, Hardware
from . import cdi
from .common import log
from .wire import message, number, values

_SOCKETS = Path("/var/lib/kubelet/device-plugins")
_CDI_KIND = "k8s.device-plugin.nvidia.com/gpu"
_RESOURCES = {"mig": f"mig-{MIG_PROFILE}", "partitions": "cpx_nps1"}


def configured_sharing(hardware: Hardware) -> tuple[str, int]:
    """The strategy and the replicas in the chart's configuration."""
    sharing = json.loads(os.environ.get("CONFIG", "{}")).get("sharing", {})
    for key, strategy in (("timeSlicing", "time-slicing"), ("mps", "mps")):
        if key in sharing and hardware.fault != "sharing-not-applied":
            return strategy, int(sharing[key]["resources"][0]["replicas"])
    return "", 1


class DevicePlugin:
    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self.resource = f"{hardware.vendor}.com/{_RESOURCES.get(hardware.sharing or '', 'gpu')}"
        self._strategy, replicas = configured_sharing(hardware)
        self._units: dict[str, Device] = {
            f"{device.id}::{replica}" if replicas > 1 else device.id: device
            for device in hardware.devices()
            for replica in range(replicas)
        }
        self._turn = 0
        self._uses_cdi = os.environ.get("CDI_ENABLED") == "true"
        if self._uses_cdi:
            cdi.write_spec(
                "plugin", _CDI_KIND, hardware, {device.id: device for device in hardware.devices()}
            )

    def handler(self) -> grpc.GenericRpcHandler:
        return grpc.method_handlers_generic_handler(
            "v1beta1.DevicePlugin",
            {
                "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: message((2, True))),
                "ListAndWatch": grpc.unary_stream_rpc_method_handler(self._list_and_watch),
                "GetPreferredAllocation": grpc.unary_unary_rpc_method_handler(self._prefer),
                "Allocate": grpc.unary_unary_rpc_method_handler(self._allocate),
            },
        )

    def _list_and_watch(self, request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
        sick = self._hardware.gpus - 1 if self._hardware.fault == "gpu-unhealthy" else None
        if sick is not None and self._hardware.vendor == "nvidia":
            log("I", f"'{self.resource}' device marked unhealthy: {self._hardware.uuid(sick)}")
        health = {
            unit: "Unhealthy" if device.gpu == sick else "Healthy" for unit, device in self._units.items()
        }
        yield message(*((1, message((1, unit), (2, state))) for unit, state in health.items()))
        closed = threading.Event()
        if context.add_callback(closed.set):
            closed.wait()

    def _prefer(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        """Takes the devices in turn, so that shared units spread as the real plugin spreads them."""
        self._turn += 1
        count = len(self._hardware.devices())
        answers = []
        for container in values(request, 1):
            available = [unit.decode() for unit in values(container, 1)]
            available.sort(key=lambda unit: (self._units[unit].index - self._turn) % count)
            answers.append(message(*((1, unit) for unit in available[: number(container, 3)])))
        return message(*((1, answer) for answer in answers))

    def _allocate(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        answers = []
        for container in values(request, 1):
            units = [unit.decode() for unit in values(container, 1)]
            if self._strategy == "mps" and len(units) > 1:
                context.abort(
                    grpc.StatusCode.UNKNOWN,
                    f'invalid allocation request for "{self.resource}": invalid request: '
                    f"maximum request size for shared resources is 1; found {len(units)}",
                )
            if self._hardware.fault == "gpu-granted-twice":
                units = list(self._units)[: len(units)]
            answers.append(self._grant(list(dict.fromkeys(self._units[unit] for unit in units))))
        return message(*((1, answer) for answer in answers))

    def _grant(self, devices: list[Device]) -> bytes:
        """NVIDIA's plugin only names the GPUs, for the runtime. AMD's passes device files."""
        if self._uses_cdi:
            return message(*((5, message((1, f"{_CDI_KIND}={each.id}"))) for each in devices))
        if self._hardware.vendor == "nvidia":
            return message(
                (1, message((1, "NVIDIA_VISIBLE_DEVICES"), (2, ",".join(each.id for each in devices))))
            )
        files = dict.fromkeys(file for device in devices for file in device.files)
        return message(*((3, message((1, file), (2, file), (3, "rw"))) for file in files))


def _require_driver(hardware: Hardware) -> None:
    if hardware.vendor == "amd":
        if not Path(os.environ.get("SYS_CLASS", "/sys/class"), "kfd/kfd").exists():
            log(
                "F",
                "amdgpu driver unavailable. exiting with exit code 2.",
            )
            sys.exit(2)
        return
    try:
        if ctypes.CDLL("libnvidia-ml.so.1").nvmlInit_v2():
            log("E", "Failed to initialize NVML: ERROR_DRIVER_NOT_LOADED.")
            sys.exit(1)
    except OSError as error:
        log("I", f"Detected non-NVML platform: could not load NVML library: {error}")
        log("E", "Incompatible strategy detected auto")
        log("E", "error starting plugins: error getting plugins: invalid device discovery strategy")
        sys.exit(1)


def _serve_until_kubelet_restarts(plugin: DevicePlugin) -> None:
    endpoint = _SOCKETS / f"{plugin.resource.replace('/', '-')}.sock"
    endpoint.unlink(missing_ok=True)
    server = grpc.server(ThreadPoolExecutor(4), [plugin.handler()])
    server.add_insecure_port(f"unix://{endpoint}")  # kubelet's protocol; only root on the node can reach it
    server.start()
    with grpc.insecure_channel(
        f"unix://{_SOCKETS}/kubelet.sock", [("grpc.default_authority", "localhost")]
    ) as channel:
        request = message((1, "v1beta1"), (2, endpoint.name), (3, plugin.resource))
        register: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        register = channel.unary_unary("/v1beta1.Registration/Register")
        register(request, timeout=30, wait_for_ready=True)
    log("I", f"Registered device plugin for '{plugin.resource}' with Kubelet")
    while endpoint.exists():  # a starting kubelet empties the folder
        time.sleep(0.2)
    server.stop(0).wait()


def serve() -> NoReturn:
    hardware = Hardware.load()
    _require_driver(hardware)
    while True:
        _serve_until_kubelet_restarts(DevicePlugin(hardware))
        if hardware.fault == "restart-loses-gpus":
            threading.Event().wait()
