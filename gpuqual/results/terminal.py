"""The verdict table. Names and logs are text here, never markup or escape codes."""

import re
from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from gpuqual.chain.outcome import name_some
from gpuqual.links import LINKS
from gpuqual.results.model import CellResult, Diagnosis, NodeResult, RunResult

_STYLES = {
    "qualified": "green",
    "healthy": "green",
    "passed": "green",
    "failed": "bold red",
    "inconclusive": "yellow",
}
_MARKS = {"passed": "ok", "failed": "FAIL", "blocked": "-", "inconclusive": "?"}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_MAX_GROUPS = 5


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub(" ", text), style=_STYLES.get(style, style))


def show_run(console: Console, run: RunResult) -> None:
    table = Table(
        "cell", "hardware", *LINKS, "GPUs", "verdict", box=None, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for column in table.columns:
        column.no_wrap = True
    for cell in run.cells:
        marks = [_mark(cell, link) for link in LINKS]
        hardware = plain(cell.hardware, "bold yellow" if cell.hardware == "fake" else "")
        coverage = str(cell.coverage) if cell.nodes else "-"
        table.add_row(plain(cell.id), hardware, *marks, coverage, plain(cell.verdict, cell.verdict))
    table.width = console.measure(table, options=console.options.update_width(1000)).maximum  # nothing is cut
    console.print(table, crop=False)

    for cell in run.cells:
        for part in _details(cell):
            console.print(part, soft_wrap=not console.is_terminal)
    notes = dict.fromkeys(note for cell in run.cells for note in cell.all_notes())
    console.line(bool(notes))
    for note in notes:
        console.print(plain(f"Note: {note}"), soft_wrap=True)
    if untested := [
        name for name in run.cells[0].not_tested if all(name in cell.not_tested for cell in run.cells)
    ]:
        console.print(plain(f"Not tested: {'; '.join(untested)}."), soft_wrap=True)
    for leftover in run.leftovers:
        console.print(
            plain(f"Not removed: {leftover} Run `gpuqual cleanup --yes`.", "failed"), soft_wrap=True
        )
    qualified = sum(cell.verdict == "qualified" for cell in run.cells)
    tally = f": {qualified} of {len(run.cells)} cells qualified, in {run.seconds:.0f} s."
    console.print(Text.assemble("\n", plain(run.verdict.upper(), run.verdict), tally))


def _mark(cell: CellResult, link: str) -> Text:
    """A link that holds on every probed node is ok, if the rest are excused."""
    seen = {status for node in cell.nodes for name, status in node.links.items() if name == link}
    order = ("passed",) if cell.verdict == "qualified" else ("failed", "blocked", "inconclusive", "passed")
    status = next((each for each in order if each in seen), "inconclusive")
    return plain(_MARKS[status], status if status != "blocked" else "dim")


def _details(cell: CellResult) -> Iterator[RenderableType]:
    groups: dict[tuple[object, ...], list[NodeResult]] = {}
    for node in sorted(cell.nodes, key=lambda node: node.verdict):
        if node.diagnosis:
            groups.setdefault((node.verdict, node.diagnosis.link, node.diagnosis.cause), []).append(node)
    if cell.diagnosis and cell.diagnosis not in [node.diagnosis for node in cell.nodes]:
        yield from explain(f"{cell.id}: {cell.verdict}", cell.diagnosis, cell.verdict)
    for nodes in list(groups.values())[:_MAX_GROUPS]:
        first = nodes[0]
        assert first.diagnosis
        what = f"{first.diagnosis.link} is broken" if first.verdict == "failed" else "inconclusive"
        yield from explain(f"{cell.id}: {what} on {name_some(nodes)}", first.diagnosis, first.verdict)
        if first.verdict == "failed":
            yield _row("expected", f"a GPU node, from {first.expected.source}")
    if len(groups) > _MAX_GROUPS:
        yield plain(f"\n{cell.id}: result.json has {len(groups) - _MAX_GROUPS} more kinds of trouble.")


def explain(heading: str, diagnosis: Diagnosis, style: str) -> Iterator[RenderableType]:
    yield plain(f"\n{heading}", style)
    yield _row("cause", diagnosis.cause, "bold")
    yield _row("why", diagnosis.summary)
    for number, line in enumerate(diagnosis.evidence[:6]):
        yield _row("" if number else "evidence", line, "dim")
    if diagnosis.fix:
        yield _row("fix", diagnosis.fix)


def _row(label: str, text: str, style: str = "") -> RenderableType:
    return _Row(label, plain(text, style))


class _Row:
    """Wraps under its own indent on a terminal. In a log it stays one line, for grep."""

    def __init__(self, label: str, text: Text) -> None:
        self._label, self._text = label, text

    def __rich_console__(self, console: Console, options: object) -> Iterator[RenderableType]:
        lines = self._text.wrap(console, max(console.width - 12, 20)) if console.is_terminal else [self._text]
        for number, line in enumerate(lines):
            yield Text.assemble(f"  {'' if number else self._label:<10}", line)
