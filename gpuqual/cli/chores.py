"""The small commands: `fetch`, `images` and `rbac`."""

from functools import partial
from pathlib import Path
from string import Template

from pydantic import ValidationError

from gpuqual.cli.progress import Display
from gpuqual.errors import InputError
from gpuqual.files import cache_dir, manifest
from gpuqual.matrix.cell import Cell
from gpuqual.matrix.values import describe
from gpuqual.planning import plan, runnable
from gpuqual.probe.images import pinned_images, probe_image
from gpuqual.provisioning import load_provisioner


def fetch_programs(matrix: Path | None) -> None:
    cells = runnable(plan(matrix))
    with Display() as display:
        for cell in cells:
            for state in (cell, cell.upgraded()):
                load_provisioner(cell.provisioner).prepare(state, partial(display.tell, cell.id))
            display.tell(cell.id, "done")
    print(f"The cache at {cache_dir()} has what these {len(cells)} cells need.")


def list_images(mirror: str | None) -> None:
    _check_option("registry_mirror", mirror)
    for vendor, image in pinned_images().items():
        print(f"{image} {probe_image(vendor, mirror)}" if mirror else image)


def print_rbac(namespace: str) -> None:
    _check_option("namespace", namespace)
    roles = Template(manifest("rbac.yaml").read_text()).substitute(namespace=f'"{namespace.strip()}"')
    print(roles, manifest("probes/priority-class.yaml").read_text(), sep="---\n", end="")


def _check_option(key: str, value: str | None) -> None:
    try:
        Cell.model_validate({key: value})
    except ValidationError as error:
        raise InputError(f"--{key.replace('_', '-')}: {describe(error.errors()[0])}") from None
