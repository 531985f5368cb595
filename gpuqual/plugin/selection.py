"""Which of the suites' tests a cell runs, and in what order."""

import pytest

from gpuqual.matrix.cell import DISRUPTIVE, SUITES, Cell

MARKERS = {
    **{suite: f"belongs to gpuqual's {suite} suite" for suite in SUITES},
    "on_request": "it costs pods or privileges, so it runs only if its suite is asked for",
    "cause(slug)": "the cause that gpuqual reports if this test fails",
    "xdist_group": "keeps one cell's tests on one worker",
}


def is_wanted(item: pytest.Item, cell: Cell) -> bool:
    """With -m, pytest has chosen already."""
    if not item.get_closest_marker("on_request") or item.config.option.markexpr or "all" in cell.suites:
        return True
    return all(suite in cell.suites for suite in SUITES if item.get_closest_marker(suite))


def is_disruptive(item: pytest.Item) -> bool:
    return any(item.get_closest_marker(suite) for suite in DISRUPTIVE)
