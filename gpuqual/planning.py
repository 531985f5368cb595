"""Decides what a run will do, and refuses what it can't, before anything is created."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from gpuqual.errors import InputError, suggest
from gpuqual.matrix.cell import DISRUPTIVE, KEYS, Cell
from gpuqual.matrix.expand import Entry, load_matrix
from gpuqual.probe.overlay import load_overlay
from gpuqual.provisioning import INSTALL_KEYS, Finding, load_provisioner
from gpuqual.stacks.review import review_stack

_KEYS_OF_EVERY_CELL = frozenset(
    {"provisioner", "kubernetes", "stack", "vendor", "nodes", "gpus", "timeout", "runtime_class", "workload"}
    | {"parallel_probes", "pull_secrets", "pod_overlay", "sharing", "suites", "expect"}
)


@dataclass(frozen=True)
class Planned:
    cell: Cell  # with its provisioner's defaults filled in
    findings: list[Finding]
    entry: Entry


def plan(matrix: Path | None, globs: Sequence[str] = ()) -> list[Planned]:
    entries = load_matrix(matrix)
    ids = [entry.cell.id for entry in entries]
    for glob in globs:
        if not any(fnmatchcase(each, glob) for each in ids):
            raise InputError(f"no cell's id matches '{glob}'. {suggest(glob, ids)}")
    return [
        plan_cell(entry)
        for entry in entries
        if any(fnmatchcase(entry.cell.id, glob) for glob in globs or "*")
    ]


def plan_cell(entry: Entry) -> Planned:
    given = entry.cell
    provisioner = load_provisioner(given.provisioner)
    defaults = {
        key: value for key, value in provisioner.defaults(given).items() if key not in given.model_fields_set
    }
    cell = given.model_copy(update=defaults)
    if cell.pod_overlay:
        load_overlay(Path(cell.pod_overlay))
    findings = provisioner.review(cell)
    if provisioner.keys >= INSTALL_KEYS:
        findings += review_stack(cell, provisioner.is_fake(cell))
    explained = {finding.key for finding in findings}
    findings += [
        Finding(
            key,
            "key-not-supported",
            f"the {cell.provisioner} provisioner has no use for '{key}'.",
            "Remove it.",
        )
        for key in KEYS
        if key in given.model_fields_set - provisioner.keys - _KEYS_OF_EVERY_CELL - explained
    ]
    if cell.vendor and cell.stack != "preinstalled" and not cell.stack.startswith(cell.vendor):
        summary = f"the stack {cell.stack} is not for {cell.vendor} GPUs."
        findings.append(Finding("vendor", "vendor-mismatch", summary, "Remove 'vendor'."))
    return Planned(cell, findings, entry)


def runnable(planned: Sequence[Planned], require_real: bool = False) -> list[Cell]:
    """The cells, if every one of them can be run."""
    for each in planned:
        for finding in each.findings:
            if finding.severity == "error":
                message = f"{finding.summary} {finding.fix}"
                origin = each.entry.origins.get(finding.key)
                raise origin.error(message) if origin else InputError(f"cell {each.cell.id}: {message}")
        if require_real and load_provisioner(each.cell.provisioner).is_fake(each.cell):
            raise InputError(
                f"real hardware is required, but cell {each.cell.id} uses the "
                f"{each.cell.provisioner} provisioner, whose GPUs are fake."
            )
    return [each.cell for each in planned]


def require_leave(cells: Sequence[Cell], allow_disruption: bool) -> None:
    for cell in cells:
        asked = [suite for suite in DISRUPTIVE if suite in cell.suites]
        if asked and not allow_disruption and (cell.provisioner == "existing" or cell.cluster):
            raise InputError(
                f"the {asked[0]} suite would disturb a node of a cluster that gpuqual didn't make. "
                "If you mean that, give --allow-disruption."
            )
