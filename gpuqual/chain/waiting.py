"""Stop on proof, wait on progress. On a cluster of ours everything is new, so everything is progress."""

from gpuqual.diagnosis.clue import UNKNOWN, Clue, Patience
from gpuqual.diagnosis.view import View

BRIEF_SECONDS = 5
BOOT_SECONDS = 20 * 60  # about what NVIDIA's operator allows a driver build
_RECENT_SECONDS = 90
_ON_ITS_WAY = ("probe-unfinished", "logs-unavailable", "node-booting", "gpus-busy")


def _age(view: View) -> float:
    machine = view.claim or view.node
    return view.now - machine.created if machine else float("inf")


def is_booting(view: View, clue: Clue) -> bool:
    """Youth alone excuses nothing: something must be seen to be on its way."""
    if view.wanted.owned or clue.inconclusive or clue.patience < Patience.FULL or _age(view) > BOOT_SECONDS:
        return False
    if clue.link == "node":
        ready = view.node.conditions.get("Ready") if view.node else None
        return not ready or ready.status == "False"  # Unknown: it was up, and went silent
    if view.node and view.now - view.node.created < _RECENT_SECONDS and _stack_is_coming(view, clue):
        return True
    starting = [pod for pod in view.stack if not pod.settled and not pod.deleting]
    failing = [pod for pod in starting if pod.stuck_at and pod.stuck_at.failing]
    installing = any(pod.role in ("driver", "toolkit") and pod not in failing for pod in starting)
    warned = any(view.events.get(f"Pod/{pod.key}") for pod in starting)
    at_fault = any(pod.role == "driver" for pod in failing)
    return (
        clue.link in ("driver", "runtime", "resource")
        and not at_fault
        and (installing or bool(starting and not failing and not warned))
    )


def _stack_is_coming(view: View, clue: Clue) -> bool:
    """To a node that has only just joined, and so has no pod of it yet, or runs its plugin on the host."""
    labelling = clue.cause == "gpu-label-missing" and any(
        each.component.role == "discovery" for each in view.daemonsets
    )
    return (
        labelling or clue.cause == "host-plugin-not-registered" or (clue.cause == UNKNOWN and not view.stack)
    )


def patience_for(view: View, clue: Clue) -> Patience:
    """On a cluster that has long been as it is, waiting would only delay the verdict."""
    if clue.patience < Patience.FULL or view.wanted.owned or view.wanted.patient or clue.cause in _ON_ITS_WAY:
        return clue.patience
    changing = [
        pod
        for pod in view.stack
        if view.now - pod.created < (_RECENT_SECONDS if pod.settled else BOOT_SECONDS) and not pod.deleting
    ]
    changing += [pod for pod in view.operators if view.now - pod.created < _RECENT_SECONDS]
    young_and_tainted = _age(view) < BOOT_SECONDS and view.taints("startup")
    return Patience.FULL if changing or young_and_tainted else Patience.BRIEF
