"""Computes only the main figures of several judges, who share the work on people's side of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eqbench.agreement.arrays import Floats
from eqbench.agreement.concordance import judges_estimator
from eqbench.agreement.figure import Figure
from eqbench.agreement.judge import bias_on_all_rated, compare_judge
from eqbench.agreement.resampling import Resampling, estimate, shares_draws
from eqbench.agreement.scores import Scores

# More would save little, and their arrays grow with their number.
_JUDGES_AT_ONCE = 6


@dataclass(frozen=True)
class BriefComparison:
    """Its figures are those of a `Comparison`."""

    items: int
    clusters: int
    human: Figure
    agreement: Figure
    gap: Figure
    rescaled: Figure
    bias: Figure


def compare_briefly(people: Scores, judges: Sequence[Floats], resampling: Resampling) -> list[BriefComparison]:
    """Each judge has a score for each item, and NaN where there is none."""
    by_gaps: dict[bytes, list[int]] = {}
    for index, judge in enumerate(judges):
        by_gaps.setdefault(np.isnan(judge).tobytes(), []).append(index)
    found: dict[int, BriefComparison] = {}
    for alike in by_gaps.values():
        for start in range(0, len(alike), _JUDGES_AT_ONCE):
            some = alike[start : start + _JUDGES_AT_ONCE]
            found.update(zip(some, _on_the_same_items(people, [judges[at] for at in some], resampling), strict=True))
    return [found[index] for index in range(len(judges))]


def _on_the_same_items(people: Scores, judges: list[Floats], resampling: Resampling) -> list[BriefComparison]:
    paired, usable = people.scored_by(judges[0])
    if paired.nominal or not paired.n_items or not shares_draws(paired):
        whole = (compare_judge(people, judge, resampling) for judge in judges)
        return [BriefComparison(*(getattr(each, name) for name in BriefComparison.__annotations__)) for each in whole]
    figures = estimate(
        judges_estimator(paired, {f" {at}": judge[usable] for at, judge in enumerate(judges)}), resampling
    )
    return [
        BriefComparison(
            items=paired.n_items,
            clusters=paired.clusters.count,
            human=figures["human"].within(-1, 1),
            agreement=figures[f"agreement {at}"].within(-1, 1),
            gap=figures[f"gap {at}"],
            rescaled=figures[f"rescaled {at}"].within(-1, 1),
            bias=bias_on_all_rated(figures[f"bias {at}"], people, judge, resampling),
        )
        for at, judge in enumerate(judges)
    ]
