"""The items on which judges and people differ most, with everything known about them."""

from bisect import bisect_left
from collections.abc import Collection

import numpy as np

from eqbench.agreement.arrays import Floats
from eqbench.reports.analysis.data import Report, View
from eqbench.reports.datasets.coding import as_score
from eqbench.reports.datasets.dataset import Dataset

PER_JUDGE = 3


def largest(view: View) -> list[Report]:
    """Each judge's worst few, the largest difference first."""
    people, rows = view.people, []
    reference = people.consensus if people.nominal else people.means
    # One person's score is too weak a standard, where there is a choice.
    enough = people.counts >= min(2, people.counts.max(initial=0))
    for name, judge in view.active_judges.items():
        if people.nominal:
            distance: Floats = np.where(judge.scores != reference, view.share_choosing_otherwise(judge.scores), 0)
        else:
            distance = np.abs(judge.scores - reference).round(9)
        distance = np.where(enough & ~np.isnan(judge.scores + reference), distance, 0)
        rows += [
            {
                "item": view.dataset.items[item].key,
                "judge": name,
                "judge_score": as_score(judge.scores[item], view.dimension),
                "people": as_score(reference[item], view.dimension),
                "distance": float(distance[item]),
            }
            for item in np.argsort(-distance, kind="stable")[:PER_JUDGE]
            if distance[item] > 0
        ]
    return sorted(rows, key=lambda row: (-row["distance"], row["item"]))


def case_files(dataset: Dataset, keys: Collection[str]) -> Report:
    evidence, files = dataset.evidence(keys), {}
    for key in sorted(keys):
        place = bisect_left(dataset.items, key, key=lambda item: item.key)
        scores: dict[tuple[int, int, bool], Report] = {}
        for dimension in dataset.dimensions:
            column = dataset.columns[dimension.key]
            for at in range(*np.searchsorted(column.item, [place, place + 1])):
                score = "failed" if column.failed[at] else as_score(column.value[at], dimension)
                scores.setdefault((int(column.rater[at]), int(column.repeat[at]), bool(column.swapped[at])), {})[
                    dimension.key
                ] = score
        item, ratings = dataset.items[place], []
        for (rater, repeat, swapped), given in sorted(scores.items()):
            who = dataset.raters[rater]
            which = {"repeat": repeat, "sides_swapped": swapped}
            ratings.append({"rater": who.name, "kind": who.kind, "simulated": who.simulated, **which, "scores": given})
        files[key] = {
            "model": item.model,
            "model_b": item.model_b,
            "scenario": item.scenario,
            "simulated": item.simulated,
            "messages": evidence[key].messages,
            "messages_b": evidence[key].messages_b,
            "ratings": sorted(ratings, key=lambda rating: rating["kind"] == "judge"),
            "comments": evidence[key].comments,
        }
    return files
