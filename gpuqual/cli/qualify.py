"""`run`, and the end of `check`: a thin front on pytest."""

import io
import os
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from rich.console import Console

from gpuqual.cli.fallback import built_in_matrix
from gpuqual.cli.progress import Display
from gpuqual.cli.spending import confirm_spending
from gpuqual.diagnosis.catalog import load_catalog
from gpuqual.errors import GpuqualError, InputError, suggest
from gpuqual.files import manifest
from gpuqual.matrix.cell import SUITES
from gpuqual.matrix.expand import load_matrix
from gpuqual.planning import Planned, chosen, costs, expanded, plan_entries, require_leave, runnable
from gpuqual.plugin import OPTIONS
from gpuqual.plugin.activate import CONTROLLER
from gpuqual.plugin.controller import Controller
from gpuqual.results.model import EXIT_CODES
from gpuqual.results.terminal import plain, show_run
from gpuqual.run import Options

_MOST_WORKERS = 8


@dataclass(frozen=True)
class Common:
    """The options that `run` and `check` share."""

    results: Path | None
    tests: list[Path]
    require_real: bool
    rules: list[Path]
    inspect_host: bool
    suites: list[str]
    allow_disruption: bool
    yes: bool = False
    keep: bool = False


def run_matrix(paths: list[Path], globs: list[str], workers: int | None, common: Common) -> int:
    tests = [path for path in paths if path.suffix == ".py" or path.is_dir()]
    matrices = [path for path in paths if path not in tests]
    if len(matrices) > 1:
        raise InputError(f"{matrices[1]}: give one matrix. A file of tests has a name that ends in .py.")
    entries = load_matrix(matrices[0]) if matrices else built_in_matrix()
    planned = plan_entries(chosen(expanded(entries, online=True), globs), online=True)
    return qualify(planned, workers, replace(common, tests=[*tests, *common.tests]))


def qualify(planned: list[Planned], workers: int | None, common: Common) -> int:
    cells = runnable(planned, common.require_real)
    for path in common.tests:
        if not path.is_dir() and not (path.is_file() and path.suffix == ".py"):
            raise InputError(f"{path}: not a Python file or a folder of tests.")
    cells = [cell.model_copy(update={"suites": (*cell.suites, *_suites(common.suites))}) for cell in cells]
    require_leave(cells, common.allow_disruption, common.keep)
    rules = tuple(path.absolute() for path in common.rules)
    if rules:
        load_catalog(rules)
    options = Options(
        cells=cells,
        results=common.results,
        tests=tuple(path.resolve() for path in common.tests),
        require_real=common.require_real,
        rules=rules,
        inspect_host=common.inspect_host,
        allow_disruption=common.allow_disruption,
        keep=common.keep,
        findings={each.cell.id: each.findings for each in planned},
    )
    confirm_spending(costs(planned), common.yes)
    os.environ.pop("PYTEST_ADDOPTS", None)  # a -k or -x in it would change the verdict
    with Display() as display, redirect_stdout(io.StringIO()) as transcript:
        front = _Front(options, display)
        code = pytest.main(_arguments(len(cells), workers, common.tests), [front])
    return _conclude(front, code, transcript.getvalue())


def _suites(given: list[str]) -> list[str]:
    names = [name for each in given for name in each.lower().replace(",", " ").split() if name != "or"]
    for name in names:
        if name not in (*SUITES, "all"):
            raise InputError(f"--suite: there is no suite '{name}'. {suggest(name, [*SUITES, 'all'])}")
    return names


def _arguments(cells: int, workers: int | None, tests: list[Path]) -> list[str]:
    workers = min(cells, workers if workers is not None else min(max(2, os.cpu_count() or 2), _MOST_WORKERS))
    arguments = ["-c", str(manifest("pytest.ini")), "--rootdir", Path.cwd().anchor, "-p", "no:cacheprovider"]
    if (
        workers > 1 or tests
    ):  # a test of the user's must not be able to end the process that gives the verdict
        arguments += ["-n", str(max(workers, 1))]
    if tests:
        folders = [path.resolve() if path.is_dir() else path.resolve().parent for path in tests]
        arguments += ["--confcutdir", os.path.commonpath([Path.cwd(), *folders])]
    else:
        arguments += ["--noconftest", "--disable-plugin-autoload", "-p", "gpuqual.plugin"]
        arguments += ["-p", "xdist.plugin"] * (workers > 1)
    return [*arguments, "--pyargs", "gpuqual.suites", *(str(path.resolve()) for path in tests)]


class _Front:
    """Hands the options to the plugin, and shows its progress."""

    controller: Controller | None = None

    def __init__(self, options: Options, display: Display) -> None:
        self._options, self._display = options, display
        self._exits = ExitStack()
        self.problems: list[str] = []

    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        config.stash[OPTIONS] = self._options

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.controller = session.config.pluginmanager.get_plugin(CONTROLLER)
        assert self.controller
        self._exits.enter_context(self._display.following(self.controller.run))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            said = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")]
            self.problems.append(
                "\n  ".join([f"cannot load /{report.nodeid}:", *(said or [report.longreprtext])])
            )

    def pytest_unconfigure(self) -> None:
        self._exits.close()


def _conclude(front: _Front, code: int, transcript: str) -> int:
    controller = front.controller
    if front.problems:
        raise InputError(front.problems[0])
    if not controller or not controller.result:  # pytest has said why
        return 2 if code == pytest.ExitCode.USAGE_ERROR else 3
    console, result = Console(), controller.result
    show_run(console, result)
    if code == pytest.ExitCode.INTERNAL_ERROR:
        raise GpuqualError(f"internal error: {transcript.strip().rpartition('INTERNALERROR> ')[2][:500]}")
    if controller.write_error:
        raise GpuqualError(
            f"cannot write the results to {controller.options.results}: {controller.write_error.strerror}."
        )
    console.print(plain(f"Results: {controller.options.results}"), soft_wrap=True)
    refused = all(
        cell.diagnosis and cell.diagnosis.cause == "bad-input" and not cell.nodes for cell in result.cells
    )
    return 2 if refused else EXIT_CODES[result.verdict]
