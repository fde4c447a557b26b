"""The same figures for each group of raters and each kind of item, since pooling flatters a judge."""

from itertools import combinations

import numpy as np

from eqbench.agreement.resampling import MIN_SCENARIOS
from eqbench.reports.analysis.data import Report, View
from eqbench.reports.analysis.judges import associated, errors
from eqbench.reports.analysis.people import among_people
from eqbench.reports.analysis.verdicts import Verdicts

NO_GROUP = "(no group)"
MIN_ITEMS = 10
MOST_PARTS = 50
_SHOWN = ("human", "agreement", "gap", "rescaled", "bias")


def by_group(view: View, verdicts: Verdicts) -> Report:
    no_group = NO_GROUP
    while any(rater.group == no_group for rater in view.dataset.raters):
        no_group = f"({no_group})"
    group_of = np.array([rater.group or no_group for rater in view.dataset.raters], dtype=object)
    names = sorted(set(group_of[np.unique(view.people.rater)]))
    views = {name: view.among(group_of == name) for name in names} if len(names) > 1 else {}
    groups = {
        name: {
            "humans": among_people(own),
            "judges": {judge: verdicts.draw(own, one) for judge, one in view.judges.items()},
        }
        for name, own in views.items()
    }
    between = []
    for (name, one), (other_name, other) in combinations(((name, own.people) for name, own in views.items()), 2):
        between.append(
            {
                "groups": [name, other_name],
                "items": int((one.counts * other.counts > 0).sum()),
                "kappa": view.kappa(one.consensus, other.consensus),
                **associated(view, one.means, other.means),
            }
        )
    return {"groups": groups, "between_groups": between}


def by_kind_of_item(view: View) -> Report:
    labels = view.dataset.labels
    # A handful of scenarios is as good as a category, and is not what gets resampled.
    scenarios_serve = not labels["category"][1] and len(labels["scenario"][1]) < MIN_SCENARIOS
    facets = ("model", "language", "scenario" if scenarios_serve else "category")[view.dataset.is_on_pairs :]
    return {facet: _by(view, facet) for facet in facets if len(labels[facet][1]) > 1 and view.active_judges}


def _by(view: View, facet: str) -> Report:
    number, names = view.dataset.labels[facet]
    rated = view.people.counts > 0
    sizes = np.bincount(number[rated & (number >= 0)], minlength=len(names))
    largest = [place for place in np.argsort(-sizes, kind="stable")[:MOST_PARTS] if sizes[place] >= MIN_ITEMS]
    parts = {}
    for place in sorted(largest):
        chosen = rated & (number == place)
        people, judges = view.people.only(chosen), {}
        for name, judge in view.active_judges.items():
            comparison = view.compare(judge, chosen)
            figures = {figure: getattr(comparison, figure).as_json() for figure in _SHOWN}
            judges[name] = {
                "items": comparison.items,
                "clusters": comparison.clusters,
                **figures,
                **errors(view, people, judge.scores[chosen]),
            }
        parts[names[place]] = {"items": people.n_items, "judges": judges}
    return {"parts": parts, "items_left_out": int(rated.sum() - sizes[largest].sum())}
