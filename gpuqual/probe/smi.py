"""Reads the structured output of nvidia-smi, amd-smi and rocm-smi."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from gpuqual.kube.parse import dig

_NOTHING = ("", "N/A", "None", "No", "Requested functionality has been deprecated")


class Unreadable(ValueError):
    """The tool printed something else, usually an error."""


@dataclass(frozen=True)
class Fault:
    cause: str
    detail: str


@dataclass(frozen=True)
class Gpu:
    address: str  # see `pci_device`
    model: str
    uuid: str = ""
    instances: int = 0  # of MIG, as far as they are visible
    faults: tuple[Fault, ...] = ()


@dataclass(frozen=True)
class Listing:
    gpus: tuple[Gpu, ...]
    driver: str = ""
    cuda: str = ""  # the highest version that the driver supports


def pci_device(address: str) -> str:
    """One spelling of domain:bus:device. The function is left out: AMD numbers partitions with it."""
    match = re.fullmatch(r"(?:([0-9a-f]+):)?([0-9a-f]{2}:[0-9a-f]{2})(\.\w+)?", address.strip().lower())
    return f"{int(match[1] or '0', 16):04x}:{match[2]}" if match else address


def read_nvidia_smi(text: str) -> Listing:
    """`nvidia-smi -q -x`. The GPUs are its <gpu> elements: <attached_gpus> can count others."""
    start, end = text.find("<nvidia_smi_log"), text.rfind("</nvidia_smi_log>")
    try:
        log = ElementTree.fromstring(text[start:end] + "</nvidia_smi_log>" if 0 <= start < end else "")
    except (ParseError, ValueError) as error:
        raise Unreadable(str(error)) from None
    gpus = tuple(
        Gpu(
            address=pci_device(gpu.get("id", "")),
            model=_text(gpu, "product_name"),
            uuid=_text(gpu, "uuid"),
            instances=len(gpu.findall("mig_devices/mig_device")),
            faults=tuple(_nvidia_faults(gpu)),
        )
        for gpu in log.findall("gpu")
    )
    return Listing(gpus, _text(log, "driver_version"), _text(log, "cuda_version"))


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _nvidia_faults(gpu: Element) -> Iterator[Fault]:
    values = [(each.tag, (each.text or "").strip()) for each in gpu.iter()]
    lost = [f"{tag}: {value}" for tag, value in values if value in ("GPU is lost", "GPU requires reset")]
    # A healthy GPU can fail one query; one that has stopped answering fails its temperature too.
    lost += ["gpu_temp: Unknown Error"] * (_text(gpu, "temperature/gpu_temp") == "Unknown Error")
    if lost:
        yield Fault("gpu-lost", lost[0])
    # Volatile counts are since the driver loaded. Aggregate ones include errors long since mended.
    for counter in [
        *gpu.findall("ecc_errors/volatile/*"),
        *gpu.findall("ecc_errors/volatile/double_bit/total"),
    ]:
        count = (counter.text or "").strip()
        if ("uncorrectable" in counter.tag or counter.tag == "total") and count.isdecimal() and int(count):
            yield Fault("ecc-uncorrectable", f"volatile {counter.tag}: {count}")
    if ("remapped_row_failure", "Yes") in values:
        yield Fault("row-remapping-failed", "remapped_row_failure: Yes")
    for tag, value in values:
        pending = tag in ("remapped_row_pending", "pending_retirement", "reset_required") and value == "Yes"
        if pending or (tag == "gpu_recovery_action" and re.match("Reset|Reboot|Drain|GPU Reset|Node", value)):
            yield Fault("gpu-needs-reset", f"{tag}: {value}")
    if _text(gpu, "fabric/health/summary") == "Unhealthy":
        yield Fault("fabric-unhealthy", "fabric health summary: Unhealthy")


def _json_in(text: str) -> Any:
    """The tools print warnings before their JSON, and sometimes after it."""
    for start in list(re.finditer(r"(?m)^\s*[\[{]", text))[:20]:
        try:
            return json.JSONDecoder().raw_decode(text, start.end() - 1)[0]
        except (ValueError, RecursionError):
            continue
    raise Unreadable("no JSON")


def _amd_items(text: str) -> list[dict[str, Any]]:
    data = _json_in(text)
    items = data.get("gpu_data") if isinstance(data, dict) else data
    if not isinstance(items, list) or not all(isinstance(item, dict) and "gpu" in item for item in items):
        raise Unreadable("not amd-smi's list of GPUs")
    return items


def read_amd_smi(static: str, metric: str = "") -> Listing:
    """`amd-smi static --json`, with the ECC counts of `amd-smi metric --json` if it gave any."""
    try:
        errors = {str(item["gpu"]): dig(item, "ecc.total_uncorrectable_count") for item in _amd_items(metric)}
    except Unreadable:
        errors = {}
    items = _amd_items(static)
    gpus = []
    for item in items:
        count = errors.get(str(item["gpu"]))
        faults = (
            [Fault("ecc-uncorrectable", f"total_uncorrectable_count: {count}")]
            if isinstance(count, int)
            else []
        )
        address, model = pci_device(str(dig(item, "bus.bdf"))), str(dig(item, "asic.market_name"))
        gpus.append(Gpu(address, model, faults=tuple(faults)))
    versions = (dig(item, "driver.version") or dig(item, "driver.driver_version") for item in items)
    return Listing(tuple(gpus), next((str(version) for version in versions if version not in _NOTHING), ""))


def read_rocm_smi(text: str) -> Listing:
    """`rocm-smi --json`. Its keys change case and name between releases."""
    data = _json_in(text)
    if not isinstance(data, dict):
        raise Unreadable("not rocm-smi's mapping of cards")
    sections = {
        name: {key.lower(): str(value) for key, value in section.items() if value not in _NOTHING}
        for name, section in data.items()
        if isinstance(section, dict)
    }
    gpus = []
    for name, card in sections.items():
        if re.fullmatch(r"card\d+", name):
            # With no name to give, it prints the vendor's id as the series.
            names = [card.get(key, "0x") for key in ("card series", "device name")]
            model = next(
                (name for name in names if name[:2] != "0x"), card.get("device id", card.get("gpu id", ""))
            )
            gpus.append(Gpu(pci_device(card.get("pci bus", "")), model))
    return Listing(tuple(gpus), sections.get("system", {}).get("driver version", ""))
