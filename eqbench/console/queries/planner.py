"""A plan with a study as its pilot, for the command and the page."""

import statistics
from collections.abc import Mapping
from typing import Any

from django import forms

from annotation.quality.activity import activity_by_rater
from eqbench.reports.cache import Available, CachedResult
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.planner.pilot import Pilot, pilot_of
from eqbench.reports.planner.sample_size import Plan, PlanSettings, from_a_pilot
from eqbench.shapes import checked
from eqbench.studies.models import Study

SETTINGS_HELP = {
    "minutes": "minutes a rating (default: the pilot's median active time, or 4)",
    "hourly_pay": "pay for an hour (default: 12)",
    "fee": "the platform's fee, in percent (default: 33)",
    "quota": "items for each rater (default: 30)",
    "power": "the chance of a clear result (default: 0.8)",
    "difference": "between two models, in points or Elo (default: a tenth of the scale, or 50 Elo)",
}
_LEAST_TIMED = 10


class PlanTermsForm(forms.Form):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name, text in SETTINGS_HELP.items():
            self.fields[name] = forms.FloatField(required=False, help_text=f"{text[0].upper()}{text[1:]}.")

    def clean(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value is not None}


def _pilot(study: Study) -> Pilot:
    seconds = [spent for activity in activity_by_rater(study).values() for spent, *_ in activity.timed]
    timed = {"minutes": max(0.01, statistics.median(seconds) / 60)} if len(seconds) >= _LEAST_TIMED else {}
    return pilot_of(
        dataset_of(study), study.analysis, ratings_per_item=min(100, max(2, study.ratings_per_item)), **timed
    )


_PILOT = CachedResult("pilot", Pilot, _pilot, times_quicker=5)
refresh_pilot = _PILOT.refresh


def _plan(pilot: Pilot, given: Mapping[str, object]) -> Plan:
    return from_a_pilot(pilot, checked(PlanSettings, {**pilot.defaults, **given}, "The plan"))


def plan_from(study: Study, given: Mapping[str, object]) -> Plan:
    return _plan(_PILOT.current(study), given)


def available_plan(study: Study, given: Mapping[str, object]) -> Available[Plan]:
    checked(PlanSettings, given, "The plan")
    pilot = _PILOT.available(study)
    return Available(
        _plan(pilot.result, given) if pilot.result else None, pilot.computed_at, pilot.pending, pilot.failure
    )
