"""A report from a file of ratings, with no database, study or server."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from eqbench.errors import Refusal
from eqbench.reports.analysis.report import analyse
from eqbench.reports.audit.assembly import dataset_from
from eqbench.reports.audit_report import AuditReport
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.groups import with_reference
from eqbench.reports.leaderboard.assembly import leaderboard_of
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.readers.files import name_of
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.text import listed

__all__ = ["AuditReport", "ReadOptions", "audit"]


def audit(
    paths: Path | Sequence[Path],
    options: ReadOptions,
    analysis: Analysis,
    *,
    hidden_judges: Collection[str] = (),
    ranks_means: bool = True,
) -> AuditReport:
    """Reads files and folders, and audits their ratings."""
    dataset, assumptions = dataset_from(paths, options)
    report = audit_dataset(name_of(paths), dataset, options.rubric, analysis, hidden_judges, ranks_means=ranks_means)
    return replace(report, assumptions=assumptions)


def audit_dataset(
    name: str,
    dataset: Dataset,
    rubric: Rubric | None,
    analysis: Analysis,
    hidden_judges: Collection[str],
    *,
    ranks_means: bool = True,
) -> AuditReport:
    """Adds a leaderboard where models are known. Without `ranks_means` only pairs get one, which saves time."""
    dataset, analysis = _hiding(dataset, hidden_judges), with_reference(analysis, dataset, analysis.reference)
    report = AuditReport(**vars(analyse(name, dataset, analysis, provisional=False)))
    if _can_rank(dataset) and (ranks_means or dataset.unit.is_comparison):
        report = replace(report, leaderboard=leaderboard_of(report.study, dataset, analysis))
    return replace(report, rubric_hash=rubric.digest if rubric else None)


def _can_rank(dataset: Dataset) -> bool:
    """Scores on pairs that were not read as such are no model's own."""
    has_sides = any(item.model_b for item in dataset.items)
    return bool(dataset.labels["model"][1]) and has_sides == dataset.unit.is_comparison


def _hiding(dataset: Dataset, judges: Collection[str]) -> Dataset:
    hidden, known = {name.casefold() for name in judges}, {name.casefold() for name in dataset.judges}
    if unknown := hidden - known:
        others = f"only {listed(dataset.judges, 50)}" if known else "and no other"
        raise Refusal(f"--hide-judge {min(unknown)}: the file has no such judge, {others}.")
    return replace(dataset, raters=[rater._replace(hidden=rater.name.casefold() in hidden) for rater in dataset.raters])
