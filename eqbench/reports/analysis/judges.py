"""Each judge against people, against itself and against the other judges, on one dimension."""

from dataclasses import fields
from itertools import combinations

import numpy as np

from eqbench.agreement import (
    Association,
    Figure,
    Resampling,
    Scores,
    alpha,
    alt_test,
    association,
    compare_judge,
    matching,
)
from eqbench.agreement.alpha import usual_level
from eqbench.agreement.arrays import Floats, on_both
from eqbench.agreement.association import correlation
from eqbench.agreement.raters import bar_for
from eqbench.agreement.scores import NUMERIC_ONLY
from eqbench.reports.analysis.data import Judge, Report, View, figures_of
from eqbench.reports.analysis.people import MIN_SHARED_ITEMS, MOST_PAIRS, applicability
from eqbench.reports.analysis.verdicts import Verdicts
from eqbench.reports.datasets.coding import as_score


def against_people(view: View, judge: Judge, verdicts: Verdicts) -> Report:
    entry = verdicts.draw(view, judge)
    entry.update(
        errors(view, view.people, judge.scores),
        kappa=_kappa(view, judge.scores),
        alt_test=_alt_test(view, judge.scores),
        length=_length(view, judge.scores),
        repeats=_repeats(view, judge.tries),
        not_applicable=_not_applicable(view, judge) if view.dimension.not_applicable else None,
        failed_calls=int(judge.answers.failed.sum()),
        **_distributions(view, judge.scores),
    )
    return entry


def associated(view: View, one: Floats, other: Floats) -> Report:
    if view.people.nominal:
        return {field.name: Figure.undefined(NUMERIC_ONLY).as_json() for field in fields(Association)}
    return view.analytic_figures(association(one, other))


def errors(view: View, people: Scores, scores: Floats) -> Report:
    """Against the people's mean. The difference from it is the bias, which has a better interval elsewhere."""
    return {name: one for name, one in associated(view, scores, people.means).items() if name != "difference"}


def _kappa(view: View, scores: Floats) -> Report:
    people = view.people
    both = people.where(~np.isnan(scores[people.item]))
    loads = np.bincount(both.rater)
    by_rater = {}
    for rater in np.flatnonzero(loads >= bar_for(loads, MIN_SHARED_ITEMS, MOST_PAIRS)).tolist():
        own = both.rater == rater
        by_rater[view.name_of(rater)] = view.kappa(scores[both.item[own]], both.value[own])
    return {"consensus": view.kappa(scores, people.consensus), "raters": by_rater}


def _alt_test(view: View, scores: Floats) -> Report:
    result = alt_test(view.people, scores, epsilon=view.epsilon)
    judge, constant = (
        {"winning_rate": one.winning_rate, "advantage_probability": one.advantage_probability, "passed": one.passed}
        for one in (result.judge, result.constant)
    )
    answer = None if result.constant_value is None else as_score(result.constant_value, view.dimension)
    return {
        **judge,
        "constant_judge": {"score": answer, **constant},
        "epsilon": view.epsilon,
        "tested": result.tested,
        "untested": result.untested,
        "reason": result.reason,
    }


def _length(view: View, scores: Floats) -> Report:
    """Spearman's rho between the length of the replies and the judge's error."""
    people, words = view.people, view.dataset.reply_words
    if np.isnan(words).all():
        return dict.fromkeys(
            ("error", "size_of_error"), Figure.undefined("the replies' lengths are not known").as_json()
        )
    if people.nominal:
        mismatches = view.share_choosing_otherwise(scores)
        signed, size = Figure.undefined(NUMERIC_ONLY), np.where(np.isnan(scores + people.means), np.nan, mismatches)
    else:
        error = (scores - people.means).round(9)
        signed, size = correlation(words, error, "spearman"), np.abs(error)
    return {"error": view.analytic(signed), "size_of_error": view.analytic(correlation(words, size, "spearman"))}


def _alpha_of(scores: Scores) -> Report:
    level = usual_level(scores)
    return alpha(scores, Resampling(), levels=[level]).levels[level].as_json()


def _repeats(view: View, tries: Scores) -> Report:
    if not (repeated := tries.paired.n_items):
        undefined = Figure.undefined("the judge scored no item twice").as_json()
        return {"items": 0, "alpha": undefined, "raw": undefined}
    categories = max(2, int(np.ptp(tries.value)) + 1)
    return {"items": repeated, "alpha": _alpha_of(tries), "raw": view.analytic(matching(tries, categories).raw)}


def _not_applicable(view: View, judge: Judge) -> Report:
    said_so = applicability(view, judge.answers.readings_as_raters())
    comparison = compare_judge(applicability(view, view.human_answers), said_so.as_one_judge, view.resampling)
    return {"count": int(said_so.value.sum()), "agreement": comparison.agreement.as_json()}


def _distributions(view: View, scores: Floats) -> Report:
    """On the items that both scored. `confusion` has a row for each of the judge's bins, and counts human scores."""
    people, size = view.people, len(view.bins.labels)
    judge, human = on_both(scores[people.item], people.value)
    if people.are_sets:
        return {
            "confusion": None,
            "histogram": view.bins.histogram(on_both(scores, people.means)[0]),
            "calibration": [],
        }
    cells = np.bincount(view.bins.place(judge) * size + view.bins.place(human), minlength=size**2)
    judge, mean = on_both(scores, people.means)
    place = view.bins.place(judge)
    calibration = [
        {"judge": float(judge[chosen].mean()), "people": float(mean[chosen].mean()), "items": int(chosen.sum())}
        for chosen in (place == one for one in ([] if people.nominal else np.unique(place)))
    ]
    return {
        "confusion": cells.reshape(size, size).tolist(),
        "histogram": view.bins.histogram(judge),
        "calibration": calibration,
    }


def among_judges(view: View) -> Report | None:
    if len(view.active_judges) < 2:
        return None
    pairs = []
    for (name, one), (other_name, other) in combinations(view.active_judges.items(), 2):
        ahead = view.lead(one, other)
        pairs.append(
            {
                "judges": [name, other_name],
                "items": len(on_both(one.scores, other.scores)[0]),
                "kappa": view.kappa(one.scores, other.scores),
                **associated(view, one.scores, other.scores),
                "lead": {"items": ahead.items, **figures_of(ahead)},
            }
        )
    return {"alpha": _alpha_of(view.judges_as_raters), "pairs": pairs}
