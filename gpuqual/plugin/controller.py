"""The part of the plugin that owns a run: its folder, its results, and the clean-up at its end."""

import os
import signal
from contextlib import ExitStack, suppress
from typing import Any

import pytest
from rich.console import Console

from gpuqual.errors import GpuqualError
from gpuqual.journal import RunDirectory
from gpuqual.plugin.tally import Tally
from gpuqual.results import folder
from gpuqual.results.model import RunResult
from gpuqual.results.terminal import show_run
from gpuqual.run import Options, Run
from gpuqual.signals import interruptible, undisturbed


class Controller:
    run: Run

    def __init__(self, options: Options) -> None:
        self.options = options
        self.result: RunResult | None = None
        self.write_error: OSError | None = None
        self._directory: RunDirectory | None = None
        self._workers: dict[str, int] = {}  # their process ids
        self._exits = ExitStack()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if session.config.option.collectonly:
            return
        self._exits.enter_context(interruptible())
        try:
            self._directory = RunDirectory.create()
            self.options.results = folder.prepare(self.options.results, self._directory.id)
        except GpuqualError as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR if error.exit_code == 2 else error.exit_code)
        self.run = Run(options=self.options, directory=self._directory.path)
        self._tally = Tally(self.run)
        # At once, so that an earlier run's verdict can't outlive a run that is killed.
        self._write(self._tally.result(self._tally.cells(), [], finished=False))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["gpuqual"] = self.run.model_dump_json()
        if node.gateway.spec.popen:
            asking = node.gateway.remote_exec("import os; channel.send(os.getpid())")
            self._workers[node.gateway.id] = asking.receive()
            asking.waitclose()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._tally.add(report):
            self._write(self._tally.result(self._tally.cells(), [], finished=False))

    def pytest_keyboard_interrupt(self) -> None:
        """xdist gives a worker 10 s to tear down, which is too little. The journal is swept instead."""
        for pid in self._workers.values():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._workers.pop(node.gateway.id, None)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self) -> Any:
        with undisturbed():
            try:
                return (yield)
            finally:
                self._finish()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.result:
            terminalreporter.section("gpuqual")
            console = Console(force_terminal=terminalreporter.hasmarkup)
            with console.capture() as shown:
                show_run(console, self.result)
            where = f"could not be written: {self.write_error}" if self.write_error else self.options.results
            terminalreporter.write_line(f"{shown.get()}Results: {where}")

    def pytest_unconfigure(self) -> None:
        self._finish()
        self._exits.close()

    def _finish(self) -> None:
        directory, self._directory = self._directory, None
        if not directory:
            return
        try:
            cells = self._tally.cells() if hasattr(self, "_tally") else None
        finally:
            kept, leftovers = (directory.keep(), []) if self.options.keep else ([], directory.close())
        if cells:
            self._write(self._tally.result(cells, leftovers, finished=True).model_copy(update={"kept": kept}))

    def _write(self, result: RunResult) -> None:
        assert self.options.results
        self.result, self.write_error = folder.masked(result), None
        try:
            folder.write(self.options.results, self.result)
        except OSError as error:
            self.write_error = error
