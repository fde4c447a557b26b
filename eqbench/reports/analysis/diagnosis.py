"""Why people disagree on one dimension, in figures and in a sentence."""

from dataclasses import asdict, fields, replace

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import NO_VARIANCE, compact
from eqbench.agreement.diagnosis import MIN_ITEMS, Cause, Findings, diagnose, spreads
from eqbench.agreement.scores import NO_VARIATION
from eqbench.agreement.variance import Components
from eqbench.reports.analysis.data import DimensionData
from eqbench.reports.datasets.coding import as_score
from eqbench.reports.results import JsonFigure, Result

SPLITTING_ITEMS = 5


class VarianceShares(Result):
    items: JsonFigure
    models: JsonFigure
    leniency: JsonFigure
    rest: JsonFigure


class Diagnosis(Result):
    """`cause` is None where people agree well enough, or where too few items have two ratings to tell."""

    cause: Cause | None
    explanation: str
    variance: VarianceShares
    camps: list[list[str]]
    splitting_items: list[str]


def diagnosis_of(data: DimensionData) -> Diagnosis:
    people, dataset = data.people, data.dataset
    if dataset.unit.is_comparison:
        (first, models), second = dataset.labels["model"], dataset.labels["model_b"][0]
        people = replace(people, model=compact(first * (len(models) + 1) + second)[0])
    if not (found := diagnose(people, dataset.peoples_scale(data.dimension))):
        why = f"under {MIN_ITEMS} items have two people's scores"
        return Diagnosis(None, f"It is not known how far people agree, as {why}.", _undefined(why), [], [])
    spread = spreads(people).round(9)
    splitting = np.argsort(-spread, kind="stable")[: min(SPLITTING_ITEMS, np.count_nonzero(spread))]
    return Diagnosis(
        cause=found.cause,
        explanation=_explanation(data, found),
        variance=_shares(found.variances, has_models=people.paired.models[1] > 1),
        camps=[list(map(data.name_of, camp)) for camp in found.camps or ()],
        splitting_items=[dataset.items[item].key for item in splitting],
    )


def _undefined(reason: str) -> VarianceShares:
    return VarianceShares(*(Figure.undefined(reason) for _ in fields(VarianceShares)))


def _shares(variances: Components | None, *, has_models: bool) -> VarianceShares:
    if not variances:
        return _undefined("raters share too few items to tell their leniency from the rest")
    if variances.total < NO_VARIANCE:
        return _undefined(NO_VARIATION)
    shares = VarianceShares(**{name: Figure(part / variances.total) for name, part in asdict(variances).items()})
    return (
        shares if has_models else replace(shares, models=Figure.undefined("the items do not come from several models"))
    )


def _explanation(data: DimensionData, found: Findings) -> str:
    (fullest, share), variances = found.pile, found.variances
    if found.cause == Cause.PILE_UP:
        scale = data.dataset.peoples_scale(data.dimension)
        where = f"at the {'top' if fullest == scale[1] else 'bottom'}" if scale else ""
        where = where or f"on the answer {as_score(fullest, data.dimension) or 'with no tag'}"
        return f"Scores pile up {where}, which has {share:.0%} of them, so they tell few items apart."
    if found.camps:
        sizes = " and ".join(str(len(camp)) for camp in found.camps)
        return f"Two camps, of {sizes} raters, read the question differently: each agrees more within itself."
    if found.cause == Cause.LENIENCY and variances:
        habit = "in leniency" if data.dimension.scale else "in which answers they favour"
        part = variances.leniency / (variances.leniency + variances.rest)
        return f"Raters differ {habit}, which makes up {part:.0%} of their disagreement."
    if found.cause == Cause.ALIKE_ITEMS:
        return "The items hardly differ: people's scores are close, but there is little to agree on."
    if found.cause == Cause.NOISE:
        return "The disagreement is plain noise, with no pattern among the raters or the scores."
    return "People agree well enough."
