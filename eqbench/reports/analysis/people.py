"""Agreement among people on one dimension."""

from dataclasses import replace
from typing import get_args

import numpy as np

from eqbench.agreement import Figure, Scores, alpha, cohen_kappa, intraclass, matching, rater_effects
from eqbench.agreement.alpha import LEVELS, Level
from eqbench.agreement.arrays import Floats
from eqbench.agreement.kappa import Weights
from eqbench.agreement.raters import pairs_sharing
from eqbench.agreement.scores import NUMERIC_ONLY
from eqbench.reports.analysis.data import Report, View
from eqbench.reports.datasets.dataset import Column

MIN_SHARED_ITEMS = 20
MOST_PAIRS = 30


def among_people(view: View) -> Report:
    people = view.people
    levels: tuple[Level, ...] = (*LEVELS, "masi") if people.are_sets else LEVELS
    alphas, icc = alpha(people, view.resampling, levels=levels), intraclass(people)
    pairs, least_shared = pairs_sharing(people, MIN_SHARED_ITEMS, MOST_PAIRS)
    return {
        "alpha": {level: figure.as_json() for level, figure in alphas.levels.items()},
        **view.analytic_figures(matching(people, view.dataset.categories(view.dimension.key))),
        "icc": {name: view.analytic(figure) for name, figure in icc.forms.items()},
        "k": icc.k,
        "complete_items": icc.complete_items,
        "raters_needed": view.analytic(icc.raters_needed),
        "not_applicable": _on_not_applicable(view) if view.dimension.not_applicable else None,
        "raters": {
            view.name_of(rater): {"items": effect.items, **view.analytic_figures(effect)}
            for rater, effect in rater_effects(people).items()
        },
        "pairs": [
            {"raters": list(map(view.name_of, pair)), "items": len(one), "kappa": kappas(view, one, other)}
            for pair, (one, other) in pairs.items()
        ],
        "least_shared_items": least_shared,
        "histogram": view.bins.histogram(people.value),
        "scores": len(people.value),
        "items": alphas.items,
        "items_with_one_score": int((people.counts == 1).sum()),
        "crowd": view.resampling.crowd,
        "resampled": view.dataset.resampled(alphas.resampled),
        "clusters": alphas.clusters,
    }


def kappas(view: View, one: Floats, other: Floats) -> Report:
    return {
        weights: view.analytic(
            Figure.undefined(NUMERIC_ONLY)
            if view.people.nominal and weights != "unweighted"
            else cohen_kappa(one, other, weights)
        )
        for weights in get_args(Weights)
    }


def applicability(view: View, answers: Column) -> Scores:
    """Whether each answer is "not applicable", as a dimension of two choices."""
    answers = answers.where(~answers.failed)
    return view.dataset.scores(replace(answers, value=answers.not_applicable.astype(np.float64)), nominal=True)


def _on_not_applicable(view: View) -> Report:
    said_so = applicability(view, view.human_answers)
    return {
        "count": int(said_so.value.sum()),
        "alpha": alpha(said_so, view.resampling, levels=["nominal"]).levels["nominal"].as_json(),
        "raw": view.analytic(matching(said_so, 2).raw),
    }
