"""A report from a file of ratings, with no database, study or server."""

from pathlib import Path

from eqbench.reports.analysis import Report, analyse
from eqbench.reports.audit.assembly import dataset_from
from eqbench.reports.audit.options import Reading
from eqbench.studies.plan.analysis import Analysis

__all__ = ["Reading", "audit"]


def audit(path: Path, reading: Reading, analysis: Analysis) -> Report:
    dataset, assumptions = dataset_from(path, reading)
    source = {
        "study": path.name,
        "progress": None,
        "plan": None,
        "split": None,
        "exclusions": None,
        "accuracy": None,
        "assumptions": assumptions,
    }
    return (
        source
        | {"rubric_hash": reading.rubric.digest if reading.rubric else None}
        | analyse(dataset, analysis, provisional=False)
    )
