"""Calibrating a study's judges."""

from collections.abc import Sequence
from typing import Any, cast

from django import forms
from django.db import transaction

from eqbench.console.actions.actor import Actor
from eqbench.console.queries.cards import calibrated_judges, card_of
from eqbench.console.queries.study_cards import judges_with_scores
from eqbench.errors import Refusal
from eqbench.reports.calibration.as_judge import default_name
from eqbench.reports.calibration.card import Card
from eqbench.reports.calibration.fitting import MIN_ITEMS
from eqbench.studies.models import Rater, Rating, Study
from eqbench.studies.plan.lifecycle import lock_study, note_change
from eqbench.studies.text import identifier
from eqbench.words import listed


class CalibrationForm(forms.Form):
    judges = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple, label="Judges", help_text="Several are calibrated together, as one."
    )
    name = forms.CharField(required=False, label="A name for the result", help_text='Empty for "NAME calibrated".')

    def __init__(self, *args: Any, study: Study | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        names = judges_with_scores(study).values_list("name", flat=True) if study else []
        cast(forms.ChoiceField, self.fields["judges"]).choices = [(name, name) for name in names]


def calibrate(actor: Actor, study: Study, judges: Sequence[str], *, name: str = "", reference: str = "") -> Card:
    """Adds the calibrated judge to the study's results, unless it is there already, and returns its card."""
    _require_judges(study)
    card = card_of(study, judges, name=identifier(name, "The name"), reference=reference)
    added = _add(actor, study, list(card.judges), card.name)
    return card if name else card.model_copy(update={"name": added.name})


def add_calibrated_judge(actor: Actor, study: Study, form: CalibrationForm) -> Rater:
    """Does as `calibrate`, but leaves the fit to whoever asks for the card, since a large study's takes long."""
    _require_judges(study)
    judges, scored = sorted(set(form.cleaned_data["judges"])), Rating.objects.scored().counted().planned()
    by_judges = scored.filter(rater__study=study, rater__name__in=judges, item__for_tuning=False).values("item")
    shared = scored.filter(item__in=by_judges, rater__kind=Rater.Kind.HUMAN).values("item").distinct().count()
    if shared < MIN_ITEMS:
        raise Refusal(f"Calibration needs {MIN_ITEMS} items that people and the judge have scored, and has {shared}.")
    return _add(actor, study, judges, identifier(form.cleaned_data["name"], "The name") or default_name(judges))


def _require_judges(study: Study) -> None:
    if not study.design.has_judges:
        raise Refusal("This study has right answers, so it has no judges to calibrate.")


@transaction.atomic
def _add(actor: Actor, study: Study, judges: list[str], name: str) -> Rater:
    lock_study(study)
    if known := next((each for each in calibrated_judges(study) if each.calibrated_from == judges), None):
        actor.notify(f"The report has this calibrated judge already, as {known.name}{', but hidden' * known.hidden}.")
        return known
    if name.casefold() in map(str.casefold, study.raters.values_list("name", flat=True)):
        raise Refusal(f"The study has a rater named {name}. Give the calibrated judge another name.")
    simulated = study.raters.filter(name__in=judges, simulated=True).exists()
    added = study.raters.create(name=name, kind=Rater.Kind.JUDGE, calibrated_from=judges, simulated=simulated)
    note_change(study)
    actor.log(study, f"Calibrated {listed(judges)}. The report has the result as the judge {name}.")
    return added
