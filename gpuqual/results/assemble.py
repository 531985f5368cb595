"""Joins what the chain found with how the tests went. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpuqual.matrix.cell import Cell
from gpuqual.provisioning import load_provisioner
from gpuqual.results.model import CellResult, Diagnosis, TestResult

_UNFINISHED = Diagnosis(
    link=None, cause="unfinished", summary="The run ended before this cell was judged.", fix="Run it again."
)
_NO_CHAIN = Diagnosis(
    link=None,
    cause="chain-not-run",
    summary="No test that ran asked for the chain, so no link was judged.",
    fix="Include the suites: pytest --pyargs gpuqual.suites.",
)


@dataclass(frozen=True)
class Tested:
    result: TestResult
    trouble: Diagnosis | None = None  # what made it an error


def unstarted(cell: Cell) -> CellResult:
    fake = load_provisioner(cell.provisioner).fake_hardware
    return CellResult(id=cell.id, hardware="fake" if fake else "real", spec=cell.spec())


def with_tests(cell: CellResult, tested: Sequence[Tested], complete: bool) -> CellResult:
    """A cell qualifies only if its chain holds, every test ran, and none failed or broke."""
    cell = cell.model_copy(update={"tests": [each.result for each in tested]})
    failed = [each.result for each in tested if each.result.outcome == "failed"]
    broken = [each for each in tested if each.result.outcome == "error"]
    if cell.verdict == "failed":
        return cell
    if failed:
        cell.verdict = "failed"
        cell.diagnosis = Diagnosis(
            link=None,
            cause="test-failed",
            summary=f"The test {failed[0].id} failed"
            + f", and {len(failed) - 1} more" * (len(failed) > 1)
            + ".",
            fix="Read its message.",
            evidence=failed[0].message.splitlines()[:12],
        )
    elif broken or not complete or cell.verdict != "qualified":
        cell.verdict = "inconclusive"
        trouble = next((each.trouble for each in broken if each.trouble), None)
        cell.diagnosis = cell.diagnosis or trouble or (_NO_CHAIN if complete else _UNFINISHED)
    return cell
