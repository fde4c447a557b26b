"""A study's report. The command line's has imported raters' names, and the console's has pseudonyms."""

from collections import Counter
from dataclasses import replace
from functools import partial

from eqbench.errors import Refusal
from eqbench.reports.accuracy import accuracy_of
from eqbench.reports.analysis.dimension import main_figures
from eqbench.reports.analysis.report import Exclusions, Report, analyse
from eqbench.reports.cache import CachedResult
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.progress import progress_of
from eqbench.reports.results.study import StampedPlan, TuningSplit
from eqbench.studies.models import Rater, Study
from eqbench.studies.plan.opening import plan_changes


def computed_report(study: Study, *, for_tuning: bool = False, named: bool = False) -> Report:
    progress, set_aside = progress_of(study), study.items.regular().filter(for_tuning=True).count()
    if for_tuning and not set_aside:
        raise Refusal(f'No items are set aside for tuning. "eqbench split {study.name} --tuning N" does that.')
    split = TuningSplit(set_aside, "tuning" if for_tuning else "validation", study.judges_before_split)
    opened_at = study.opened_at.isoformat(timespec="seconds") if study.opened_at else None
    dataset, provisional = dataset_of(study, for_tuning=for_tuning, named=named), for_tuning or not progress.plan_is_met
    return replace(
        analyse(study.name, dataset, study.analysis, provisional=provisional),
        progress=progress,
        plan=StampedPlan(opened_at, study.ratings_per_item, plan_changes(study)),
        split=split if set_aside else None,
        rubric_hash=study.rubric.digest,
        accuracy=None if study.design.has_judges else accuracy_of(study, for_tuning=for_tuning),
        exclusions=_exclusions(study, for_tuning, provisional),
    )


def _exclusions(study: Study, for_tuning: bool, provisional: bool) -> Exclusions | None:
    if not (grounds := Counter(study.raters.exclude(excluded_for="").values_list("excluded_for", flat=True))):
        return None
    everyone = dataset_of(study, for_tuning=for_tuning, with_excluded=True)
    by_label = {Rater.ExclusionReason(ground).label: count for ground, count in sorted(grounds.items())}
    return Exclusions(by_label, main_figures(everyone, study.analysis, provisional=provisional))


PSEUDONYMOUS = CachedResult("report", Report, computed_report)
_TUNING = CachedResult("tuning report", Report, partial(computed_report, for_tuning=True))
available_report, available_tuning_report = PSEUDONYMOUS.available, _TUNING.available
study_report = CachedResult("named report", Report, partial(computed_report, named=True)).current
refresh_report, refresh_tuning_report = PSEUDONYMOUS.refresh, _TUNING.refresh
