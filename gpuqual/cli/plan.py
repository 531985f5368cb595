"""`plan`."""

import json
from dataclasses import asdict
from pathlib import Path

from rich.console import Console

from gpuqual.cli.spending import describe_costs
from gpuqual.planning import Planned, costs, plan
from gpuqual.redact import redact, redact_data
from gpuqual.results.terminal import plain


def show_plan(matrix: Path | None, globs: list[str], as_json: bool, offline: bool) -> int:
    planned = plan(matrix, globs, online=not offline)
    spending = costs(planned, online=not offline)
    if as_json:
        most = [{key: asdict(cost)[key] for key in ("what", "count", "hours")} for cost in spending]
        print(json.dumps({"cells": [_as_json(each) for each in planned], "costs": most}, indent=1))
    else:
        console = Console(soft_wrap=True)
        for each in planned:
            _show(console, each)
        if spending:
            console.print(plain(f"\n{describe_costs(spending)}"))
    errors = [finding for each in planned for finding in each.errors]
    return 1 if any(not error.inconclusive for error in errors) else 3 if errors else 0


def _as_json(planned: Planned) -> dict[str, object]:
    keys = ("severity", "cause", "summary", "fix")
    findings = [{key: getattr(finding, key) for key in keys} for finding in planned.findings]
    return {"id": planned.cell.id, "spec": planned.cell.spec(), "findings": redact_data(findings)}


def _show(console: Console, planned: Planned) -> None:
    console.print(plain(planned.cell.id, "bold"))
    console.print(plain("  " + ", ".join(f"{key}: {value}" for key, value in planned.cell.spec().items())))
    for finding in planned.findings:
        said = redact(f"  {finding.severity} ({finding.cause}): {finding.summary} {finding.fix}")
        console.print(plain(said, "failed" if finding.severity == "error" else "inconclusive"))
