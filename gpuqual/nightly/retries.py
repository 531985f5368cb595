"""Which cells are tried again, and how their tries add up."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gpuqual.matrix.cell import Cell
from gpuqual.results.model import CellResult, RunResult, Try
from gpuqual.run import Options

_WOULD_RECUR = ("bad-input", "chain-not-run", "test-not-run")


def worth_retrying(run: RunResult, options: Options) -> list[Cell]:
    """Never a failed cell: a fault that comes and goes is still a fault."""
    unjudged = {
        cell.id
        for cell in run.cells
        if cell.verdict == "inconclusive" and not (cell.diagnosis and cell.diagnosis.cause in _WOULD_RECUR)
    }
    return [cell for cell in options.cells if run.finished and cell.id in unjudged and not options.doom(cell)]


def as_tries(cell: CellResult) -> list[Try]:
    """Its earlier tries, and then itself."""
    seconds = round(sum(phase.seconds for phase in cell.timeline), 2)
    return [*cell.tries, Try(verdict=cell.verdict, diagnosis=cell.diagnosis, seconds=seconds, run=cell.run)]


def of_run(run_id: str, things: list[str]) -> list[str]:
    """In a result of several runs, each thing has the id that `cleanup --run` finds it by."""
    return [thing if thing.startswith("run ") else f"run {run_id}: {thing}" for thing in things]


def retried(earlier: RunResult, latest: RunResult) -> RunResult:
    """The whole run, of whose cells `latest` tried some again."""
    again = {cell.id: cell for cell in latest.cells}
    cells = [
        again[cell.id].model_copy(update={"tries": as_tries(cell)}) if cell.id in again else cell
        for cell in earlier.cells
    ]
    return earlier.model_copy(
        update={
            "cells": cells,
            "seconds": round(earlier.seconds + latest.seconds, 1),
            "leftovers": [*earlier.leftovers, *of_run(latest.run, latest.leftovers)],
            "finished": latest.finished,
        }
    )


@contextmanager
def noting_signals() -> Iterator[Callable[[], bool]]:
    """Tells whether the user has asked to stop, even during a clean-up, whose handler lets that pass."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.set_blocking(writer, False)

    def signalled() -> bool:
        with suppress(BlockingIOError):
            return not {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}.isdisjoint(os.read(reader, 1 << 16))
        return False

    before = signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    try:
        yield signalled
    finally:
        signal.set_wakeup_fd(before)
        os.close(reader)
        os.close(writer)
