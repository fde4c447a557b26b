"""A report from a file of ratings, with no database, study or server."""

from dataclasses import replace
from pathlib import Path

from eqbench.reports.analysis.report import Report, analyse
from eqbench.reports.audit.assembly import dataset_from
from eqbench.reports.audit.options import Reading
from eqbench.reports.results import Result
from eqbench.studies.plan.analysis import Analysis

__all__ = ["Reading", "audit"]


class _StudyKeys(Result):
    study: object
    progress: object
    plan: object
    split: object
    exclusions: object
    accuracy: object


class AuditReport(Report, _StudyKeys):
    """An audit's JSON begins with the keys that only a study fills in."""


def audit(path: Path, reading: Reading, analysis: Analysis) -> Report:
    dataset, assumptions = dataset_from(path, reading)
    report = AuditReport(**vars(analyse(path.name, dataset, analysis, provisional=False)))
    return replace(report, assumptions=assumptions, rubric_hash=reading.rubric.digest if reading.rubric else None)
