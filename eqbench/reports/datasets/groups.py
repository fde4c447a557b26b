"""The groups of raters, and the one that judges are held to.

Pooling groups lowers people's alpha, and with it the bar, so no verdict is ever drawn against more than one.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from eqbench.agreement import Scores
from eqbench.agreement.alpha import point_alpha
from eqbench.agreement.arrays import Mask
from eqbench.agreement.crowd import looks_like_a_crowd
from eqbench.errors import Refusal
from eqbench.reports.datasets.dataset import Dataset
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.text import quoted


def groups_of(dataset: Dataset, reference: str | None = None) -> dict[str, Mask]:
    """Marks each group's raters, whatever their letter case. A `reference` that nobody is in yet is an empty group."""
    spellings = {rater.group.casefold(): rater.group for rater in reversed(dataset.raters) if rater.kind == "human"}
    if "" in spellings:
        spellings[""] = "(no group)"
        while spellings[""].casefold() in spellings:
            spellings[""] = f"({spellings['']})"
    of_rater = np.array([rater.group.casefold() for rater in dataset.raters], dtype=object)
    groups = {name: dataset.is_human & (of_rater == folded) for folded, name in spellings.items()}
    if reference and not _spelled_as(reference, groups):
        groups[reference] = np.zeros(len(dataset.raters), dtype=bool)
    return dict(sorted(groups.items()))


def _spelled_as(name: str, groups: Collection[str]) -> str | None:
    return next((group for group in groups if group.casefold() == name.strip().casefold()), None)


def with_reference(analysis: Analysis, dataset: Dataset, name: str | None) -> Analysis:
    """Returns the settings with another reference group, if one is named. It must have ratings."""
    if name and not _spelled_as(name, groups := groups_of(dataset)):
        known = f"The groups are: {', '.join(groups)}." if groups else "No person has rated yet."
        raise Refusal(f"No rating is by someone in the group {quoted(name)}. {known}")
    return replace(analysis, reference=name) if name else analysis


def is_a_crowd(dataset: Dataset, people: Scores, analysis: Analysis) -> bool:
    if analysis.crowd is not None:
        return analysis.crowd
    groups = {dataset.raters[rater].group.casefold() for rater in np.flatnonzero(np.bincount(people.rater))}
    return groups == {"crowd"} or looks_like_a_crowd(people.item, people.rater)


def reference_group(groups: dict[str, Scores], analysis: Analysis) -> str | None:
    """Returns the chosen group, or else the most reliable that has enough data. With one group, it returns None."""
    if len(groups) < 2:
        return None
    if analysis.reference:
        return _spelled_as(analysis.reference, groups)

    def merit(name: str) -> tuple[float, ...]:
        scores = groups[name]
        if (items := scores.paired.n_items) < analysis.thresholds.min_items:
            return 0, items, len(scores.value)
        return 1, float(np.nan_to_num(point_alpha(scores), nan=-np.inf)), items

    return max(groups, key=merit)


def usual_reference(dataset: Dataset, analysis: Analysis) -> str | None:
    """Returns the group, as its raters have it, that is the reference on most dimensions, or None if nobody rated."""
    groups, references = groups_of(dataset, analysis.reference), list[str | None]()
    for dimension in dataset.dimensions:
        column, kind = (
            dataset.columns[dimension.key],
            {"nominal": not dimension.scale, "are_sets": bool(dimension.tags)},
        )
        scores = {name: dataset.scores(column.where(own[column.rater]), **kind) for name, own in groups.items()}
        if any(len(own.value) for own in scores.values()):
            references.append(reference_group(scores, analysis) or next(iter(groups)))
    if not (name := commonest(references)):
        return None
    return dataset.raters[groups[name].argmax()].group if groups[name].any() else name


def commonest(references: Sequence[str | None]) -> str | None:
    """Returns the reference for a score over several dimensions."""
    return max(references, key=references.count, default=None)
