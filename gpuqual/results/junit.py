"""junit.xml: a suite for each cell."""

import re
from xml.etree import ElementTree

from gpuqual.results.model import CellResult, RunResult, TestResult

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}


def junit(run: RunResult) -> str:
    root = ElementTree.Element("testsuites", name="gpuqual")
    for cell in run.cells:
        root.append(_suite(cell, run.started))
    for key in ("tests", "failures", "errors", "skipped"):
        root.set(key, str(sum(int(suite.attrib[key]) for suite in root)))
    ElementTree.indent(root)
    return _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode", xml_declaration=True)) + "\n"


def _suite(cell: CellResult, started: str) -> ElementTree.Element:
    tests = list(cell.tests)
    if cell.verdict != "qualified" and not any(test.outcome in ("failed", "error") for test in tests):
        # Or a CI system would show a cell that was never judged as green.
        outcome = "failed" if cell.verdict == "failed" else "error"
        tests.append(
            TestResult.model_validate({"id": "verdict", "outcome": outcome, "message": str(cell.diagnosis)})
        )
    outcomes: list[str] = [test.outcome for test in tests]
    counts = {"failures": "failed", "errors": "error", "skipped": "skipped"}
    suite = ElementTree.Element("testsuite", name=f"{cell.id} ({cell.hardware} hardware)", timestamp=started)
    suite.attrib |= {key: str(outcomes.count(outcome)) for key, outcome in counts.items()}
    suite.attrib |= {"tests": str(len(tests)), "time": f"{sum(test.seconds for test in tests):.3f}"}
    properties = ElementTree.SubElement(suite, "properties")
    for name, value in ({"verdict": cell.verdict, "hardware": cell.hardware} | cell.spec).items():
        ElementTree.SubElement(properties, "property", name=name, value=str(value))
    for test in tests:
        case = ElementTree.SubElement(
            suite, "testcase", classname=cell.id, name=test.id, time=f"{test.seconds:.3f}"
        )
        if test.outcome in _TAGS:
            detail = ElementTree.SubElement(
                case, _TAGS[test.outcome], message=test.message.partition("\n")[0]
            )
            detail.text = test.message
    return suite
