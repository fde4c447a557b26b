"""Krippendorff's alpha at four levels of measurement, with missing data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, get_args

import krippendorff
import numpy as np
from scipy.sparse import csr_array

from eqbench.agreement.arrays import Floats, Ints, compact, divide, tally
from eqbench.agreement.figure import Figure
from eqbench.agreement.resampling import Clusters, Resampling, Totals, Unit, estimate
from eqbench.agreement.scores import Scores

Level = Literal["nominal", "ordinal", "interval", "ratio"]
LEVELS: tuple[Level, ...] = get_args(Level)

# The krippendorff package builds several arrays of items x values x values floats.
MAX_PACKAGE_CELLS = 5_000_000
NO_PAIRS = "no item has scores from two people"
NO_VARIATION = "everyone gave the same score to every item, so there is no disagreement to expect"


@dataclass(frozen=True)
class Alpha:
    """`items` counts those with two or more scores, which are all that alpha uses."""

    levels: dict[Level, Figure]
    items: int
    resampled: Unit
    clusters: int


def alpha(scores: Scores, resampling: Resampling | None = None, *, levels: Sequence[Level] = LEVELS) -> Alpha:
    paired = scores.only(scores.counts >= 2)
    clusters = Clusters.of(paired.scenario)
    obstacles = {level: _obstacle(paired, level) for level in levels}
    figures = {level: Figure.undefined(reason) for level, reason in obstacles.items() if reason}
    if computable := [level for level in levels if level not in figures]:
        figures |= _compute(paired, computable, clusters, resampling or Resampling())
    return Alpha({level: figures[level] for level in levels}, paired.n_items, clusters.unit, clusters.count)


def _obstacle(paired: Scores, level: Level) -> str | None:
    if paired.nominal and level != "nominal":
        return "choices have no order or distance"
    if not paired.n_items:
        return NO_PAIRS
    if np.ptp(paired.value) == 0:
        return NO_VARIATION
    if level == "ratio" and paired.value.min() < 0:
        return "a ratio scale has no negative values"
    return None


def _compute(paired: Scores, levels: list[Level], clusters: Clusters, resampling: Resampling) -> dict[Level, Figure]:
    domain, codes = np.unique(paired.value, return_inverse=True)
    counts = tally(paired.item, codes, (paired.n_items, len(domain)))
    disagreements, first, second = _disagreements(counts, paired.counts)
    statistic = partial(_alphas, levels=levels, domain=domain, first=first, second=second)
    features = {"counts": counts, "disagreements": disagreements}
    own = estimate(features, statistic, clusters, resampling, undefined=NO_VARIATION)
    if paired.n_items * len(domain) ** 2 > MAX_PACKAGE_CELLS:
        return {level: own[level] for level in levels}
    # Reviewers know the package, so its value is the one reported wherever it can be had.
    by_package = partial(krippendorff.alpha, value_counts=counts.toarray(), value_domain=domain)
    return {level: replace(own[level], value=float(by_package(level_of_measurement=level))) for level in levels}


def _disagreements(counts: csr_array, scores_per_item: Floats) -> tuple[csr_array, Ints, Ints]:
    """Each item's coincidences between unequal values: a column for each pair of values that occurs."""
    n_items, n_values = counts.shape
    item = np.repeat(np.arange(n_items), np.diff(counts.indptr))
    offsets = range(1, int(np.diff(counts.indptr).max()))
    starts = [np.flatnonzero(item[:-offset] == item[offset:]) for offset in offsets]
    none = np.empty(0, dtype=np.int64)
    left = np.concatenate([none, *starts])
    right = np.concatenate([none, *(start + offset for start, offset in zip(starts, offsets, strict=True))])
    pairs = counts.indices[left].astype(np.int64) * n_values + counts.indices[right]
    column, n_pairs = compact(pairs)
    weight = 2 * counts.data[left] * counts.data[right] / (scores_per_item[item[left]] - 1)
    first, second = np.divmod(np.unique(pairs), n_values)
    return tally(item[left], column, (n_items, n_pairs), weight), first, second


def _alphas(totals: Totals, *, levels: list[Level], domain: Floats, first: Ints, second: Ints) -> dict[str, Floats]:
    counts, disagreements = totals["counts"], totals["disagreements"]
    n = counts.sum(axis=1)
    varied = (counts > 0.5).sum(axis=1) > 1
    results: dict[str, Floats] = {}
    for level in levels:
        if level == "nominal":
            observed, expected = disagreements.sum(axis=1), n**2 - (counts**2).sum(axis=1)
        elif level == "ratio":
            observed = disagreements @ _ratio_distance(domain[first], domain[second])
            expected = _expected_ratio_distance(counts, domain)
        else:
            # Ordinal distances are differences of mid-ranks, which change with each resample.
            positions = counts.cumsum(axis=1) - counts / 2 if level == "ordinal" else domain[None, :]
            observed = (disagreements * (positions[:, first] - positions[:, second]) ** 2).sum(axis=1)
            centred = positions - ((counts * positions).sum(axis=1) / n)[:, None]
            expected = 2 * n * (counts * centred**2).sum(axis=1)
        results[level] = 1 - divide((n - 1) * observed, expected, varied)
    return results


def _ratio_distance(one: Floats, other: Floats) -> Floats:
    return divide(one - other, one + other, one + other > 0, otherwise=0) ** 2


def _expected_ratio_distance(counts: Floats, domain: Floats) -> Floats:
    # In strips, because values x values can be too large to hold.
    expected = np.zeros(len(counts))
    for start in range(0, len(domain), 256):
        strip = slice(start, start + 256)
        distances = _ratio_distance(domain[:, None], domain[None, strip])
        expected += ((counts @ distances) * counts[:, strip]).sum(axis=1)
    return expected
