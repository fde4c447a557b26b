"""Makes a judge card from a dataset."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from typing import Any

import numpy as np

from eqbench.agreement import Scores
from eqbench.agreement.arrays import Floats, Mask
from eqbench.agreement.carry_over import MIN_MODELS, BetweenModels, Line
from eqbench.agreement.order import MIN_ITEMS_A_MODEL, OrderVerdict
from eqbench.agreement.variance import fit_raters
from eqbench.errors import Refusal
from eqbench.reports.analysis.answers import Examiner, JudgeAnswers
from eqbench.reports.analysis.data import DimensionData, usual_alpha
from eqbench.reports.calibration.as_judge import default_name, with_calibrated_judge
from eqbench.reports.calibration.card import (
    Answers,
    Card,
    CardCalibration,
    CardDimension,
    CardFigure,
    CardJudge,
    CardOverall,
    Data,
    JudgeSetup,
)
from eqbench.reports.calibration.coding import item_means
from eqbench.reports.calibration.fitting import Calibration, calibrations, judges_named
from eqbench.reports.calibration.placing import ModelItems, overall_values
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.datasets.groups import commonest
from eqbench.reports.leaderboard.scores import RankingData, counted_dimensions, overall_range
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.text import language_code


def make_card(
    dataset: Dataset,
    judges: Sequence[str],
    analysis: Analysis,
    *,
    name: str = "",
    source: str = "",
    rubric: Rubric | None = None,
    setups: Mapping[str, JudgeSetup] = {},
    provisional: bool = False,
    caveats: Sequence[str] = (),
) -> Card:
    """Calibrates the `judges` together. A card on turns or pairs needs the `rubric`."""
    judges, data_hash = judges_named(dataset, judges), dataset.digest()
    simulated = {rater.name: rater.simulated for rater in dataset.raters}
    raters = [rater._replace(hidden=rater.kind == "judge" and rater.name not in judges) for rater in dataset.raters]
    dataset, name = replace(dataset, raters=raters), name or default_name(judges)
    fitted = calibrations(dataset, judges, analysis)
    # Under a name that no rater can have.
    dataset = with_calibrated_judge(dataset, "", judges, fitted)
    dimensions = {each.key: _dimension(dataset, each, analysis, fitted[each.key]) for each in dataset.dimensions}
    passed = {key: each for key, each in fitted.items() if isinstance(each, Calibration) and dimensions[key].passed}
    return Card.model_validate(
        {
            "name": name,
            "source": source,
            "made_on": date.today(),
            "made_by": f"eqbench {version('eqbench')}",
            "provisional": provisional,
            "caveats": caveats,
            "unit": dataset.unit.name,
            "answers_are_inferred": dataset.answers_are_inferred,
            "rubric": rubric,
            "judges": {judge: CardJudge(simulated=simulated[judge], setup=setups.get(judge)) for judge in judges},
            "data": _data(dataset, [each for each in fitted.values() if isinstance(each, Calibration)], data_hash),
            "dimensions": dimensions,
            "overall": _overall(dataset, analysis, passed, commonest([dimensions[key].reference for key in passed])),
        }
    )


def require_a_calibration(card: Card) -> Card:
    if not any(dimension.calibration for dimension in card.dimensions.values()):
        first = next(iter(card.dimensions.values()))
        raise Refusal(f"No dimension can be calibrated. On {first.label}, {first.reason}.")
    return card


def _answers(answers: JudgeAnswers) -> Answers:
    return Answers(
        verdict=answers.verdict,
        agreement=CardFigure.of(answers.agreement),
        hangs_on_one_rater=bool(answers.hangs_on),
        order=answers.order.verdict,
        kept=CardFigure.of(answers.order.kept),
        misordered=[(higher, lower) for higher, lower in answers.order.misordered],
        worth_at_least=answers.worth.at_least,
        worth_at_most=answers.worth.at_most,
    )


def _dimension(dataset: Dataset, dimension: Dimension, analysis: Analysis, fitted: Calibration | str) -> CardDimension:
    everyone, ranking = DimensionData.of(dataset, dimension, analysis), None
    if dataset.scoring.has_order(dimension):
        ranking = RankingData.on(dataset, dimension, analysis).against(everyone.reference_name)
    examiner = Examiner(data := everyone.reference, ranking)
    answers = {judge: examiner.answers(scores, judge) for judge, scores in data.judges.items()}
    own, calibration = answers.pop(""), None
    if isinstance(fitted, Calibration):
        inputs, fitted_map = fitted.stored()
        ranked = _ranked(ranking, _values_of(fitted)) if ranking else {}
        calibration = CardCalibration(
            inputs=inputs, map=fitted_map, errors=fitted.errors, calibrated=_answers(own), **ranked
        )
    reason = fitted if isinstance(fitted, str) else _failure(fitted, own, list(answers.values()))
    return CardDimension(
        label=dimension.label,
        question=dimension.question,
        scale=dimension.scale,
        choices=list(dimension.choices),
        direction=dimension.direction,
        reference=everyone.reference_name,
        people=len(np.unique(data.people.rater)),
        alpha=CardFigure.of(usual_alpha(data.people, data.resampling)),
        judges={judge: _answers(each) for judge, each in answers.items()},
        passed=reason is None,
        reason=reason,
        calibration=calibration,
    )


def _failure(fitted: Calibration, calibrated: JudgeAnswers, raw: list[JudgeAnswers]) -> str | None:
    """A map to people's mean spreads less than a person does, which can cost it a verdict that its source has."""
    if fitted.method.kind == "constant":
        return "calibration finds nothing, as its scores predict people's no better than a constant"
    if calibrated.order.verdict == OrderVerdict.CONTRADICTED:
        return "people's ratings contradict its ranking of the models"
    if all(each.use == "none" for each in (calibrated, *raw)):
        return "it is not shown to score as a person does, nor to rank as people do"
    return None


# Given the items to fit without, or None for values out of fold, it returns each item's value.
_Values = Callable[[Mask | None], Floats]


def _values_of(fitted: Calibration) -> _Values:
    def values(without: Mask | None) -> Floats:
        rows = fitted.out_of_fold if without is None else fitted.predicted_by(fitted.map_without(without))
        return fitted.outputs.values(rows)

    return values


def _ranked(ranking: RankingData, values_without: _Values) -> dict[str, Any]:
    """Returns the fields of `Ranked`."""
    dataset, size = ranking.dataset, len(ranking.dataset.items)
    people, values = item_means(ranking.people.item, ranking.people.value, size), values_without(np.zeros(size, bool))
    known = {at: figure for at, figure in enumerate(ranking.humans.figures) if figure.value is not None}
    elos = {ranking.models[at]: figure.value or 0 for at, figure in known.items()}
    usable = ~np.isnan(people + values) & ((model := ranking.sides[0]) >= 0)
    models = {at: ModelItems.of(dataset, at, elos, usable) for at in known}
    models = {at: items for at, items in models.items() if items.conversations() >= MIN_ITEMS_A_MODEL}
    line, between, by_people = None, None, ranking.humans.values[list(models)]

    def figures(row: Floats) -> Floats:
        if dataset.unit.is_comparison:
            return np.array([items.figure(row) for items in models.values()])
        return item_means(model[usable], row[usable], len(ranking.models))[list(models)]

    def noise(slope: float) -> float:
        return float(np.mean([items.correction(values, people, slope).variance for items in models.values()]))

    if models:
        line = Line.fit(figures(values), by_people, noise(1))
    if line and len(models) >= MIN_MODELS:
        refitted = np.array([figures(values_without(ranking.items_of(at))) for at in models])
        between = BetweenModels.measure(refitted, by_people, noise(line.slope))
    errors = (people - values_without(None)) ** 2
    return {
        "models": {ranking.models[at]: CardFigure.of(figure) for at, figure in known.items()},
        "line": line,
        "between_models": between,
        "item_error": float(np.sqrt(np.nanmean(errors))) if not np.isnan(errors).all() else 0,
        "leniency": _leniency(ranking.votes) if ranking.is_a_crowd and not dataset.unit.is_comparison else 0,
    }


def _leniency(votes: Scores) -> float:
    fit = fit_raters(votes.item, votes.rater, votes.value[:, None]) if len(votes.value) else None
    return float(np.sqrt(max(0, fit.leniency))) if fit else 0


def _overall(
    dataset: Dataset, analysis: Analysis, passed: dict[str, Calibration], reference: str | None
) -> CardOverall | None:
    counted = tuple(dimension for dimension in counted_dimensions(dataset) if dimension.key in passed)
    # Without any imported overall score, which would bring back the dimensions that failed.
    dataset = replace(dataset, dimensions=counted, columns={each.key: dataset.columns[each.key] for each in counted})
    if not (counted and (ranking := RankingData.overall(dataset, analysis))):
        return None
    parts, bounds = [passed[each.key] for each in counted], overall_range(dataset)

    def values(without: Mask | None) -> Floats:
        return overall_values([(part.outputs, _values_of(part)(without)) for part in parts], bounds)

    return CardOverall(of=[each.key for each in counted], range=bounds, **_ranked(ranking.against(reference), values))


def _data(dataset: Dataset, fitted: list[Calibration], data_hash: str) -> Data:
    answers = [each.data.human_answers.where(each.rated[each.data.human_answers.item]) for each in fitted]
    ratings = np.unique(np.hstack([np.empty((2, 0), np.int64), *([each.item, each.rater] for each in answers)]), axis=1)
    items = [dataset.items[at] for at in np.unique(ratings[0])]
    words = [abs(item.reply_words) for item in items if item.reply_words is not None]
    return Data(
        items=len(items),
        people=len(np.unique(ratings[1])),
        ratings=ratings.shape[1],
        scenarios=len({item.scenario for item in items} - {""}),
        models=sorted({model for item in items for model in (item.model, item.model_b)} - {""}),
        languages=sorted({language_code(item.language) for item in items} - {""}),
        reply_words=tuple(np.quantile(words, [0.05, 0.5, 0.95]).tolist()) if words else None,
        simulated=dataset.is_simulated,
        model_written=len({dataset.unit.conversation_of(item.key) for item in items if item.simulated}),
        data_hash=data_hash,
    )
