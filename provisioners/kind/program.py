"""Runs the real `kind`. It is always told of a private kubeconfig, since it would edit the user's."""

import fcntl
import os
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from gpuqual.errors import Inconclusive

from ..containers.engine import Engine, sentence
from ..programs.cache import installed_or_fetched

_CLUSTER_LABEL = "io.x-k8s.kind.cluster"
_SECONDS = 900
_STRAGGLER_SECONDS = 45


def create(kind: Path, engine: Engine, name: str, config: Path, kubeconfig: Path, marker: Path) -> None:
    """Until kind is done, `marker` exists, and kind and its children hold a lock on it."""
    with marker.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _run(
            kind,
            engine,
            ["create", "cluster", f"--name={name}", f"--config={config}"],
            kubeconfig,
            lock.fileno(),
        )
    marker.unlink()


def delete(engine: Engine, name: str, marker: Path) -> None:
    _outwait_creation(marker)
    label = f"{_CLUSTER_LABEL}={name}"
    if not engine.containers(label):
        return
    kind = installed_or_fetched("kind", lambda doing, done=None: None)
    with tempfile.TemporaryDirectory() as scratch:
        _run(kind, engine, ["delete", "cluster", f"--name={name}"], Path(scratch, "kubeconfig"))
    if remaining := engine.containers(label):
        raise Inconclusive("kind-failed", f"kind left {', '.join(remaining)} behind.")


def _outwait_creation(marker: Path) -> None:
    """A kind that was cut short, or whose gpuqual was killed, may yet make a container."""
    with suppress(FileNotFoundError), marker.open() as lock:
        deadline = time.monotonic() + _STRAGGLER_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(0.1)


def _run(kind: Path, engine: Engine, arguments: list[str], kubeconfig: Path, *descriptors: int) -> None:
    failure = f"kind could not {arguments[0]} the cluster"
    try:
        # In a session of its own, so that Ctrl-C reaches gpuqual alone.
        process = subprocess.Popen(
            [kind, *arguments, f"--kubeconfig={kubeconfig}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=engine.environment | {"KUBECONFIG": str(kubeconfig)},
            errors="replace",
            start_new_session=True,
            pass_fds=descriptors,
        )
    except OSError as error:
        raise Inconclusive("kind-failed", f"{failure}: {kind}: {error.strerror}.") from None
    with process:
        try:
            said = process.communicate(timeout=_SECONDS)[0].strip().splitlines()
        except subprocess.TimeoutExpired:
            raise Inconclusive("kind-failed", f"{failure} in {_SECONDS} s.") from None
        finally:
            if process.poll() is None:
                _end(process)
    if process.returncode:
        error_line = next((line for line in said if line.startswith("ERROR")), f"status {process.returncode}")
        fix = "See https://kind.sigs.k8s.io/docs/user/known-issues/."
        raise Inconclusive(
            "kind-failed", f"{failure}: {sentence(error_line.removeprefix('ERROR:'))}", fix, said[-12:]
        )


def _end(process: "subprocess.Popen[str]") -> None:
    """kind first, and its children a moment later: an engine finishes a request whose client has gone."""
    process.kill()
    process.wait()
    deadline = time.monotonic() + 5
    with suppress(ProcessLookupError, PermissionError):
        while time.monotonic() < deadline:
            os.killpg(process.pid, 0)
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
