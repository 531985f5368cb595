"""Runs a test's own command on a node's GPUs, in the kind of pod that the chain found to work there."""

import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pytest

from gpuqual.chain.probe_pod import before_it_ran
from gpuqual.chain.waiting import BRIEF_SECONDS
from gpuqual.diagnosis.clue import Clue, Patience
from gpuqual.errors import Inconclusive, InputError, suggest
from gpuqual.probe.job import Request
from gpuqual.results.model import Diagnosis, NodeResult

if TYPE_CHECKING:
    from gpuqual.chain.engine import Engine


@dataclass(frozen=True)
class ProbeRun:
    node: str
    exit_code: int
    output: str


class RunProbe:
    """The `run_probe` fixture. Several threads may call it at once."""

    def __init__(self, engine: "Engine", seconds: float) -> None:
        self._engine = engine
        self._seconds = seconds

    def __call__(
        self,
        node: NodeResult | str,
        command: str | Sequence[str] = (),
        *,
        image: str | None = None,
        gpus: int = 1,
    ) -> ProbeRun:
        """Runs the command to its end, on the probe's image or on yours. A text is split as a shell would."""
        __tracebackhide__ = True
        name = node if isinstance(node, str) else node.name
        if name not in self._engine.standings:
            raise InputError(f"no GPU node is named '{name}'. {suggest(name, self._engine.standings)}")
        working = self._engine.standings[name].judgement.working
        if not working:
            raise Inconclusive(
                "node-not-qualified", f"No probe has worked on {name}, so this one is not run."
            )
        if not command and not image:
            raise InputError("run_probe needs a command, an image or both.")
        words = tuple(shlex.split(command) if isinstance(command, str) else command)
        return self._run(replace(working, units=gpus, image=image or "", command=words))

    def _run(self, request: Request) -> ProbeRun:
        __tracebackhide__ = True
        engine, began = self._engine, time.monotonic()
        with engine.observer.lock:
            job = engine.probes.start(request)
            try:
                while True:
                    view, attempt = engine.view(request.node), engine.probes.attempt(request.node, job)
                    early, waited = before_it_ran(view, attempt), time.monotonic() - began
                    if not early and attempt.pod and attempt.log is not None:
                        code = next(each.exit_code for each in attempt.pod.containers if each.name == "probe")
                        return ProbeRun(request.node, code or 0, attempt.log)
                    clue = early and early.clue
                    hopeless = (
                        early
                        and clue
                        and (early.over or (clue.patience < Patience.FULL and waited > BRIEF_SECONDS))
                    )
                    if hopeless or waited > self._seconds:
                        _give_up(request.node, clue or view.catalog.clue("probe-unfinished"))
                    engine.observer.lock.wait(1)
            finally:
                engine.probes.abandon(job)


def _give_up(node: str, clue: Clue) -> None:
    __tracebackhide__ = True
    if clue.inconclusive:
        raise Inconclusive(clue.cause, f"{node}: {clue.summary}", clue.fix, clue.evidence)
    pytest.fail(f"the pod does not run on {node}: {Diagnosis.of(clue)}", pytrace=False)
