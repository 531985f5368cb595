"""Judges a saved evidence folder again, with the code that judged it live."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from gpuqual.chain.attempt import Attempt
from gpuqual.chain.judge import judge
from gpuqual.chain.views import Views, worth_reading
from gpuqual.diagnosis.catalog import Catalog
from gpuqual.diagnosis.clue import Clue
from gpuqual.errors import InputError
from gpuqual.evidence.index import FORMAT, Index, SavedProbe
from gpuqual.files import read_text
from gpuqual.kube.state import ClusterState
from gpuqual.pasted.structure import Structure

_MAX_BYTES = 64 << 20


def replay(index_file: Path, files: set[Path], catalog: Catalog) -> Iterator[Clue]:
    """`files` are those that may be read."""
    folder = index_file.parent
    texts = {path.relative_to(folder).as_posix(): path for path in files if path.is_relative_to(folder)}

    def text(name: str) -> str | None:
        return read_text(texts[name], _MAX_BYTES) if name in texts else None

    try:
        index = Index.model_validate_json(read_text(index_file, _MAX_BYTES))
    except ValidationError:
        raise InputError(
            f"{index_file.name} is damaged. Remove it, and the rest is read as plain text."
        ) from None
    if index.format > FORMAT:
        raise InputError(f"{index_file.name} was written by a newer gpuqual.")
    structure = Structure(catalog)
    for name in texts:
        with suppress(ValueError, KeyError, TypeError):
            for raw in json.loads(text(name) or "")["items"] if name.endswith(".json") else ():
                structure.add(raw)

    state, own = structure.state, {probe.job for probe in index.probes}
    views = Views(state, catalog, index.wanted, index.at)
    for expected in index.expected:
        logs = {
            pod.key: {each.name: text(f"logs/{pod.key}/{each.name}.log") or "" for each in worth_reading(pod)}
            for pod in state.pods_on(expected.name)
        }
        host = {name: text(name) or "" for name in sorted(texts) if name.startswith(f"host/{expected.name}/")}
        probes = [probe for probe in index.probes if probe.request.node == expected.name]
        attempts = [_attempt(probe, state, text) for probe in probes]
        if clue := judge(views.of(expected, logs, host, own.__contains__), attempts).clue:
            yield clue


def _attempt(probe: SavedProbe, state: ClusterState, text: Callable[[str], str | None]) -> Attempt:
    pod = state.probe_pods.get(probe.job)
    events = state.events_about(f"Pod/{pod.key}" if pod else f"Job/{probe.job}")
    return Attempt(
        probe.job,
        probe.request,
        probe.refusal,
        pod,
        tuple(events),
        text(f"logs/{pod.key}/probe.log") if pod else None,
    )
