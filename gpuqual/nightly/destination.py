"""Where results go: one folder or, with --share, a folder to send and a private one beside it."""

import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gpuqual.errors import InputError
from gpuqual.nightly.stored import RESULT, private_twin
from gpuqual.results import folder
from gpuqual.results.model import RunResult

EVIDENCE = "evidence"


class Destination:
    def __init__(self, asked: Path | None, run_id: str, share: bool) -> None:
        asked = (asked or Path("results", f"{time.strftime('%Y%m%d-%H%M%S')}-{run_id}")).absolute()
        self.full = private_twin(asked) if share else asked
        self._shared = asked if share else None
        if share and (other := next(asked.glob(f"*/**/{RESULT}"), None)):
            raise InputError(
                f"--share: {other.parent} would be sent too. Give --results a folder of its own."
            )

    def __str__(self) -> str:
        return (
            f"{self._shared}, to share\nIn full, with evidence: {self.full}"
            if self._shared
            else str(self.full)
        )

    def prepare(self, evidence: Mapping[str, Path] | None = None) -> None:
        """Earlier evidence gives way to this, which may itself be in the folder."""
        with _writing(self.full):
            self.full.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".", dir=self.full) as staging:
                for name, source in (evidence or {}).items():
                    shutil.copytree(source, Path(staging, name), symlinks=True)
                folder.prepare(self.full, "")
                for staged in Path(staging).iterdir():
                    shutil.rmtree(self.full / EVIDENCE / staged.name, ignore_errors=True)
                    staged.rename(self.full / EVIDENCE / staged.name)
        if self._shared:
            with _writing(self._shared):
                self._clear(folder.prepare(self._shared, "") / EVIDENCE)

    def forget(self) -> None:
        for results in filter(None, [self.full, self._shared]):
            with _writing(results):
                folder.forget(results)

    def set_aside(self, cell_id: str, number: int) -> None:
        """A try's evidence must not pass for the next one's."""
        evidence = self.full / EVIDENCE / cell_id
        with _writing(self.full), suppress(FileNotFoundError):
            aside = evidence.with_name(f"{cell_id}_try-{number}")
            shutil.rmtree(aside, ignore_errors=True)
            evidence.rename(aside)

    def write(self, run: RunResult) -> None:
        folder.write(self.full, run)
        if self._shared:
            from gpuqual.reports.share import for_sharing

            folder.write(self._shared, for_sharing(run))

    def _clear(self, evidence: Path) -> None:
        """What is still there is not gpuqual's to delete, or to send."""
        if any(evidence.iterdir()):
            shutil.move(evidence, tempfile.mkdtemp(prefix="moved-", dir=self.full))
        else:
            evidence.rmdir()


def evidence_of(results: Path, cell_id: str) -> dict[str, Path]:
    """A cell's folders, by what follows its id in their names. No path is made of a stranger's id."""
    return {
        path.name.removeprefix(cell_id): path
        for path in results.glob(f"{EVIDENCE}/*")
        if path.name.partition("_try-")[0] == cell_id and path.is_dir() and not path.is_symlink()
    }


@contextmanager
def _writing(results: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write results to {results}: {error.strerror or error}.") from None
