"""Scores new items and models with a card, and checks the card against any ratings that people gave them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from eqbench.agreement import Scores
from eqbench.agreement.arrays import Floats, Mask
from eqbench.reports.analysis.data import DimensionData
from eqbench.reports.calibration.card import Card, CardDimension
from eqbench.reports.calibration.choices import JudgedChoices
from eqbench.reports.calibration.coding import Outputs, input_values, item_means, mean_of
from eqbench.reports.calibration.judged import MIN_SPOT_CHECK, Judged
from eqbench.reports.calibration.placing import overall_values
from eqbench.reports.calibration.scores import CardScores, DimensionScores, ItemScore
from eqbench.reports.calibration.warnings import UNNAMED, warnings_on
from eqbench.reports.datasets.coverage import MOST_MISSING
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.groups import groups_of
from eqbench.studies.plan.analysis import Analysis
from eqbench.words import counted


@dataclass(frozen=True, eq=False)
class _Predicted:
    """The map's outputs on one dimension."""

    outputs: Outputs
    rows: Floats
    is_whole: Mask


def _predicted(dataset: Dataset, key: str, dimension: CardDimension) -> _Predicted | str:
    if not (calibration := dimension.calibration):
        return dimension.reason or "it is not calibrated"
    table = np.column_stack([input_values(dataset, each) for each in calibration.inputs])
    if lacking := [each for each, values in zip(calibration.inputs, table.T, strict=True) if np.isnan(values).all()]:
        lacking.sort(key=lambda each: each.dimension != key)
        return f"its map needs the scores of {lacking[0].judge} on {lacking[0].dimension}, and there are none"
    outputs = Outputs(dimension.as_dimension(key), dataset.unit.is_comparison)
    scored = ~np.isnan(mean_of(table.T[[each.dimension == key for each in calibration.inputs]]))
    rows = np.where(scored[:, None], np.clip(calibration.map(table), *outputs.bounds), np.nan)
    column, usual = dataset.columns[key], [each.share > 1 - MOST_MISSING for each in calibration.inputs]
    does_not_apply = np.isin(np.arange(len(rows)), column.item[column.not_applicable & ~dataset.is_human[column.rater]])
    return _Predicted(
        outputs, rows, does_not_apply | (scored & (np.isnan(table[:, usual]).sum(axis=1) <= sum(usual) / 4))
    )


def _people(dataset: Dataset, key: str, reference: str | None) -> Scores:
    """Returns one group's values on the items in the sample: the card's group if it has rated, or else the best."""
    dimension = next(each for each in dataset.dimensions if each.key == key)
    is_there = reference and reference.casefold() in map(str.casefold, groups_of(dataset))
    answers = DimensionData.of(
        dataset, dimension, Analysis(reference=reference if is_there else None)
    ).reference.human_answers
    answers = answers.where(dataset.sample.drawn[answers.item])
    return dataset.scores(replace(answers, value=dataset.scoring.values(answers.value, dimension)), nominal=False)


def _overall(card: Card, judged: Mapping[str, Judged], predicted: Mapping[str, _Predicted | str]) -> Judged | None:
    if not (card.overall and set(card.overall.of) <= judged.keys()):
        return None
    parts = [(each.outputs, judged[key]) for key in card.overall.of if isinstance(each := predicted[key], _Predicted)]
    bounds, dataset = card.overall.range, parts[0][1].dataset
    # One value for each rating, so that a rater's share of the spot check is known.
    item, rater = (np.concatenate([getattr(part.people, name) for _, part in parts]) for name in ("item", "rater"))
    ratings, rating = np.unique([item, rater], axis=1, return_inverse=True)
    turned = np.concatenate([overall_values([(outputs, part.people.value)], bounds) for outputs, part in parts])
    people = Scores.from_rows(
        ratings[0], ratings[1], item_means(rating, turned, ratings.shape[1]), n_items=len(dataset.items)
    )
    values = overall_values([(outputs, part.values) for outputs, part in parts], bounds)
    is_whole = np.all([part.is_whole | ~part.is_asked for _, part in parts], axis=0)
    is_asked = np.any([part.is_asked for _, part in parts], axis=0)
    return Judged(dataset, card.overall, bounds, False, values, people, is_whole, is_asked)


def _items(dataset: Dataset, predicted: _Predicted | None, judged: Judged | None) -> dict[str, ItemScore]:
    values = judged.values if judged else predicted.rows.max(axis=1) if predicted else np.empty(0)
    choices, scores = predicted.outputs.dimension.choices if predicted else (), {}
    for at in np.flatnonzero(~np.isnan(values)).tolist():
        score = judged.item(at) if judged else ItemScore(float(values[at]))
        if predicted and choices:
            chances = dict(zip(choices, predicted.rows[at].tolist(), strict=True))
            score = replace(score, choice=max(chances, key=chances.__getitem__), probabilities=chances)
        scores[dataset.items[at].key] = score
    lost = np.flatnonzero(np.isnan(values) & judged.is_asked).tolist() if judged else []
    return scores | {dataset.items[at].key: ItemScore(None, reason="the judge gave it no score") for at in lost}


def _models_to_score(card: Card, dataset: Dataset, wanted: Collection[str] | None) -> dict[int, str]:
    """On pairs, the card's own models are only the opponents, unless there are no others."""
    models = dict(enumerate(dataset.labels["model"][1]))
    if wanted is not None:
        return {at: name for at, name in models.items() if name in wanted}
    if dataset.unit.is_comparison:
        return {at: name for at, name in models.items() if name not in card.data.models} or models
    return models | ({-1: UNNAMED} if (dataset.labels["model"][0] < 0).any() else {})


def _judged(dataset: Dataset, key: str, dimension: CardDimension, predicted: _Predicted) -> Judged:
    assert dimension.calibration
    outputs, people = predicted.outputs, _people(dataset, key, dimension.reference)
    values, lowest_first = outputs.values(predicted.rows), dimension.direction == "higher_is_worse"
    marks = predicted.is_whole, dataset.is_asked(key)
    return Judged(dataset, dimension.calibration, outputs.bounds, lowest_first, values, people, *marks)


def _on_small_spot_checks(judged: Collection[Judged | JudgedChoices], models: Mapping[int, str]) -> Iterator[str]:
    for at, name in models.items():
        if 0 < (rated := max((each.spot_items(at) for each in judged), default=0)) < MIN_SPOT_CHECK:
            too_few = f"A spot check needs {MIN_SPOT_CHECK}, so they are not used."
            yield f"People rated {counted(rated, 'conversation')} of {name}. {too_few}"


def score_with(
    card: Card,
    dataset: Dataset,
    *,
    models: Collection[str] | None = None,
    answered_by: Mapping[str, Collection[str]] = {},
    with_items: bool = True,
) -> CardScores:
    """Scores the `models`, or all. People's ratings in the dataset's sample are a spot check.

    `answered_by` has the versions of the model that answered for each judge, where they are known.
    """
    chosen = _models_to_score(card, dataset, models)
    predicted = {key: _predicted(dataset, key, dimension) for key, dimension in card.dimensions.items()}
    judged = {
        key: _judged(dataset, key, card.dimensions[key], own)
        for key, own in predicted.items()
        if isinstance(own, _Predicted) and own.outputs.has_order
    }
    overall, overall_of = _overall(card, judged, predicted), card.overall.of if card.overall else []
    figures: dict[str, Judged | JudgedChoices] = {
        key: judged.get(key)
        or JudgedChoices(
            dataset, key, own.outputs.dimension.choices, own.rows, _people(dataset, key, card.dimensions[key].reference)
        )
        for key, own in predicted.items()
        if isinstance(own, _Predicted)
    }
    tested = [each for key, each in figures.items() if card.dimensions[key].passed]
    tested += [overall] if overall and len(overall_of) > 1 else []
    tests = max(1, sum(each.spot_items(at) >= MIN_SPOT_CHECK for each in tested for at in chosen))

    def result(
        label: str, direction: str, reason: str | None, own: _Predicted | None, figure: Judged | JudgedChoices | None
    ) -> DimensionScores:
        placed = {name: figure.model(at, name, tests) for at, name in chosen.items()} if figure else {}
        ranked = figure if isinstance(figure, Judged) else None
        return DimensionScores(
            label=label,
            direction=direction,
            passed=not reason,
            models={name: score for name, (score, _) in placed.items()},
            spot_checks={name: check for name, (_, check) in placed.items() if check},
            card_models={name: each.figure for name, each in ranked.known.models.items()} if ranked else {},
            items=_items(dataset, own, ranked) if with_items else {},
            reason=reason,
        )

    dimensions = {}
    for key, dimension in card.dimensions.items():
        reason, rows = (own, None) if isinstance(own := predicted[key], str) else (dimension.reason, own)
        dimensions[key] = result(dimension.label, dimension.direction, reason, rows, figures.get(key))
    combined = result("Overall", "higher_is_better", None, None, overall) if overall else None
    counting = [each for each in (*dimensions.values(), combined) if each and each.passed]
    # That the card fits the models that it was fitted on is no news.
    checks = [
        check.holds
        for each in counting
        for name, check in each.spot_checks.items()
        if name not in card.data.models or not check.holds
    ]
    return CardScores(
        card=card.name,
        unit="elo" if dataset.unit.is_comparison else "mean",
        simulated=card.data.simulated or dataset.is_simulated,
        card_holds=all(checks) if checks else None,
        warnings=[*warnings_on(card, dataset, chosen, answered_by), *_on_small_spot_checks(figures.values(), chosen)],
        overall_of=overall_of if combined else [],
        overall=combined,
        dimensions=dimensions,
    )
