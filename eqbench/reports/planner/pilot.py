"""What a plan needs to know of a pilot study. It holds for any pay, power and budget, and so can be cached."""

from dataclasses import replace

import numpy as np

from eqbench.agreement import Comparison, Resampling, Scores, Thresholds, compare_judge
from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, Mask, compact
from eqbench.agreement.order import MIN_MODELS
from eqbench.agreement.order_power import ModelErrors, OrderPower, likely_scores
from eqbench.agreement.peoples_ranking import Votes
from eqbench.agreement.power import Design, JudgeFigures
from eqbench.agreement.ranking import Evidence, ModelEstimates, Resamples
from eqbench.agreement.resampling import MIN_UNITS
from eqbench.agreement.scores import UNKNOWN, comparable
from eqbench.reports.analysis.data import DimensionData, JudgeScores, usual_alpha
from eqbench.reports.analysis.verdicts import verdict_on
from eqbench.reports.datasets.dataset import Dataset
from eqbench.reports.leaderboard.order import OrderChecker
from eqbench.reports.leaderboard.scores import RankingData
from eqbench.reports.results import Result
from eqbench.studies.plan.analysis import Analysis

LEAST_PILOT_ITEMS = 10
USUAL_ELO_DIFFERENCE = 50
ASSUMED_JUDGE = "a judge as good as a person"
UNORDERED = "choices have no order, so they cannot rank models"
NO_MEAN = "worth rests on the mean of several raters, and these choices have no mean"
_TOO_FEW_PAIRED = f"a pilot needs {LEAST_PILOT_ITEMS} items with the judge's score and two people's"


class ScoreVariance(Result):
    """`variance` is that of a pair's share, or of the difference between two models' scores in one scenario.

    It is for this many `ratings` an item, and `share_of_ratings` of it would go if there were no end of them.
    """

    variance: float
    explained_by_a_judge: float
    usual_difference: float
    is_of_pairs: bool
    ratings: float
    share_of_ratings: float


class PilotJudge(Result):
    """Holds what each question rests on. Where the pilot cannot tell, a field is the reason."""

    verdict: JudgeFigures | str
    order: OrderPower | str
    worth: JudgeFigures | str
    # The pilot's own verdict and order.
    answers: tuple[str, str] = ("", "")


class PilotDimension(Result):
    """Where the variance cannot be estimated, `variance` is the reason. `reference` is a group of raters."""

    label: str
    judges: dict[str, PilotJudge]
    variance: ScoreVariance | str
    items_a_scenario: float | None
    # On turns, conversations may stand in for scenarios.
    are_scenarios: bool = True
    reference: str | None = None


class UnratedDimension(Result):
    """People have rated too few items here for a pilot. `points` is the length of its scale, if it has one."""

    label: str
    judges: list[str]
    points: float | None
    is_of_pairs: bool
    has_a_mean: bool
    models: int


class Pilot(Result):
    """`defaults` are the plan's settings that the pilot has measured."""

    dimensions: dict[str, PilotDimension | UnratedDimension]
    thresholds: Thresholds
    simulated: bool
    defaults: dict[str, float]
    has_fixed_raters: bool


def pilot_of(dataset: Dataset, analysis: Analysis, **defaults: float) -> Pilot:
    dimensions: dict[str, PilotDimension | UnratedDimension] = {}
    crowds = []
    for dimension in dataset.dimensions:
        everyone = DimensionData.of(dataset, dimension, analysis)
        if np.count_nonzero((data := everyone.reference).people.counts) >= LEAST_PILOT_ITEMS:
            dimensions[dimension.key] = replace(_dimension(everyone), reference=everyone.reference_name)
            crowds.append(data.resampling.crowd)
        else:
            dimensions[dimension.key] = UnratedDimension(
                label=dimension.label,
                judges=list(data.active_judges),
                points=float(dimension.scale.max - dimension.scale.min) if dimension.scale else None,
                is_of_pairs=dataset.unit.is_comparison,
                has_a_mean=_has_a_mean(data),
                models=len(dataset.labels["model"][1]),
            )
    return Pilot(dimensions, analysis.thresholds, dataset.is_simulated, defaults, bool(crowds) and not any(crowds))


def _dimension(everyone: DimensionData) -> PilotDimension:
    data, checker = everyone.reference, None
    if data.dataset.scoring.has_order(data.dimension):
        ranking = RankingData.on(data.dataset, data.dimension, data.analysis)
        checker = OrderChecker(ranking.against(everyone.reference_name))

    variance, scenario = _variance(data), data.people.scenario[data.people.counts > 0]
    judges = {}
    for name, judge in data.active_judges.items():
        comparison = data.compare(judge)
        answers = verdict_on(data, judge, comparison).verdict, checker.order_of(name).verdict if checker else ""
        judges[name] = replace(_judge(data, judge, comparison, variance), answers=answers)
    if not judges:
        figures = _assumed_figures(data)
        judges[ASSUMED_JUDGE] = PilotJudge(
            figures, _order(data, None, variance), figures if _has_a_mean(data) else NO_MEAN
        )
    items_a_scenario = None if UNKNOWN in scenario else len(scenario) / len(np.unique(scenario))
    return PilotDimension(
        data.dimension.label, judges, variance, items_a_scenario, data.dataset.clusters[1] == "scenarios"
    )


def _ratings_an_item(people: Scores) -> float:
    """Returns the harmonic mean, by which the errors of items' means go."""
    return float(1 / (1 / people.counts[people.counts > 0]).mean())


def _has_a_mean(data: DimensionData) -> bool:
    return not data.dataset.scoring.as_numbers(data.people, data.dimension).nominal


def _judge(
    data: DimensionData, judge: JudgeScores, comparison: Comparison, variance: ScoreVariance | str
) -> PilotJudge:
    order, paired = _order(data, judge, variance), data.people.only(comparable(data.people, judge.scores))
    if paired.n_items < LEAST_PILOT_ITEMS:
        return PilotJudge(_TOO_FEW_PAIRED, order, _TOO_FEW_PAIRED if _has_a_mean(data) else NO_MEAN)
    loads = np.bincount(paired.rater)
    design = Design(
        ratings=max(2, _ratings_an_item(paired)),
        quota=float(loads @ loads / loads.sum()) if data.resampling.crowd else None,
        items_a_scenario=paired.n_items / comparison.clusters if comparison.resampled == "scenarios" else None,
    )

    def figures(comparison: Comparison) -> JudgeFigures | str:
        found = JudgeFigures.measured(replace(comparison, items=paired.n_items), design, are_choices=paired.nominal)
        if any(figure.low is None for figure in found.figures.values()):
            return "scores vary too little in the pilot for an interval, so add items that differ on this dimension"
        return found

    scoring, dimension = data.dataset.scoring, data.dimension
    if not _has_a_mean(data):
        return PilotJudge(figures(comparison), order, NO_MEAN)
    as_numbers = comparison
    if paired.nominal:
        people, scores = scoring.unordered(data.people, judge.scores, data.dataset.labels["model_b"][0], dimension)
        as_numbers = compare_judge(
            scoring.as_numbers(people, dimension), scoring.values(scores, dimension), data.resampling
        )
    # Worth asks nothing about models.
    return PilotJudge(figures(comparison), order, figures(replace(as_numbers, models=1)))


def _assumed_figures(data: DimensionData) -> JudgeFigures | str:
    if data.people.paired.n_items < LEAST_PILOT_ITEMS:
        return f"a pilot needs {LEAST_PILOT_ITEMS} items that two people have rated"
    if (alpha := usual_alpha(data.people, Resampling(resamples=2)).value) is None:
        return "people gave every item the same score, so add items that differ on this dimension"
    return JudgeFigures.assumed(alpha, 0, are_choices=data.people.nominal)


def _order(data: DimensionData, judge: JudgeScores | None, variance: ScoreVariance | str) -> OrderPower | str:
    """Without a judge, it plans for one that is like one more rater."""
    if isinstance(variance, str):
        return variance
    scoring = data.dataset.scoring
    people = scoring.as_numbers(data.people, data.dimension)
    judged = scoring.values(judge.scores, data.dimension) if judge else people.means
    used = comparable(people, judged, min_people=1) & scoring.can_rank(people.model, data.dataset.labels["model_b"][0])
    rankings = rankings_on(data, judged, used, resamples=400) if used.any() else []
    known = ~np.isnan([ranking.variances for ranking in rankings]).any(axis=0)
    if (models := int(known.sum())) < MIN_MODELS:
        return f"a pilot needs {MIN_MODELS} models, each with {MIN_UNITS} scenarios that people and the judge rated"
    items, ratings = int(used.sum()), _ratings_an_item(people.only(used))
    estimates = np.array([ranking.values[known] for ranking in rankings])
    resampled = np.nan_to_num([(ranking.resampled - ranking.values)[:, known] for ranking in rankings])
    # What moves every model alike, such as a hard scenario, does not change their order.
    deviations = (resampled - resampled.mean(axis=2, keepdims=True)).reshape(2, -1)
    (of_the_judge, shared), (_, of_people) = np.cov(deviations, bias=True) * items * models / (models - 1)
    of_items = of_people * (1 - variance.share_of_ratings)
    errors = ModelErrors(of_items, (of_people - of_items) * ratings, of_the_judge, shared)
    if judge:
        return OrderPower.of(likely_scores(estimates, errors, items, ratings), errors)
    errors = replace(errors, of_the_judge=errors.of_items + errors.of_ratings, shared=of_items)
    return OrderPower.of(likely_scores(estimates, errors, items, ratings)[[1, 1]], errors)


def rankings_on(data: DimensionData, judged: Floats, items: Mask, *, resamples: int) -> list[ModelEstimates]:
    """Ranks the models on these items by a judge's values, and then by people, with the same resamples."""
    dataset, scoring = data.dataset, data.dataset.scoring
    people, model_b = scoring.as_numbers(data.people, data.dimension).only(items), dataset.labels["model_b"][0][items]
    shared = Resamples.of(people.scenario, Resampling(resamples), always=people.is_clustered)
    votes = Votes(people, model_b, len(dataset.labels["model"][1]), np.zeros(people.n_items, dtype=np.int64))
    return [
        scoring.rank(Evidence.single(scoring.bounded(judged[items])), people.model, model_b, votes.n_models, shared),
        scoring.rank_by_people(votes, shared, crowd=data.resampling.crowd).estimates,
    ]


def _variance(data: DimensionData) -> ScoreVariance | str:
    dataset, scale, is_pair = data.dataset, data.dimension.scale, data.dataset.unit.is_comparison
    if not dataset.scoring.has_order(data.dimension):
        return UNORDERED
    people = dataset.scoring.as_numbers(data.people, data.dimension)
    rated = people.counts > 0
    groupings = [] if is_pair else [people.model[rated], people.scenario[rated]]
    residuals, freedom = _residuals(people.means[rated], groupings)
    if not (variance := float(residuals @ residuals / freedom)) > NO_VARIANCE:
        return "people's scores do not vary, so add items that differ on this dimension"
    explained = 0.0
    for judge in data.active_judges.values():
        scores = dataset.scoring.values(judge.scores, data.dimension)[rated]
        if not np.isnan(scores).any() and (judged := _residuals(scores, groupings)[0]).std() > 1e-9:
            explained = max(explained, max(0, float(np.corrcoef(judged, residuals)[0, 1])) ** 2)
    usual = USUAL_ELO_DIFFERENCE if is_pair or not scale else (scale.max - scale.min) / 10
    ratings = _ratings_an_item(people)
    share = min(1, _variance_among_ratings(people.paired, is_crowd=data.resampling.crowd) / ratings / variance)
    return ScoreVariance(variance * (1 if is_pair else 2), explained, float(usual), is_pair, ratings, share)


def _variance_among_ratings(paired: Scores, *, is_crowd: bool) -> float:
    """Leaves out the leniency of fixed raters, which is the same for every model. Single ratings show none."""
    if not paired.n_items:
        return 0
    residuals, freedom = _residuals(paired.value, [paired.item] if is_crowd else [paired.item, paired.rater])
    return float(residuals @ residuals / freedom)


def _residuals(values: Floats, groupings: list[Ints]) -> tuple[Floats, int]:
    """Subtracts group means where groups average two items or more, and returns the degrees of freedom left too."""
    values, freedom = values - values.mean(), len(values) - 1
    for labels in groupings:
        group, count = compact(labels)
        if 2 * count <= len(values) and freedom > count:
            values, freedom = values - (np.bincount(group, values) / np.bincount(group))[group], freedom - count + 1
    return values, freedom
