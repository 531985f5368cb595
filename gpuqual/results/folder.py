"""A results folder."""

import json
import shutil
import tempfile
import time
from pathlib import Path

from gpuqual.errors import InputError
from gpuqual.evidence.index import EVIDENCE_INDEX
from gpuqual.files import write_atomically
from gpuqual.redact import redact_data
from gpuqual.reports.summary import summary
from gpuqual.results.junit import junit
from gpuqual.results.model import RunResult


def prepare(folder: Path | None, run_id: str) -> Path:
    """An earlier run's evidence goes, or it would pass for this one's. Nothing else is touched."""
    folder = (folder or Path("results", f"{time.strftime('%Y%m%d-%H%M%S')}-{run_id}")).absolute()
    try:
        (folder / "evidence").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        for index in folder.glob(f"evidence/*/{EVIDENCE_INDEX}"):
            shutil.rmtree(index.parent)
    except OSError as error:
        raise InputError(f"cannot write results to {folder}: {error.strerror}.") from None
    return folder


def forget(folder: Path) -> None:
    """On a full disk nothing could replace an earlier run's verdict, and it would pass for this one's."""
    for name in ("result.json", "junit.xml", "report.html", "summary.md"):
        (folder / name).unlink(missing_ok=True)


def masked(run: RunResult) -> RunResult:
    return RunResult.model_validate(redact_data(run.model_dump(mode="json")))


def write(folder: Path, run: RunResult) -> None:
    """The data comes first, so that trouble with a report can't lose it."""
    from gpuqual.reports.page import page  # xdist's workers load this module, and never need Jinja

    write_atomically(folder / "result.json", json.dumps(run.model_dump(mode="json"), indent=1) + "\n")
    write_atomically(folder / "junit.xml", junit(run))
    write_atomically(folder / "report.html", page(run))
    write_atomically(folder / "summary.md", summary(run))
