"""Which of the built-in suites' tests a cell runs, and in what order."""

from importlib import resources
from pathlib import Path

import pytest

from gpuqual.matrix.cell import DISRUPTIVE, SUITES, Cell

MARKERS = {
    **{suite: f"belongs to gpuqual's {suite} suite" for suite in SUITES},
    "passive": "it starts no pod, so it runs even if its suite was not asked for",
    "cause(slug)": "the cause that gpuqual reports if this test fails",
    "xdist_group": "keeps one cell's tests on one worker",
}


def is_wanted(item: pytest.Item, cell: Cell) -> bool:
    """With -m, pytest has chosen already."""
    built_in = item.path.parent == Path(str(resources.files("gpuqual.suites")))
    if (
        not built_in
        or item.config.option.markexpr
        or item.get_closest_marker("passive")
        or "all" in cell.suites
    ):
        return True
    return all(suite in cell.suites for suite in SUITES if item.get_closest_marker(suite))


def is_disruptive(item: pytest.Item) -> bool:
    return any(item.get_closest_marker(suite) for suite in DISRUPTIVE)
