"""A rubric's questions as fields of a console form."""

from collections.abc import Mapping
from typing import Any

from django import forms

from eqbench.studies.rubrics import tags
from eqbench.studies.rubrics.dimension import NOT_APPLICABLE, Dimension, Score
from eqbench.studies.rubrics.rubric import Form

_PREFIX = "score_"


def score_label(score: Score, form: Form) -> str:
    if not form.is_on_pairs or isinstance(score, str):
        return str(score)
    return f"{'A' if score > 0 else 'B'} +{abs(score):g}" if score else "tie"


def _example(dimension: Dimension) -> str:
    return tags.written(dict.fromkeys(dimension.tags[:2], dimension.intensity.max if dimension.intensity else None))


def _field(dimension: Dimension, form: Form, initial: Score | None, required: bool) -> forms.Field:
    if dimension.tags:
        hint = f"{dimension.question} Write none, or some {dimension.allowed}, such as {_example(dimension)}."
        return forms.CharField(
            required=required, initial=initial, empty_value=None, label=dimension.label, help_text=hint
        )
    values = {str(one): one for one in [*dimension.options, *([NOT_APPLICABLE] if dimension.not_applicable else [])]}
    anchors = dimension.labels | dimension.anchors | {NOT_APPLICABLE: "Not applicable"}
    labels = {
        text: ": ".join(
            filter(None, [score_label(value, form), anchors.get(text.lstrip("-") if form.is_on_pairs else text)])
        )
        for text, value in values.items()
    }
    return forms.TypedChoiceField(
        choices={"": "" if required else "Not known", **labels},
        coerce=values.__getitem__,
        empty_value=None,
        required=required,
        initial=initial,
        label=dimension.label,
        help_text=dimension.question,
    )


def score_fields(form: Form, scores: Mapping[str, Score], *, required: bool = False) -> dict[str, forms.Field]:
    return {_PREFIX + one.key: _field(one, form, scores.get(one.key), required) for one in form.dimensions}


def scores_in(data: Mapping[str, Any]) -> dict[str, Score]:
    given = {name: value for name, value in data.items() if name.startswith(_PREFIX) and value is not None}
    return {name.removeprefix(_PREFIX): value for name, value in given.items()}
