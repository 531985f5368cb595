"""Gives a pytest process its part in a run: the controller's, a worker's, or both."""

import pytest

from gpuqual.cli.spending import confirm_spending
from gpuqual.diagnosis.catalog import load_catalog
from gpuqual.errors import GpuqualError
from gpuqual.planning import costs, plan, require_leave, runnable
from gpuqual.plugin import OPTIONS, PARTICIPANT
from gpuqual.plugin.controller import Controller
from gpuqual.plugin.participant import Participant
from gpuqual.plugin.selection import MARKERS
from gpuqual.run import Options, Run

CONTROLLER = "gpuqual-controller"


def activate(config: pytest.Config, shared: str | None) -> None:
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    # A cell's tests must stay on one worker, and xdist needs telling in both kinds of process.
    if shared:
        config.option.loadgroup = True
        run = Run.model_validate_json(shared)
        participant = Participant(run.options, lambda: run)
    else:
        if getattr(config.option, "dist", "no") != "no":
            config.option.dist = "loadgroup"
        controller = Controller(config.stash.get(OPTIONS, None) or _options(config))
        config.pluginmanager.register(controller, CONTROLLER)
        participant = Participant(controller.options, lambda: controller.run)
    config.stash[PARTICIPANT] = participant
    config.pluginmanager.register(participant, "gpuqual-participant")


def _options(config: pytest.Config) -> Options:
    given = config.option
    try:
        rules = tuple(path.absolute() for path in given.gpuqual_rules)
        load_catalog(rules)
        planned = plan(given.gpuqual_matrix, given.gpuqual_cell, online=not given.collectonly)
        cells = runnable(planned, given.gpuqual_require_real)
        require_leave(cells, given.gpuqual_allow_disruption, given.gpuqual_keep)
        if not given.collectonly:
            confirm_spending(costs(planned), given.gpuqual_yes, "--gpuqual-yes")
    except GpuqualError as error:
        raise pytest.UsageError(str(error)) from None
    return Options(
        cells=cells,
        results=given.gpuqual_results,
        require_real=given.gpuqual_require_real,
        rules=rules,
        allow_disruption=given.gpuqual_allow_disruption,
        inspect_host=given.gpuqual_inspect_host,
        keep=given.gpuqual_keep,
        findings={each.cell.id: each.findings for each in planned},
    )
