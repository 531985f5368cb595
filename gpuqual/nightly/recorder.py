"""Keeps a run's results folder up to date, over all of its tries."""

import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gpuqual.matrix.cell import Cell
from gpuqual.nightly.destination import Destination
from gpuqual.nightly.retries import retried
from gpuqual.nightly.verdict import concluded
from gpuqual.results.folder import masked
from gpuqual.results.model import RunResult
from gpuqual.run import Flags

if TYPE_CHECKING:
    from gpuqual.nightly.baseline import Baseline


class Recorder:
    _destination: Destination

    def __init__(self, flags: Flags) -> None:
        self.result: RunResult | None = None
        self.problem = ""  # with the last write
        self._flags = flags
        self._earlier: RunResult | None = None
        # Now, since the run may be about to overwrite it.
        self._baseline = load_baseline(flags.baseline) if flags.baseline else None

    def begin(self, run_id: str, cells: Sequence[Cell]) -> Path:
        """A try starts. Returns the folder for its evidence."""
        self._earlier = self.result
        if self._earlier:
            tries = {cell.id: len(cell.tries) + 1 for cell in self._earlier.cells}
            for cell in cells:
                self._destination.set_aside(cell.id, tries[cell.id])
        else:
            self._destination = Destination(self._flags.results, run_id, self._flags.share)
            self._destination.forget()
            self._destination.prepare()
        return self._destination.full

    def record(self, latest: RunResult) -> None:
        """The present try, as far as it has come."""
        run = retried(self._earlier, masked(latest)) if self._earlier else masked(latest)
        self.result, self.problem = (
            concluded(run if self._baseline is None else self._baseline.applied(run)),
            "",
        )
        try:
            self._destination.write(self.result)
        except OSError as error:
            self.problem = f"cannot write the results to {self._destination.full}: {error.strerror}."

    def where(self) -> str:
        return f"Results: {self._destination}"


def load_baseline(path: Path, ignoring: Collection[str] = ()) -> "Baseline":
    from gpuqual.nightly.baseline import Baseline
    from gpuqual.nightly.stored import earlier_runs

    baseline = Baseline(earlier_runs(path), ignoring)
    if not baseline:
        print(f"There is no baseline yet: {path} holds no earlier results.", file=sys.stderr)
    return baseline
