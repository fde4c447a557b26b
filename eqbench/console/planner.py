"""A plan with a study as its pilot, for the command and the page."""

import statistics
from collections.abc import Mapping
from dataclasses import replace

from annotation.quality.activity import activity_by_rater
from eqbench.reports.analysis import Report
from eqbench.reports.cache import Available, CachedResult
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.planner.pilot import Pilot, pilot_of
from eqbench.reports.planner.sample_size import Terms, from_a_pilot
from eqbench.shapes import checked
from eqbench.studies.models import Study

TERMS_HELP = {
    "minutes": "minutes a rating (default: the pilot's median active time, or 4)",
    "hourly_pay": "pay for an hour (default: 12)",
    "fee": "the platform's fee, in percent (default: 33)",
    "quota": "items for each rater (default: 30)",
    "power": "the chance of a clear result (default: 0.8)",
    "difference": "between two models, in points or Elo (default: a tenth of the scale, or 50 Elo)",
}
_LEAST_TIMED = 10


def _pilot(study: Study) -> Report:
    seconds = [spent for conduct in activity_by_rater(study).values() for spent, *_ in conduct.timed]
    terms: dict[str, object] = {"ratings_per_item": min(100, max(2, study.ratings_per_item))}
    if len(seconds) >= _LEAST_TIMED:
        terms["minutes"] = max(0.01, statistics.median(seconds) / 60)
    return {"terms": terms, "pilot": pilot_of(dataset_of(study), study.analysis).as_json()}


_KEPT = CachedResult("pilot", _pilot, times_quicker=5)
refresh_pilot = _KEPT.refresh


def _plan(kept: Report, given: Mapping[str, object]) -> Report:
    return from_a_pilot(Pilot.from_json(kept["pilot"]), checked(Terms, kept["terms"] | dict(given), "The plan"))


def plan_from(study: Study, given: Mapping[str, object]) -> Report:
    return _plan(_KEPT.current(study), given)


def available_plan(study: Study, given: Mapping[str, object]) -> Available:
    checked(Terms, given, "The plan")
    available = _KEPT.available(study)
    return replace(available, report=available.report and _plan(available.report, given))
