"""Reads the hosts of broken nodes, with a privileged pod on each."""

import json
import re
import time
from contextlib import suppress

from gpuqual.chain.engine import Engine
from gpuqual.chain.probe_pod import before_it_ran
from gpuqual.diagnosis.clue import Patience
from gpuqual.probe.job import Request

_PREFIX = "gpuqual-host "
_SECONDS = 45  # it may have to pull the slim image


def inspect_hosts(engine: Engine, names: list[str]) -> list[str]:
    """Judges each node again with what was found. Returns notes on the hosts that could not be read."""
    lock, notes = engine.observer.lock, []
    views = {
        name: view
        for name in names
        if (view := engine.standings[name].view) and view.node and view.node.ready
    }
    with lock:
        # The slim image serves for any vendor.
        jobs = {
            name: engine.probes.start(Request(name, "nvidia", "", 0, inspect_host=True)) for name in views
        }
        deadline = time.monotonic() + _SECONDS
        while jobs:
            for name, job in list(jobs.items()):
                attempt = engine.probes.attempt(name, job)
                early = before_it_ran(views[name], attempt)
                clue = early and early.clue
                stuck = (
                    early and clue and (early.over or not clue.inconclusive or clue.patience < Patience.FULL)
                )
                if attempt.log is not None and not early:
                    engine.reconsider(
                        name, {f"host/{name}/{file}": text for file, text in host_files(attempt.log).items()}
                    )
                elif stuck or time.monotonic() > deadline:
                    why = clue.evidence[0] if clue and clue.evidence else "its pod did not finish"
                    notes.append(f"The host of {name} could not be read: {why}")
                else:
                    continue
                engine.probes.abandon(jobs.pop(name))
            lock.wait(0.5 if jobs else 0)
    return notes[:1]


def host_files(log: str) -> dict[str, str]:
    """The names come from a node that is not trusted, so each becomes one plain file name."""
    files = {}
    for line in log.splitlines():
        with suppress(ValueError, TypeError):
            name, content = json.loads(line.removeprefix(_PREFIX))
            files[re.sub(r"[^A-Za-z0-9.-]+", "_", name).strip(".")[-100:] or "unnamed"] = str(content)
    return files
