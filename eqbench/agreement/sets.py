"""Compares sets of tags by the MASI distance (Passonneau, 2006). A set is a number with a bit for each tag.

There can be thousands of distinct sets, too many to tally in each resample. So the distance expected by chance,
a mean over all pairs of scores, is resampled through its first-order terms: each score's mean distance to the rest.
"""

import numpy as np
from scipy.sparse import csr_array

from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, divide, pairs_within, rows_of
from eqbench.agreement.estimator import BLOCK_CELLS, Estimator, Features, Totals, Values
from eqbench.agreement.scores import Scores


def masi(sets_a: Floats, sets_b: Floats) -> Floats:
    """Returns one minus the Jaccard index times 1 for equal sets, 2/3 for a subset and 1/3 for an overlap."""
    first, second = sets_a.astype(np.int64), sets_b.astype(np.int64)
    both = first & second
    shared, union = (np.bitwise_count(bits).astype(np.float64) for bits in (both, first | second))
    monotonicity = np.where((both == first) | (both == second), 2 / 3, 1 / 3)
    return np.where(first == second, 0, 1 - monotonicity * shared / np.maximum(union, 1))


def _mean_distance(values: Floats, others: Floats) -> Floats:
    """Returns the mean distance from each of `values` to all of `others`."""
    (distinct, place), (targets, counts) = np.unique(values, return_inverse=True), np.unique(others, return_counts=True)
    blocks = np.array_split(distinct, 1 + len(distinct) * len(targets) // BLOCK_CELLS)
    means: Floats = np.concatenate([masi(block[:, None], targets) @ counts for block in blocks])[place] / len(others)
    return means


def _disagreement(table: csr_array, domain: Floats) -> Floats:
    """Returns each item's coincidences, weighted by their distance."""
    item = rows_of(table)
    total, value = np.zeros(table.shape[0]), domain[table.indices]
    for left, right in pairs_within(item):
        weights = 2 * table.data[left] * table.data[right] * masi(value[left], value[right])
        total += np.bincount(item[left], weights, len(total))
    disagreement: Floats = total / (table.sum(axis=1) - 1)
    return disagreement


def masi_alpha_estimator(paired: Scores) -> Estimator:
    reach = _mean_distance(paired.domain, paired.value)
    by_chance = float(reach[paired.codes].mean())

    def describe(table: csr_array, items: Ints) -> Features:
        return {"n": table.sum(axis=1), "observed": _disagreement(table, paired.domain), "reach": table @ reach}

    def compute(totals: Totals) -> Values:
        n = totals["n"]
        expected = (2 * totals["reach"] - n * by_chance) * n
        return {"masi": 1 - divide((n - 1) * totals["observed"], expected, expected > NO_VARIANCE)}

    return Estimator(paired, describe, compute)


def judge_on_sets(paired: Scores, judge: Floats) -> Estimator:
    people, said = masi_alpha_estimator(paired), judge[paired.item]
    groups = {"agreement": np.zeros(paired.n_items, dtype=np.int64), "within_model": paired.model}
    # For each figure, item and distinct human set: what a pair of it and the judge's adds to the expected distance.
    chance = {name: _chance_terms(paired, said, group) for name, group in groups.items()}

    def describe(table: csr_array, items: Ints) -> Features:
        row = rows_of(table)
        item, code = items[row], table.indices

        def summed(values: Floats) -> Floats:
            return np.bincount(row, table.data * values, len(items)).astype(np.float64)

        expected = {name: summed(terms[item, code]) for name, terms in chance.items()}
        return {**people.describe(table, items), **expected, "apart": summed(masi(paired.domain[code], judge[item]))}

    def compute(totals: Totals) -> Values:
        human = people.compute(totals)["masi"]
        figures = {name: 1 - divide(totals["apart"], totals[name], totals[name] > NO_VARIANCE) for name in groups}
        return figures | {"human": human, "gap": figures["agreement"] - human}

    return Estimator(paired, describe, compute)


def _chance_terms(paired: Scores, said: Floats, group_of_item: Ints) -> csr_array:
    group, terms = group_of_item[paired.item], np.zeros(len(said))
    for own in (group == label for label in np.unique(group)):
        from_people = _mean_distance(paired.value[own], said[own])
        terms[own] = from_people + _mean_distance(said[own], paired.value[own]) - from_people.mean()
    _, first = np.unique(paired.item * len(paired.domain) + paired.codes, return_index=True)
    return csr_array((terms[first], (paired.item[first], paired.codes[first])), shape=paired.table.shape)
