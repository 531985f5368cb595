"""A run writes down each thing before making it, so that another process can remove it."""

import fcntl
import json
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuqual.files import state_dir, write_atomically, writing_state
from gpuqual.provisioning import load_provisioner

FORMAT = 1


@dataclass(frozen=True)
class Leftover:
    path: Path
    provisioner: str
    description: str
    data: Mapping[str, Any]

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)


class Journal:
    """One file for each thing, so that workers never share a file."""

    def __init__(self, run_directory: Path) -> None:
        self._directory = run_directory / "journal"

    def record(self, provisioner: str, description: str, data: Mapping[str, Any]) -> Leftover:
        path = self._directory / f"{time.time_ns()}-{secrets.token_hex(4)}.json"
        entry = {"format": FORMAT, "provisioner": provisioner, "description": description, "data": data}
        with writing_state(self._directory):
            self._directory.mkdir(exist_ok=True)
            write_atomically(path, json.dumps(entry))
        return Leftover(path, provisioner, description, data)

    def read(self) -> tuple[list[Leftover], list[str]]:
        """The entries, newest first, and what is wrong with those that can't be read."""
        leftovers, problems = [], []
        for path in sorted(self._directory.glob("*.json"), reverse=True):
            try:
                entry = json.loads(path.read_text())
                if entry["format"] > FORMAT:
                    problems.append(f"{path} was written by a newer gpuqual.")
                else:
                    leftovers.append(
                        Leftover(path, entry["provisioner"], entry["description"], entry["data"])
                    )
            except FileNotFoundError:
                continue  # its owner has just removed the thing
            except (OSError, ValueError, KeyError, TypeError):
                problems.append(f"{path} is not a readable journal entry.")
        return leftovers, problems

    def sweep(self) -> list[str]:
        """Remove everything, going on past errors. Returns what remains, and why."""
        leftovers, remaining = self.read()
        for leftover in leftovers:
            try:
                load_provisioner(leftover.provisioner).remove(leftover.data)
                leftover.forget()
            except Exception as error:  # a damaged entry, too, must not keep the rest from being removed
                remaining.append(f"{leftover.description}: {error}")
        return remaining


class RunDirectory:
    """A run's private folder. Its lock tells `cleanup` that the run is alive."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = (path / "lock").open("a")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self._lock.close()
            raise

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def journal(self) -> Journal:
        return Journal(self.path)

    @classmethod
    def create(cls) -> "RunDirectory":
        runs, run_id = state_dir() / "runs", secrets.token_hex(4)
        with writing_state(runs):
            # Locked under a hidden name, so that `cleanup` never takes a starting run for a dead one.
            (runs / f".{run_id}").mkdir(0o700, parents=True)
            run = cls(runs / f".{run_id}")
            run.path = run.path.rename(runs / run_id)
        return run

    def close(self) -> list[str]:
        """Sweep the journal. The folder stays only if something remains."""
        remaining = self.journal.sweep()
        if not remaining:
            shutil.rmtree(self.path, ignore_errors=True)
        self.release()
        return remaining

    def keep(self) -> list[str]:
        """Leaves all that is journalled for `cleanup`, and says what that is."""
        kept = [leftover.description for leftover in self.journal.read()[0]]
        self.release() if kept else self.close()
        return kept

    def release(self) -> None:
        self._lock.close()


def is_live(run_id: str) -> bool:
    """Whether a run of this id is going on this machine."""
    try:
        RunDirectory(state_dir() / "runs" / Path(run_id).name).release()
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False


def dead_runs() -> Iterator[RunDirectory]:
    """The runs whose process is gone, each locked while the caller has it."""
    for path in sorted((state_dir() / "runs").glob("[!.]*")):
        try:
            run = RunDirectory(path)
        except (BlockingIOError, FileNotFoundError, NotADirectoryError):
            continue
        try:
            yield run
        finally:
            run.release()
