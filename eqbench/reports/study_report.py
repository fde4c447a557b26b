"""A study's report. The command line's has imported raters' names, and the console's has pseudonyms."""

from collections import Counter
from dataclasses import replace
from functools import partial

from eqbench.errors import Refusal
from eqbench.reports.accuracy import accuracy_of
from eqbench.reports.analysis.dimension import main_figures
from eqbench.reports.analysis.report import Exclusions, Report, analyse
from eqbench.reports.analysis.steps import StudyState
from eqbench.reports.cache import CachedResult
from eqbench.reports.calibration.study import with_calibrated_judges
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.datasets.groups import with_reference
from eqbench.reports.formats.drawn import DrawnReport
from eqbench.reports.parts import Parts
from eqbench.reports.progress import progress_of
from eqbench.reports.results.study import Round, StampedPlan
from eqbench.reports.translations import translations_used
from eqbench.reports.tuning import split_of, with_tuning_steps
from eqbench.studies.models import Rater, Study
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.plan.opening import plan_changes


def computed_report(
    study: Study,
    *,
    for_tuning: bool = False,
    named: bool = False,
    reference: str | None = None,
    parts: Parts | None = None,
) -> Report:
    """`reference` names a group of raters in place of the plan's."""
    progress, set_aside = progress_of(study), study.items.regular().planned().filter(for_tuning=True).count()
    if for_tuning and not set_aside:
        raise Refusal(f'No items are set aside for tuning. "eqbench split {study.name} --tuning N" does that.')
    opened_at = study.opened_at.isoformat(timespec="seconds") if study.opened_at else None
    dataset = replace(dataset_of(study, for_tuning=for_tuning, named=named), parts=parts or Parts())
    analysis, provisional = with_reference(study.analysis, dataset, reference), for_tuning or not progress.plan_is_met
    dataset, calibrated = (dataset, {}) if for_tuning else with_calibrated_judges(study, dataset, analysis)
    state = StudyState(study.name, study.ratings_per_item, progress, study.design.has_judges)
    report = analyse(study.name, dataset, analysis, provisional=provisional, study=state)
    return replace(
        with_tuning_steps(report) if for_tuning and study.design.has_judges else report,
        # A tested model is hidden as a judge is, but is in no dataset.
        hidden_judges=sorted(study.raters.filter(hidden=True).values_list("name", flat=True)),
        calibrated_judges=calibrated,
        reference=replace(report.reference, planned=study.analysis.reference),
        progress=progress,
        plan=StampedPlan(opened_at, study.ratings_per_item, plan_changes(study)),
        round=_round(study),
        translations=list(translations_used(study, for_tuning=for_tuning)) or None,
        split=split_of(study, set_aside, for_tuning=for_tuning) if set_aside else None,
        rubric_hash=study.rubric.digest,
        accuracy=None if study.design.has_judges else accuracy_of(study, for_tuning=for_tuning),
        exclusions=_exclusions(study, analysis, for_tuning, provisional, dataset.parts),
    )


def _round(study: Study) -> Round | None:
    if study.round_number == 1:
        return None
    kept = {each.key: rounds for each in study.rubric.dimensions if (rounds := study.kept_dimensions.get(each.key))}
    return Round(study.round_number, kept, study.items.filter(discussed=True).count())


def _exclusions(
    study: Study, analysis: Analysis, for_tuning: bool, provisional: bool, parts: Parts
) -> Exclusions | None:
    if not (grounds := Counter(study.raters.exclude(excluded_for="").values_list("excluded_for", flat=True))):
        return None
    everyone = replace(dataset_of(study, for_tuning=for_tuning, with_excluded=True), parts=parts)
    everyone = everyone if for_tuning else with_calibrated_judges(study, everyone, analysis)[0]
    by_label = {Rater.ExclusionReason(ground).label: count for ground, count in sorted(grounds.items())}
    return Exclusions(by_label, main_figures(everyone, analysis, provisional=provisional))


PSEUDONYMOUS = CachedResult("report", Report, computed_report, draw=DrawnReport.of, has_parts=True)
TUNING = replace(PSEUDONYMOUS, kind="tuning report", compute=partial(computed_report, for_tuning=True))
study_report = CachedResult("named report", Report, partial(computed_report, named=True), has_parts=True).current
refresh_report, refresh_tuning_report = PSEUDONYMOUS.refresh, TUNING.refresh
