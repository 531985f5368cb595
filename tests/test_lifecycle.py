"""However a run ends, nothing is left running, and nothing passes."""

import json
import signal
import subprocess

import pytest
from support import GPUQUAL, alive, descendants, eventually, gpuqual

pytestmark = pytest.mark.cluster


@pytest.mark.parametrize(("sent", "cells"), [(signal.SIGINT, 1), (signal.SIGTERM, 2), (signal.SIGKILL, 2)])
def test_a_signal(tmp_path, monkeypatch, sent, cells):
    monkeypatch.setenv("GPUQUAL_STATE_DIR", str(tmp_path / "state"))
    (tmp_path / "m.yaml").write_text(
        f"fault: plugin-missing\ntimeout: 300\nmatrix: {{gpus: {[1, 2][:cells]}}}"
    )
    log = tmp_path / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*GPUQUAL, "run", "m.yaml", "--results", "out"], cwd=tmp_path, stdout=output, stderr=output
        )
    try:
        eventually(lambda: log.read_text().count("likeliest cause so far: plugin-missing") >= cells)
        started = descendants(process.pid)
        process.send_signal(sent)
        code = process.wait(60)
    finally:
        process.kill()
    assert len(started) > 6 * cells
    assert json.loads((tmp_path / "out/result.json").read_text())["verdict"] == "inconclusive"
    if sent == signal.SIGKILL:
        eventually(lambda: not alive(started))
        assert gpuqual("cleanup", "--yes").code == 0
    else:
        assert (code, alive(started), "Traceback" in log.read_text()) == (3, set(), False)
    assert list((tmp_path / "state/runs").iterdir()) == []
