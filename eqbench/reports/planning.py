"""How many items, raters and hours it takes to reach a verdict or to tell two models apart, and at what cost."""

import math
from collections.abc import Iterator
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import special

from eqbench.agreement import Comparison, Thresholds
from eqbench.agreement.arrays import Floats, Ints, compact
from eqbench.agreement.bradley_terry import ELO_A_LOGIT
from eqbench.agreement.power import assumed_comparison, items_for_a_verdict, units_for_a_difference
from eqbench.agreement.standings import FEW_RATED_ITEMS
from eqbench.reports.analysis import Report
from eqbench.reports.analysis.view import View
from eqbench.reports.dataset import Dataset, shares_for_a
from eqbench.reports.formats.table import Entry, Table, table
from eqbench.shapes import Shape
from eqbench.studies.analysis import Analysis

LEAST_PILOT_ITEMS = 10
USUAL_ELO_DIFFERENCE = 50
_Positive = Annotated[float, Field(ge=0.001, le=10**6)]


class Terms(Shape):
    """`difference` is in points of the scale (default: a tenth of it), or in Elo on pairs."""

    ratings_per_item: Annotated[int, Field(ge=2, le=100)] = 3
    minutes: _Positive = 4
    hourly_pay: Annotated[float, Field(ge=0, le=10**6)] = 12
    fee: Annotated[float, Field(ge=0, le=1000)] = 33
    quota: Annotated[int, Field(ge=1)] = 30
    power: Annotated[float, Field(ge=0.5, le=0.999)] = 0.8
    difference: _Positive | None = None


class Assumptions(Shape):
    """In place of a pilot. `gap` is the judge's agreement minus `alpha`, and `sd` the spread of one rating."""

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


def _effort(items: int, terms: Terms) -> Report:
    ratings = items * terms.ratings_per_item
    hours, raters = ratings * terms.minutes / 60, max(terms.ratings_per_item, math.ceil(ratings / terms.quota))
    return {
        "items": items,
        "raters": raters,
        "hours": round(hours, 1),
        "cost": round(hours * terms.hourly_pay * (1 + terms.fee / 100), 2),
    }


def _verdict(comparison: Comparison, limits: Thresholds, terms: Terms) -> Report:
    if comparison.items < LEAST_PILOT_ITEMS:
        return {
            "items": None,
            "reason": f"a pilot needs {LEAST_PILOT_ITEMS} items with the judge's score and two people's",
        }
    if (comparison.human.value or 0) < limits.floor:
        return {"items": None, "reason": "people agree too little for any verdict, so mend the question first"}
    if not (found := items_for_a_verdict(comparison, limits, terms.power)):
        return {"items": None, "reason": "the judge is too near a threshold for any likely number of items to decide"}
    return _effort(found[0], terms) | {"expected": "pass" if found[1] else "fail"}


def _models(variance: float, explained: float, difference: float, is_on_pairs: bool, terms: Terms) -> Report:
    """`variance` is that of a pair's share, or of the difference between two models' scores in one scenario."""
    size = special.expit(difference / ELO_A_LOGIT) - 0.5 if is_on_pairs else difference

    def effort(share_left: float) -> Report:
        units = max(FEW_RATED_ITEMS, units_for_a_difference(size, variance * share_left, terms.power))
        return _effort(units * (1 if is_on_pairs else 2), terms)

    return {
        "difference": difference,
        "people_alone": effort(1),
        "with_the_judge": effort(1 - explained) if explained else None,
    }


def from_assumptions(assumed: Assumptions, terms: Terms) -> Report:
    of_the_mean = assumed.alpha + (1 - assumed.alpha) / terms.ratings_per_item
    # On pairs, at the most: every vote an outright win.
    variance = of_the_mean * (0.25 if assumed.pairs else 2 * assumed.sd**2)
    difference = terms.difference or (USUAL_ELO_DIFFERENCE if assumed.pairs else 0.4 * assumed.sd)
    comparison = assumed_comparison(assumed.alpha, assumed.gap, terms.ratings_per_item)
    explained = max(0, assumed.alpha + assumed.gap) ** 2 / of_the_mean
    dimension = {
        "label": "As assumed",
        "verdicts": {"the judge": _verdict(comparison, Thresholds(), terms)},
        "models": _models(variance, explained, difference, assumed.pairs, terms),
    }
    return {
        "terms": terms.model_dump(),
        "assumptions": assumed.model_dump(),
        "simulated": False,
        "dimensions": {"assumed": dimension},
    }


def from_a_pilot(dataset: Dataset, analysis: Analysis, terms: Terms) -> Report:
    dimensions = {}
    for dimension in dataset.dimensions:
        view = View.of(dataset, dimension, analysis)
        verdicts = {
            name: _verdict(view.compare(judge), analysis.thresholds, terms)
            for name, judge in view.active_judges.items()
        }
        dimensions[dimension.key] = {"label": dimension.label, "verdicts": verdicts, "models": _models_in(view, terms)}
    return {
        "terms": terms.model_dump(),
        "assumptions": None,
        "simulated": dataset.is_simulated,
        "dimensions": dimensions,
    }


def _models_in(view: View, terms: Terms) -> Report:
    dataset, people, scale = view.dataset, view.people, view.dimension.scale
    if not (scale or dataset.is_on_pairs):
        return {"reason": "choices have no order"}
    rated = people.counts > 0
    if rated.sum() < LEAST_PILOT_ITEMS:
        return {"reason": f"a pilot needs {LEAST_PILOT_ITEMS} rated items"}

    def numbers(values: Floats) -> Floats:
        return shares_for_a(values, view.dimension) if dataset.is_on_pairs else values

    means = (people.sum_by_item(numbers(people.value)) / np.maximum(1, people.counts))[rated]
    groupings = [] if dataset.is_on_pairs else [people.model[rated], people.scenario[rated]]
    residuals, freedom = _residuals(means, groupings)
    if not (variance := float(residuals @ residuals / freedom)) > 1e-12:
        return {"reason": "people's scores do not vary"}
    explained = 0.0
    for judge in view.active_judges.values():
        scores = numbers(judge.scores)[rated]
        if not np.isnan(scores).any() and (own := _residuals(scores, groupings)[0]).std() > 1e-9:
            explained = max(explained, max(0, float(np.corrcoef(own, residuals)[0, 1])) ** 2)
    usual = USUAL_ELO_DIFFERENCE if dataset.is_on_pairs or not scale else (scale.max - scale.min) / 10
    return _models(
        variance * (1 if dataset.is_on_pairs else 2), explained, terms.difference or usual, dataset.is_on_pairs, terms
    )


def _residuals(values: Floats, groupings: list[Ints]) -> tuple[Floats, int]:
    """Without each group's mean, where groups have two items on average; and the degrees of freedom left."""
    values, freedom = values - values.mean(), len(values) - 1
    for labels in groupings:
        group, count = compact(labels)
        if 2 * count <= len(values) and freedom > count:
            values, freedom = values - (np.bincount(group, values) / np.bincount(group))[group], freedom - count + 1
    return values, freedom


def tables(plan: Report) -> Iterator[Table]:
    terms, effort = plan["terms"], ["Items", "Raters", "Hours", "Cost"]

    def cells(found: Report | None) -> list[Entry]:
        if not found or not found.get("items"):
            return [{"value": None, "reason": (found or {}).get("reason")}, *["", "", ""]]
        return [found["items"], found["raters"], f"{found['hours']:,.1f}", f"{found['cost']:,.0f}"]

    basis = (
        "With {power:.0%} power, {ratings_per_item} ratings an item, {minutes:.3g} minutes a rating, {quota} items a "
        "rater, and "
        "{hourly_pay:g} an hour plus {fee:g}% in fees.".format(**terms)
    )
    if assumed := plan["assumptions"]:
        basis += (
            " Assumed: alpha {alpha:g} among people, a judge's gap of {gap:g}, and ratings with an SD of {sd:g}."
        ).format(**assumed)
    else:
        basis += " The pilot's figures are taken as true, so a small pilot gives only a rough guide."
    if plan["simulated"]:
        basis += " The pilot's data is simulated."
    verdicts: list[list[Entry]] = []
    models: list[list[Entry]] = []
    for dimension in plan["dimensions"].values():
        label, apart = dimension["label"], dimension["models"]
        verdicts += [
            [label, judge, found.get("expected", ""), *cells(found)] for judge, found in dimension["verdicts"].items()
        ]
        models.append(
            [
                label,
                f"{apart['difference']:.3g}" if "difference" in apart else "",
                "people",
                *cells(apart.get("people_alone", apart)),
            ]
        )
        models += (
            [[label, f"{apart['difference']:.3g}", "people and the best judge", *cells(helped)]]
            if (helped := apart.get("with_the_judge"))
            else []
        )
    if verdicts:
        yield table("To reach a verdict", ["Dimension", "Judge", "Likely", *effort], verdicts)
    caveat = "With a judge, these are the fewest human-rated items, for when it has scored many times more."
    yield table("To tell two models apart", ["Dimension", "Difference", "By", *effort], models, [caveat, basis])
