"""How many items, raters and hours it takes to reach a verdict or to tell two models apart, and at what cost."""

import math
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, model_validator
from scipy import special

from eqbench.agreement import Comparison, Figure, Thresholds
from eqbench.agreement.bradley_terry import ELO_A_LOGIT
from eqbench.agreement.power import assumed_comparison, items_for_a_verdict, units_for_a_difference
from eqbench.agreement.ranking import FEW_RATED_ITEMS
from eqbench.reports.formats.table import Row, Table, table
from eqbench.reports.planner.pilot import LEAST_PILOT_ITEMS, USUAL_ELO_DIFFERENCE, Pilot, PilotDimension, ScoreVariance
from eqbench.reports.results import Omitted, Result
from eqbench.shapes import Shape

_Positive = Annotated[float, Field(ge=0.001, le=10**6)]


class PlanSettings(Shape):
    """`difference` is in points of the scale (default: a tenth of it), or in Elo on pairs."""

    ratings_per_item: Annotated[int, Field(ge=2, le=100)] = 3
    minutes: _Positive = 4
    hourly_pay: Annotated[float, Field(ge=0, le=10**6)] = 12
    fee: Annotated[float, Field(ge=0, le=1000)] = 33
    quota: Annotated[int, Field(ge=1)] = 30
    power: Annotated[float, Field(ge=0.5, le=0.999)] = 0.8
    difference: _Positive | None = None


class Assumptions(Shape):
    """These replace a pilot. `gap` is the judge's agreement minus `alpha`, and `sd` is that of one rating."""

    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.6
    gap: Annotated[float, Field(ge=-1, le=1)] = 0
    sd: _Positive = 1
    pairs: bool = False

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if abs(self.alpha + self.gap) >= math.sqrt(self.alpha):
            raise ValueError(
                f"with alpha {self.alpha:g}, even a perfect judge has a gap of only "
                f"{math.sqrt(self.alpha) - self.alpha:.2f}"
            )
        return self


class Effort(Result):
    items: int
    raters: int
    hours: float
    cost: float
    expected: Omitted[str] = None


class NoVerdict(Result):
    items: None
    reason: str


class NoRanking(Result):
    reason: str


class RankingEffort(Result):
    difference: float
    people_alone: Effort
    with_the_judge: Effort | None


class DimensionPlan(Result):
    label: str
    verdicts: dict[str, Effort | NoVerdict]
    models: RankingEffort | NoRanking


class Plan(Result):
    terms: PlanSettings
    assumptions: Assumptions | None
    simulated: bool
    dimensions: dict[str, DimensionPlan]


def _effort(items: int, settings: PlanSettings, expected: str | None = None) -> Effort:
    ratings = items * settings.ratings_per_item
    hours, raters = ratings * settings.minutes / 60, max(settings.ratings_per_item, math.ceil(ratings / settings.quota))
    cost = hours * settings.hourly_pay * (1 + settings.fee / 100)
    return Effort(items, raters, round(hours, 1), round(cost, 2), expected)


def _verdict(comparison: Comparison, limits: Thresholds, settings: PlanSettings) -> Effort | NoVerdict:
    if comparison.items < LEAST_PILOT_ITEMS:
        return NoVerdict(None, f"a pilot needs {LEAST_PILOT_ITEMS} items with the judge's score and two people's")
    if (comparison.human.value or 0) < limits.floor:
        return NoVerdict(None, "people agree too little for any verdict, so fix the question first")
    if not (needed := items_for_a_verdict(comparison, limits, settings.power)):
        return NoVerdict(None, "the judge is too near a threshold for any likely number of items to decide")
    return _effort(needed[0], settings, "pass" if needed[1] else "fail")


def _ranking(scores: ScoreVariance | str, settings: PlanSettings) -> RankingEffort | NoRanking:
    if isinstance(scores, str):
        return NoRanking(scores)
    difference, explained = settings.difference or scores.usual_difference, scores.explained_by_a_judge
    size = special.expit(difference / ELO_A_LOGIT) - 0.5 if scores.is_of_pairs else difference

    def effort(share_left: float) -> Effort:
        units = max(FEW_RATED_ITEMS, units_for_a_difference(size, scores.variance * share_left, settings.power))
        return _effort(units * (1 if scores.is_of_pairs else 2), settings)

    return RankingEffort(difference, effort(1), effort(1 - explained) if explained else None)


def _dimension(pilot: PilotDimension, limits: Thresholds, settings: PlanSettings) -> DimensionPlan:
    verdicts = {name: _verdict(comparison, limits, settings) for name, comparison in pilot.judges.items()}
    return DimensionPlan(pilot.label, verdicts, _ranking(pilot.variance, settings))


def from_assumptions(assumed: Assumptions, settings: PlanSettings) -> Plan:
    of_the_mean = assumed.alpha + (1 - assumed.alpha) / settings.ratings_per_item
    # On pairs, at the most: every vote an outright win.
    variance = of_the_mean * (0.25 if assumed.pairs else 2 * assumed.sd**2)
    usual = USUAL_ELO_DIFFERENCE if assumed.pairs else 0.4 * assumed.sd
    judges = {"the judge": assumed_comparison(assumed.alpha, assumed.gap, settings.ratings_per_item)}
    explained = max(0, assumed.alpha + assumed.gap) ** 2 / of_the_mean
    pilot = PilotDimension("As assumed", judges, ScoreVariance(variance, explained, usual, assumed.pairs))
    return Plan(settings, assumed, False, {"assumed": _dimension(pilot, Thresholds(), settings)})


def from_a_pilot(pilot: Pilot, settings: PlanSettings) -> Plan:
    dimensions = {key: _dimension(dimension, pilot.thresholds, settings) for key, dimension in pilot.dimensions.items()}
    return Plan(settings, None, pilot.simulated, dimensions)


def _cells(effort: Effort | NoVerdict | NoRanking) -> Row:
    if not isinstance(effort, Effort):
        return [Figure.undefined(effort.reason), "", "", ""]
    return [effort.items, effort.raters, f"{effort.hours:,.1f}", f"{effort.cost:,.0f}"]


def tables(plan: Plan) -> Iterator[Table]:
    basis = (
        "With {power:.0%} power, {ratings_per_item} ratings an item, {minutes:.3g} minutes a rating, {quota} items a "
        "rater, and {hourly_pay:g} an hour plus {fee:g}% in fees.".format(**vars(plan.terms))
    )
    if assumed := plan.assumptions:
        basis += f" Assumed: alpha {assumed.alpha:g} among people, a judge's gap of {assumed.gap:g},"
        basis += f" and ratings with an SD of {assumed.sd:g}."
    else:
        basis += " The pilot's figures are taken as true, so a small pilot gives only a rough guide."
    basis += " The pilot's data is simulated." * plan.simulated
    verdicts, models, columns = list[Row](), list[Row](), ["Items", "Raters", "Hours", "Cost"]
    for dimension in plan.dimensions.values():
        label, ranking = dimension.label, dimension.models
        for judge, effort in dimension.verdicts.items():
            verdicts.append([label, judge, effort.expected if isinstance(effort, Effort) else "", *_cells(effort)])
        if isinstance(ranking, NoRanking):
            models.append([label, "", "people", *_cells(ranking)])
        else:
            ways = {"people": ranking.people_alone, "people and the best judge": ranking.with_the_judge}
            models += [[label, f"{ranking.difference:.3g}", by, *_cells(way)] for by, way in ways.items() if way]
    if verdicts:
        yield table("To reach a verdict", ["Dimension", "Judge", "Likely", *columns], verdicts)
    caveat = "With a judge, these are the fewest human-rated items, for when it has scored many times more."
    yield table("To tell two models apart", ["Dimension", "Difference", "By", *columns], models, [caveat, basis])
