"""Says where new data is unlike that on which a card was checked."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from eqbench.agreement.arrays import Mask
from eqbench.reports.calibration.card import Card
from eqbench.reports.calibration.coding import Outputs, input_values
from eqbench.reports.datasets.dataset import Column, Dataset
from eqbench.reports.datasets.groups import groups_of
from eqbench.reports.leaderboard.probes import family_of
from eqbench.studies.text import language_code
from eqbench.words import counted, listed

UNNAMED = "(no model)"
# Replies are unlike the card's if their median is outside the middle 90% of those, and this many times theirs.
_LENGTH_FACTOR = 1.25
# Scores are outside the range seen if this share of them are beyond it by this share of the scale.
_LEAST_SHARE, _LEAST_EXCESS = 0.02, 0.05
_ONE_SIDED, _ENOUGH_TO_VARY = 0.75, 10


def warnings_on(
    card: Card, dataset: Dataset, models: Mapping[int, str], answered_by: Mapping[str, Collection[str]]
) -> Iterator[str]:
    """`models` has the number and the name of each model that is scored."""
    first, second = dataset.labels["model"][0], dataset.labels["model_b"][0]
    items = {name: (first == at) | ((second == at) & (at >= 0)) for at, name in models.items()}
    everything = np.any([np.zeros(len(first), dtype=bool), *items.values()], axis=0)
    if card.provisional:
        yield "The card is provisional: it was made before its study's planned ratings were in."
    if seen := [name for name in items if name in card.data.models]:
        yield f"People rated {listed(seen)} for the card, so that is no test of a new model."
    if dataset.unit.is_comparison and not models:
        yield "No pair names its two models, so there is no figure for a model. Give the pairs' details as --items."
    yield from _on_languages(card, dataset, everything)
    for name, own in items.items():
        yield from _on_length(card, dataset, name, own)
    for at, name in models.items() if dataset.unit.is_comparison else ():
        yield from _on_sides(dataset, at, name)
    for name, judge in card.judges.items():
        yield from _on_a_judges_scores(card, dataset, name, everything)
        if family := family_of(judge.setup.model if judge.setup else name, list(items), {}):
            yield f"By its name, {listed(family)} is of the family of the judge {name}, which may favour it."
        known = judge.setup.answered_by if judge.setup else []
        if known and (other := sorted(set(answered_by.get(name, ())) - set(known))):
            yield f"The judge {name} answered as {listed(other)}, but was checked as {listed(known)}."
    groups, references = groups_of(dataset), {each.reference for each in card.dimensions.values()}
    if groups and (other := [name for name in references if name and name.casefold() not in map(str.casefold, groups)]):
        yield f"The card is on the scale of the group {min(other)}, and nobody in this spot check is in it."


def _on_languages(card: Card, dataset: Dataset, items: Mask) -> Iterator[str]:
    languages = [language_code(dataset.items[at].language) for at in np.flatnonzero(items)]
    if other := [language for language in languages if language and language not in card.data.languages]:
        known = f"was checked on {listed(card.data.languages)}" if card.data.languages else "records no language"
        yield f"Another language: {listed(sorted(set(other)))}, in {counted(len(other), 'item')}. The card {known}."


def _on_length(card: Card, dataset: Dataset, model: str, items: Mask) -> Iterator[str]:
    words = np.abs(dataset.reply_words[items & ~np.isnan(dataset.reply_words)])
    if not (card.data.reply_words and len(words)):
        return
    (lowest, usual, highest), median = card.data.reply_words, float(np.median(words))
    figures = f"a median of {median:,.0f} words, against {usual:,.0f} on the card"
    if median > max(highest, _LENGTH_FACTOR * usual):
        what = "differ far more in length from their opponents'" if dataset.unit.is_comparison else "are much longer"
        yield f"The replies of {model} {what}: {figures}."
    elif median < min(lowest, usual / _LENGTH_FACTOR) and not dataset.unit.is_comparison:
        yield f"The replies of {model} are much shorter: {figures}."


def _on_sides(dataset: Dataset, model: int, name: str) -> Iterator[str]:
    answers, sides = Column.joined(dataset.columns.values()), [dataset.labels[side][0] for side in ("model", "model_b")]
    answers = answers.where(np.isin(answers.rater, list(dataset.judges.values())))
    first, second = (
        int((np.where(answers.swapped, *(side[answers.item] for side in order)) == model).sum())
        for order in (sides[::-1], sides)
    )
    if max(first, second) > _ONE_SIDED * (first + second):
        place = "first" if first > second else "second"
        yield f"The judge mostly read {name} {place}, so any liking for that place is in its figure. Judge both orders."


def _on_a_judges_scores(card: Card, dataset: Dataset, judge: str, items: Mask) -> Iterator[str]:
    outside, constant, lacks_probabilities = [], [], False
    for key, dimension in card.dimensions.items():
        inputs = dimension.calibration.inputs if dimension.calibration else []
        low, high = Outputs(dimension.as_dimension(key), dataset.unit.is_comparison).bounds
        for each in (each for each in inputs if (each.judge, each.dimension) == (judge, key)):
            values, slack = input_values(dataset, each)[items], _LEAST_EXCESS * (high - low)
            values = values[~np.isnan(values)]
            count = int(((values < each.lowest - slack) | (values > each.highest + slack)).sum())
            if count > _LEAST_SHARE * len(values):
                seen = f", where it saw {each.lowest:.3g} to {each.highest:.3g}"
                are_points = bool(dimension.scale) and not dataset.unit.is_comparison
                outside.append(f"{counted(count, 'item')} on {dimension.label}{seen * are_points}")
            should_vary = not each.choice and len(values) >= _ENOUGH_TO_VARY and each.lowest < each.highest
            if should_vary and not np.ptp(values):
                constant.append(dimension.label)
            if each.from_probabilities and len(values):
                lacks_probabilities |= bool(np.isnan(input_values(dataset, each, only_probabilities=True)[items]).all())
    if outside:
        yield f"{judge} gave scores outside the range that the calibration saw: {'; '.join(outside)}."
    if constant:
        yield f"{judge} gave every item the same score on {listed(constant)}, which it did not when it was checked."
    if lacks_probabilities:
        yield f"The card was fitted on the probabilities of {judge}. Plain scores stand in for them here."
