"""What a card from elsewhere says of a study's items."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eqbench.console.queries.card_prompts import setup_of
from eqbench.console.queries.study_cards import judges_with_scores
from eqbench.errors import Refusal
from eqbench.reports.cache import Available, CachedResult
from eqbench.reports.calibration.card import SAMPLING_FIELDS, Card, JudgeSetup, parse_card
from eqbench.reports.calibration.files import score_datasets
from eqbench.reports.calibration.scores import CardScores
from eqbench.reports.changed_settings import behaviour_to_reproduce, changed_settings
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.formats.prose import on_changed_settings
from eqbench.reports.models import ScoringCard
from eqbench.studies.models import Rater, Study
from eqbench.words import counted
from judging.judges.versions import versions_of
from judging.models import Judge

_SETTINGS = {"model", "max_tokens", "temperature", "token_field", "schema_mode"}


def card_in(study: Study) -> Card:
    if not (kept := ScoringCard.objects.filter(study=study).first()):
        raise Refusal("The study has no card to score with yet. An admin uploads one.")
    return parse_card(kept.text, "The study's card")


def require_a_fit(card: Card, study: Study) -> None:
    """Refuses a card whose answers are not the study's."""
    if not study.design.has_judges:
        raise Refusal("This study has right answers, so no judge scores it.")
    if card.unit != study.unit.name:
        raise Refusal(f"The card scores a {card.unit}, and each of this study's items is a {study.unit.name}.")
    shared = [each for each in study.rubric.dimensions if each.key in card.dimensions]
    if not shared:
        raise Refusal(f"The study's rubric has none of the card's dimensions, such as {next(iter(card.dimensions))}.")
    for dimension in shared:
        own = card.dimensions[dimension.key].as_dimension(dimension.key)
        # Answers that were taken from a file may be only some of those that were possible.
        known, possible = ({str(option).casefold() for option in each.options} for each in (own, dimension))
        if not (known <= possible if card.answers_are_inferred else known == possible):
            raise Refusal(f"{dimension.key} is {own.allowed} on the card, but {dimension.allowed} in this study.")


def require_the_prompts(card: Card, study: Study) -> None:
    """Refuses where the study would not send the card's judges the very prompt that was checked."""
    setups = [setup_of(card, judge) for judge in card.judges]
    if not card.rubric or card.rubric.digest != study.rubric.digest:
        raise Refusal("The card's judges were checked with another rubric. To call them, make a study from the card.")
    if any(setup.show_hidden != study.show_hidden for setup in setups):
        raise Refusal(
            "The card and this study differ in whether a judge reads a persona's profile and thoughts. To call the "
            "card's judges, make a study from the card."
        )


def _is_as_checked(judge: Judge, setup: JudgeSetup) -> bool:
    behaviour = behaviour_to_reproduce(judge.rater, judge.periods)
    sampling = {name: value for name, value in behaviour["extra_body"].items() if name in SAMPLING_FIELDS}
    return (
        (judge.prompt_hash, sampling) == (setup.prompt_hash, setup.extra_body)
        and setup.model_dump(include=_SETTINGS).items() <= behaviour.items()
        and behaviour.get("token_probabilities", False) == setup.token_probabilities
        and judge.rater.study.show_hidden == setup.show_hidden
    )


def _rater_for(card: Card, name: str, study: Study) -> Rater:
    """Finds the judge that was run from the card, or else with its prompt and settings, or imported under its name."""
    scored, setup = judges_with_scores(study), card.judges[name].setup
    if run_as := ScoringCard.objects.get(study=study).judges.get(name):
        found = list(scored.filter(name=run_as))
    else:
        called = {judge.rater: judge for judge in Judge.objects.filter(rater__in=scored).select_related("rater")}
        found = [rater for rater, judge in called.items() if setup and _is_as_checked(judge, setup)]
        namesakes = [rater for rater in scored if rater.name.casefold() == name.casefold()]
        found += [rater for rater in namesakes if not (setup and rater in called)]
        if namesakes and not found:
            raise Refusal(
                f"This study's judge {name} was called with another prompt or other settings than the card's."
            )
    if not found:
        raise Refusal(f"The card's judge {name} has scored nothing here yet.")
    if not (shown := [rater for rater in found if not rater.hidden]):
        raise Refusal(f"The judge {found[0].name} is hidden. An admin can show it again.")
    return shown[0]


def _remarks(card: Card, study: Study, raters: dict[str, Rater], dataset: Dataset) -> Iterator[str]:
    called_as = {rater.name for rater in raters.values()}
    for name, rater in raters.items():
        called, setup = Judge.objects.filter(rater=rater).first(), card.judges[name].setup
        if rater.name != name:
            yield f"In this study, the card's judge {name} goes by {rater.name}."
        if called and setup and called.behaviour["model"] != setup.model:
            yield f"The judge {name} was called as {called.behaviour['model']}, but was checked as {setup.model}."
        elif called and setup and not _is_as_checked(called, setup):
            yield f"The judge {name} was not called with the very settings that it was checked with."
        if called and not setup:
            yield f"The card lacks the prompt of {name}, so only its name says that this is the judge that was checked."
    yield from (on_changed_settings(one) for one in changed_settings(study) if one.judge in called_as)
    rated = np.zeros(len(dataset.items), dtype=bool)
    for column in dataset.columns.values():
        rated[column.item[dataset.is_human[column.rater]]] = True
    if outside := int((rated & ~dataset.sample.drawn).sum()):
        yield f"People's ratings of {counted(outside, 'item')} outside the study's random sample are not used."
    if tuning := study.items.regular().filter(for_tuning=True).count():
        yield f"Left out, as set aside for tuning prompts: {counted(tuning, 'item')}."


def _computed(study: Study) -> CardScores:
    card, dataset = card_in(study), dataset_of(study, with_spot_checks=True)
    raters = {name: _rater_for(card, name, study) for name in card.judges}
    # Once its raters have the card's names, no other may.
    taken = {name.casefold() for name in card.judges} - {rater.name.casefold() for rater in raters.values()}
    apart = [
        each._replace(name=f"{each.name} (another)") if each.name.casefold() in taken else each
        for each in dataset.raters
    ]
    return score_datasets(
        card,
        [replace(dataset, raters=apart)],
        list(_remarks(card, study, raters, dataset)),
        judges=[rater.name for rater in raters.values()],
        answered_by={name: versions_of(rater) for name, rater in raters.items()},
    )


SCORES = CachedResult("card scores", CardScores, _computed, times_quicker=10)
refresh_scores = SCORES.refresh


def available_scores(study: Study) -> Available[CardScores]:
    """Refuses where there is no card, or nothing to score with it."""
    card = card_in(study)
    for name in card.judges:
        _rater_for(card, name, study)
    return SCORES.available(study)
