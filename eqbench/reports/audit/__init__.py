"""A report from a file of ratings, with no database, study or server."""

from dataclasses import replace
from pathlib import Path

from eqbench.reports.analysis.report import Report, analyse
from eqbench.reports.audit.assembly import dataset_from
from eqbench.reports.audit.options import ReadOptions
from eqbench.reports.results import Result
from eqbench.studies.plan.analysis import Analysis

__all__ = ["ReadOptions", "audit"]


class _StudyKeys(Result):
    study: object
    progress: object
    plan: object
    split: object
    exclusions: object
    accuracy: object


class AuditReport(Report, _StudyKeys):
    """An audit's JSON begins with the keys that only a study fills in."""


def audit(path: Path, options: ReadOptions, analysis: Analysis) -> Report:
    dataset, assumptions = dataset_from(path, options)
    report = AuditReport(**vars(analyse(path.name, dataset, analysis, provisional=False)))
    return replace(report, assumptions=assumptions, rubric_hash=options.rubric.digest if options.rubric else None)
