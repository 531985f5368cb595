import io
from xml.etree import ElementTree

import pytest
from builders import Scene, node, nvidia_log
from rich.console import Console

from gpuqual.diagnosis.catalog import load_catalog
from gpuqual.pasted.diagnose import diagnose
from gpuqual.results import folder
from gpuqual.results.assemble import Tested as Outcome
from gpuqual.results.assemble import with_tests
from gpuqual.results.junit import junit
from gpuqual.results.model import CellResult, Diagnosis, RunResult, TestResult, overall
from gpuqual.results.terminal import show_run

HOSTILE = "<b>[red]&\x1b[2J\x00]]>"


def cell(verdict="qualified", **more):
    return CellResult(id="cell", verdict=verdict, hardware="fake", spec={}, **more)


def run(*cells):
    return RunResult(
        verdict=overall(each.verdict for each in cells), gpuqual="1", run="r", started="", cells=list(cells)
    )


@pytest.mark.parametrize(
    ("chain", "outcomes", "complete", "verdict"),
    [
        ("qualified", ["passed", "skipped"], True, "qualified"),
        ("qualified", ["passed"], False, "inconclusive"),
        ("qualified", ["passed", "error"], True, "inconclusive"),
        ("qualified", ["error", "failed"], False, "failed"),
        ("inconclusive", ["passed"], True, "inconclusive"),
        ("failed", ["passed"], True, "failed"),
    ],
)
def test_a_cell_needs_its_chain_and_all_its_tests(chain, outcomes, complete, verdict):
    tested = [Outcome(TestResult(id="t", outcome=outcome)) for outcome in outcomes]
    assert with_tests(cell(chain), tested, complete).verdict == verdict


def test_what_the_cell_demands_can_t_be_deselected():
    demanding = cell().model_copy(update={"spec": {"workload": {"image": "x"}}})
    verdicts = [
        with_tests(demanding, [Outcome(TestResult(id=name, outcome="passed"))], True).verdict
        for name in ("test_chain.py::test_node", "test_workload.py::test_workload")
    ]
    assert verdicts == ["inconclusive", "qualified"]


def test_diagnose_gives_the_worst_of_several_results(tmp_path):
    broken = cell("failed", diagnosis=Diagnosis(link=None, cause="test-failed", summary="It failed."))
    for name, each in (("a", broken), ("b", cell())):
        folder.write(folder.prepare(tmp_path / name, "run"), run(each))
    assert diagnose([str(tmp_path)], load_catalog()).verdict == "failed"
    assert "fake hardware" in diagnose([str(tmp_path / "b")], load_catalog()).summary


def test_failed_wins_over_inconclusive_and_nothing_is_no_pass():
    assert [overall(each) for each in (["inconclusive", "failed"], ["qualified", "inconclusive"], [])] == [
        "failed",
        "inconclusive",
        "inconclusive",
    ]


def test_junit_is_never_green_for_a_cell_that_was_not_judged():
    assert ElementTree.fromstring(junit(run(cell("inconclusive")))).get("errors") == "1"


def test_logs_stay_text_in_xml_and_on_the_terminal():
    diagnosis = Diagnosis(link=None, cause="x", summary=HOSTILE, evidence=[HOSTILE])
    result = run(
        cell("failed", diagnosis=diagnosis, tests=[TestResult(id=HOSTILE, outcome="failed", message=HOSTILE)])
    )
    assert ElementTree.fromstring(junit(result)).find(".//failure").text.startswith("<b>[red]&")
    shown = io.StringIO()
    show_run(Console(file=shown), result)
    assert "<b>[red]&" in shown.getvalue()
    assert "\x1b" not in shown.getvalue()


def test_the_table_cuts_nothing_on_a_narrow_terminal():
    shown = io.StringIO()
    show_run(
        Console(file=shown, width=30), run(cell(nodes=[Scene(node()).probe(nvidia_log()).judged.result]))
    )
    assert shown.getvalue().splitlines()[1].split()[:3] == ["cell", "fake", "ok"]
    assert "qualified" in shown.getvalue().splitlines()[1]


def test_a_reused_folder_loses_our_old_evidence_and_nothing_else(tmp_path):
    for name in ("evidence/old-cell/gpuqual-evidence.json", "evidence/theirs/photo.png", "notes.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    folder.prepare(tmp_path, "run")
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} == {"photo.png", "notes.txt"}
