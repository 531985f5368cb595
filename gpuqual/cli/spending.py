"""Says what a run may cost, and asks."""

import sys
from collections.abc import Sequence

from gpuqual.errors import InputError
from gpuqual.provisioning import Cost


def describe_costs(costs: Sequence[Cost]) -> str:
    lines = [f"  {cost.count} x {cost.what}, for at most {cost.hours:g} hours in all" for cost in costs]
    return "\n".join(["The run can use, before any time that suites or your own tests take:", *lines])


def confirm_spending(costs: Sequence[Cost], yes: bool, flag: str = "--yes") -> None:
    if not costs:
        return
    print(describe_costs(costs), file=sys.stderr)
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError(f"this run costs money. Give {flag} to agree to that.")
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("nothing was created.")
