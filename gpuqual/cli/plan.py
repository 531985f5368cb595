"""`plan`."""

import json
from pathlib import Path

from rich.console import Console

from gpuqual.planning import plan
from gpuqual.results.terminal import plain


def show_plan(matrix: Path | None, globs: list[str], as_json: bool) -> int:
    planned = plan(matrix, globs)
    if as_json:
        keys = ("severity", "cause", "summary", "fix")
        cells = [
            {
                "id": each.cell.id,
                "spec": each.cell.spec(),
                "findings": [{key: getattr(finding, key) for key in keys} for finding in each.findings],
            }
            for each in planned
        ]
        print(json.dumps({"cells": cells}, indent=1))
    else:
        console = Console(soft_wrap=True)
        for each in planned:
            console.print(plain(each.cell.id, "bold"))
            console.print(
                plain("  " + ", ".join(f"{key}: {value}" for key, value in each.cell.spec().items()))
            )
            for finding in each.findings:
                style = "failed" if finding.severity == "error" else "inconclusive"
                console.print(
                    plain(f"  {finding.severity} ({finding.cause}): {finding.summary} {finding.fix}", style)
                )
    return int(any(finding.severity == "error" for each in planned for finding in each.findings))
