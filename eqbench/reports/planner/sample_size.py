"""How many items, raters and hours it takes to reach a verdict or to tell two models apart, and at what cost."""

import math
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, model_validator
from scipy import special

from eqbench.agreement import Comparison, Thresholds
from eqbench.agreement.bradley_terry import ELO_A_LOGIT
from eqbench.agreement.power import assumed_comparison, items_for_a_verdict, units_for_a_difference
from eqbench.agreement.standings import FEW_RATED_ITEMS
from eqbench.reports.analysis import Report
from eqbench.reports.formats.table import Entry, Table, table
from eqbench.reports.planner.pilot import LEAST_PILOT_ITEMS, USUAL_ELO_DIFFERENCE, Pilot, Spread
from eqbench.shapes import Shape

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


def _models(spread: Spread, terms: Terms) -> Report:
    difference, explained = terms.difference or spread.usual_difference, spread.explained_by_a_judge
    size = special.expit(difference / ELO_A_LOGIT) - 0.5 if spread.is_on_pairs else difference

    def effort(share_left: float) -> Report:
        units = max(FEW_RATED_ITEMS, units_for_a_difference(size, spread.variance * share_left, terms.power))
        return _effort(units * (1 if spread.is_on_pairs else 2), terms)

    return {
        "difference": difference,
        "people_alone": effort(1),
        "with_the_judge": effort(1 - explained) if explained else None,
    }


def from_assumptions(assumed: Assumptions, terms: Terms) -> Report:
    of_the_mean = assumed.alpha + (1 - assumed.alpha) / terms.ratings_per_item
    # On pairs, at the most: every vote an outright win.
    variance = of_the_mean * (0.25 if assumed.pairs else 2 * assumed.sd**2)
    usual = USUAL_ELO_DIFFERENCE if assumed.pairs else 0.4 * assumed.sd
    comparison = assumed_comparison(assumed.alpha, assumed.gap, terms.ratings_per_item)
    explained = max(0, assumed.alpha + assumed.gap) ** 2 / of_the_mean
    dimension = {
        "label": "As assumed",
        "verdicts": {"the judge": _verdict(comparison, Thresholds(), terms)},
        "models": _models(Spread(variance, explained, usual, assumed.pairs), terms),
    }
    return {
        "terms": terms.model_dump(),
        "assumptions": assumed.model_dump(),
        "simulated": False,
        "dimensions": {"assumed": dimension},
    }


def from_a_pilot(pilot: Pilot, terms: Terms) -> Report:
    dimensions = {
        key: {
            "label": one.label,
            "verdicts": {name: _verdict(found, pilot.thresholds, terms) for name, found in one.judges.items()},
            "models": {"reason": one.spread} if isinstance(one.spread, str) else _models(one.spread, terms),
        }
        for key, one in pilot.dimensions.items()
    }
    return {"terms": terms.model_dump(), "assumptions": None, "simulated": pilot.simulated, "dimensions": dimensions}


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
