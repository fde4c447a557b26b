"""The settings that verdicts are computed with, for a new study or an audit. It needs no database."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from django import forms

from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.text import identifier
from eqbench.thresholds import Thresholds

AUTOMATIC = "automatic"


def reference_named(given: str) -> str:
    """Returns the name of the reference group, which is empty where the report is to choose one."""
    name = identifier(given, "The reference group")
    return "" if name.casefold() == AUTOMATIC else name


class AnalysisForm(forms.Form):
    margin = forms.FloatField(
        required=False,
        initial=Thresholds.margin,
        label="How far a judge may fall short of a person",
        help_text="The margin.",
    )
    floor = forms.FloatField(
        required=False,
        initial=Thresholds.floor,
        label="The least agreement that counts, for people and for judges",
        help_text="The floor.",
    )
    min_items = forms.IntegerField(
        required=False, initial=Thresholds.min_items, label="The fewest items that a verdict needs"
    )
    max_failure_rate = forms.FloatField(
        required=False, initial=Thresholds.max_failure_rate, label="The share of calls on which a judge may fail"
    )
    max_bias = forms.FloatField(
        required=False, initial=Thresholds.max_bias, label="The largest bias, in standard deviations of people's scores"
    )
    raters = forms.ChoiceField(
        required=False,
        choices={"": "Tell from the ratings", "fixed": "A fixed panel", "crowd": "A sample of a crowd"},
        label="The raters are",
        help_text="For a crowd, intervals allow for the raters being a sample.",
    )
    epsilon = forms.FloatField(
        required=False, label="The alt-test's allowance", help_text="Epsilon. Empty for 0.2, or 0.1 for a crowd."
    )
    reference = forms.CharField(
        required=False,
        label="The group of raters that judges are held to",
        help_text="Such as expert. Empty for the most reliable group.",
    )

    def analysis(self) -> Analysis:
        return analysis_from(self.cleaned_data)


def analysis_from(data: Mapping[str, Any]) -> Analysis:
    """Takes the form's cleaned data, or Python's keywords of the same names."""
    given = {field.name: data[field.name] for field in fields(Thresholds) if data[field.name] is not None}
    crowd = data["raters"] == "crowd" if data["raters"] else None
    return Analysis(Thresholds(**given), crowd, data["epsilon"], reference_named(data["reference"]) or None)
