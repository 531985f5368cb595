"""The one file of an evidence folder that is gpuqual's own: what the cluster's objects don't say."""

from pydantic import BaseModel

from gpuqual.diagnosis.view import Expectation, Wanted
from gpuqual.probe.job import Request

EVIDENCE_INDEX = "gpuqual-evidence.json"
FORMAT = 1


class SavedProbe(BaseModel):
    job: str
    request: Request
    refusal: str = ""


class Index(BaseModel):
    format: int = FORMAT
    at: float
    wanted: Wanted
    expected: list[Expectation]
    probes: list[SavedProbe]
