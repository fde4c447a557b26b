"""Looks for two camps of raters who each agree among themselves, and not with the other."""

import numpy as np

from eqbench.agreement.arrays import Floats, Ints, Mask, divide, pairs_within
from eqbench.agreement.scores import Scores

MIN_ITEMS_A_RATER, MOST_RATERS = 8, 200
_FOLDS = 5
# Within each camp, disagreement must be under that between them by this many standard errors, and by this factor.
_STANDARD_ERRORS, _FACTOR = 2, 1.25


def find_camps(paired: Scores, values: Floats) -> tuple[Ints, Ints] | None:
    """Returns each camp's raters. `values` has a row for each score, with the rater's leniency taken out.

    Any split can be made to look good on the items that suggested it, so each item tests a split made without it.
    """
    loads = np.bincount(paired.rater)
    busiest = np.argsort(-loads, kind="stable")[: min(MOST_RATERS, int((loads >= MIN_ITEMS_A_RATER).sum()))]
    if len(raters := np.sort(busiest)) < 4:
        return None
    used = np.isin(paired.rater, raters)
    item, rater, values = paired.item[used], np.searchsorted(raters, paired.rater[used]), values[used]
    affinities, fold = _affinities(item, rater, values, paired.n_items, len(raters)), item % _FOLDS
    camp, in_first = _split(everything := np.sum(affinities, axis=0)), np.empty(len(item), dtype=bool)
    for at, held_out in enumerate(affinities):
        split = _split(everything - held_out)
        in_first[fold == at] = (split if (split == camp).mean() >= 0.5 else ~split)[rater[fold == at]]
    first, second, everyone = (
        _distances(item[chosen], values[chosen], paired.n_items) for chosen in (in_first, ~in_first, in_first | True)
    )
    if all(_agree_better(within, everyone - first - second) for within in (first, second)):
        return (raters[camp], raters[~camp]) if 2 * camp.sum() >= len(camp) else (raters[~camp], raters[camp])
    return None


def _distances(item: Ints, values: Floats, n_items: int) -> Floats:
    """Returns a row of each item's sum of squared distances between its scores, and a row of how many there are."""
    counts, squares = np.bincount(item, minlength=n_items), np.bincount(item, (values**2).sum(axis=1), n_items)
    total = counts * squares - sum(np.bincount(item, column, n_items) ** 2 for column in values.T)
    return np.array([total, counts * (counts - 1) / 2])


def _affinities(item: Ints, rater: Ints, values: Floats, n_items: int, n_raters: int) -> Floats:
    """Sums, for each fold and each two raters, how much closer they are than is usual on the items that they share."""
    total, pairs = _distances(item, values, n_items)
    usual, sums = divide(total, pairs, pairs > 0, otherwise=0), np.zeros((_FOLDS, n_raters, n_raters))
    for left, right in pairs_within(item):
        closer = usual[item[left]] - ((values[left] - values[right]) ** 2).sum(axis=1)
        np.add.at(sums, (item[left] % _FOLDS, rater[left], rater[right]), closer)
    return sums + sums.swapaxes(1, 2)


def _split(affinities: Floats) -> Mask:
    """Starts from the leading eigenvector, and then moves one rater at a time while that helps."""
    scale = 1 / np.sqrt(np.abs(affinities).sum(axis=1) + 1e-12)
    sides = np.where(np.linalg.eigh(affinities * scale * scale[:, None])[1][:, -1] > 0, 1, -1)
    while (gains := -sides * (affinities @ sides)).max() > 1e-9:
        sides[gains.argmax()] *= -1
    return sides > 0


def _agree_better(within: Floats, between: Floats) -> bool:
    if min(np.count_nonzero(within[1]), np.count_nonzero(between[1])) < MIN_ITEMS_A_RATER:
        return False
    inside, across = (total.sum() / pairs.sum() for total, pairs in (within, between))
    influence = (between[0] - across * between[1]) / between[1].sum() - (within[0] - inside * within[1]) / within[
        1
    ].sum()
    return bool(across > _FACTOR * inside and across - inside > _STANDARD_ERRORS * np.sqrt(influence @ influence))
