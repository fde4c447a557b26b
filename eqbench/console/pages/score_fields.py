"""A rubric's questions as fields of a console form."""

from typing import Any

from django import forms

from eqbench.studies.rubrics import tags
from eqbench.studies.rubrics.dimension import NOT_APPLICABLE, Dimension, Score
from eqbench.studies.rubrics.rubric import Form


def score_label(score: Score, form: Form) -> str:
    if not form.unit.is_comparison or isinstance(score, str):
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
    values = {str(value): value for value in [*dimension.options, *[NOT_APPLICABLE] * dimension.not_applicable]}
    anchors = dimension.labels | dimension.anchors | {NOT_APPLICABLE: "Not applicable"}
    labels = {
        text: ": ".join(
            filter(None, [score_label(value, form), anchors.get(text.lstrip("-") if form.unit.is_comparison else text)])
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


class ScoreFields(forms.Form):
    """Shows the mapping that `scores_field` names as a field for each dimension, and gathers them back into it."""

    scores_field: str
    scores_required: bool

    def __init__(self, *args: Any, asked: Form, **options: Any) -> None:
        super().__init__(*args, **options)
        scores, order = self.initial.get(self.scores_field, {}), list(self.fields)
        self.keys = {f"score_{dimension.key}": dimension.key for dimension in asked.dimensions}
        for name, dimension in zip(self.keys, asked.dimensions, strict=True):
            self.fields[name] = _field(dimension, asked, scores.get(dimension.key), self.scores_required)
        del self.fields[self.scores_field]
        self.order_fields([*order[: order.index(self.scores_field)], *self.keys])

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        return data | {
            self.scores_field: {key: data[name] for name, key in self.keys.items() if data.get(name) is not None}
        }
