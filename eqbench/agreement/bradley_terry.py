"""Fits soft Bradley-Terry: a beats b with chance sigmoid(t_a - t_b), and a result is any share from 0 to 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from eqbench.agreement.arrays import Floats, Ints, Mask, divide, tally

ELO_CENTRE, ELO_A_LOGIT = 1200, 400 / np.log(10)
RIDGE = 1e-6
# Toward the full fit. It keeps a model that is unbeaten in one resample from dragging the others' centre along.
RESAMPLE_RIDGE = 0.01
_MAX_STEPS, _LONGEST_STEP, _TOLERANCE, _BLOCK_CELLS = 100, 2, 1e-10, 100_000
# A step may leave this share of the slope for the next, which is quicker than an exact one and ends at the same fit.
_SLACK = 1e-3


@dataclass(frozen=True)
class Matchups:
    """Holds the two different models of each comparison, numbered from zero."""

    first: Ints
    second: Ints
    n_models: int

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints, Ints]:
        codes, pair_of = np.unique(self.first * self.n_models + self.second, return_inverse=True)
        return *np.divmod(codes, self.n_models), pair_of

    @property
    def n_pairs(self) -> int:
        return len(self._pairs[0])

    def by_pair(self, group: Ints, n_groups: int, values: Floats) -> sparse.csr_array:
        """Sums the values, with a row for each group of comparisons and a column for each pair of models."""
        return tally(group, self._pairs[2], (n_groups, self.n_pairs), values)

    @cached_property
    def _designs(self) -> tuple[sparse.csr_array, sparse.csr_array, sparse.csr_array]:
        """Returns the tables that take each pair's difference, and that sum pairs by model with and without signs."""
        first, second, _ = self._pairs
        rows, shape = np.arange(len(first)), (len(first), self.n_models)
        design = sparse.csr_array(tally(rows, first, shape) - tally(rows, second, shape))
        return design, design.T.tocsr(), abs(design.T.tocsr())

    def covariance(self, weights: Floats) -> Floats:
        """Inverts the information about the strengths, given how much each comparison holds."""
        between = tally(self.first, self.second, (self.n_models, self.n_models), weights).toarray()
        between = between + between.T
        return np.linalg.pinv(np.diag(between.sum(axis=1)) - between, hermitian=True).astype(np.float64)

    def fit(self, wins: Floats, games: Floats, *, near: Floats | None = None) -> Floats:
        """Fits strengths that sum to zero, by Newton's method, for each row of totals by pair."""
        rows = max(1, _BLOCK_CELLS // max(1, self.n_pairs))
        blocks = (slice(start, start + rows) for start in range(0, len(wins), rows))
        return np.concatenate([self._fit(wins[at].T.copy(), games[at].T.copy(), near).T for at in blocks])

    def _fit(self, wins: Floats, games: Floats, near: Floats | None) -> Floats:
        """Takes and returns a column for each fit."""
        centre, ridge = (np.zeros((self.n_models, 1)), RIDGE) if near is None else (near[:, None], RESAMPLE_RIDGE)
        (first, second, _), signed = self._pairs, self._designs[1]
        strengths, moving, won = np.tile(centre, wins.shape[1]), np.arange(wins.shape[1]), signed @ wins
        for _ in range(_MAX_STEPS):
            odds = np.exp(current := strengths.take(moving, axis=1))
            chance = odds[first]
            chance /= chance + odds[second]
            expected = games * chance
            step = self._step(expected * (1 - chance), ridge, won - signed @ expected - ridge * (current - centre))
            length = np.abs(step).max(axis=0)
            strengths[:, moving] += step / np.maximum(1, length / _LONGEST_STEP)
            if not (goes_on := length > _TOLERANCE).any():
                break
            if not goes_on.all():
                moving, games, won = moving[goes_on], games.compress(goes_on, axis=1), won.compress(goes_on, axis=1)
        return strengths

    def _step(self, information: Floats, ridge: float, slope: Floats) -> Floats:
        """Solves for each column's step by conjugate gradients, whose work grows with the pairs that were compared."""
        design, signed, unsigned = self._designs
        diagonal, step = unsigned @ information + ridge + 1, np.zeros_like(slope)
        direction = slope / diagonal
        left = _dots(slope, direction)
        enough = _SLACK**2 * left
        for _ in range(2 * self.n_models):
            if not (is_open := left > enough).any():
                break
            # The sum leaves the step as it is, and makes the system well conditioned.
            change = signed @ (information * (design @ direction)) + ridge * direction + direction.sum(axis=0)
            size = divide(left, _dots(direction, change), is_open, otherwise=0)
            step += size * direction
            slope = slope - size * change
            before, left = left, _dots(slope, scaled := slope / diagonal)
            direction = scaled + divide(left, before, is_open, otherwise=0) * direction
        centred: Floats = step - step.mean(axis=0)
        return centred

    def among(self, models: Mask) -> tuple["Matchups", Mask]:
        """Returns the matchups between the chosen models, renumbered, and their mask."""
        between, number = models[self.first] & models[self.second], np.cumsum(models) - 1
        return Matchups(number[self.first[between]], number[self.second[between]], int(models.sum())), between


def _dots(first: Floats, second: Floats) -> Floats:
    products: Floats = np.einsum("mr,mr->r", first, second)
    return products


def rateable(matchups: Matchups, share: Floats) -> tuple[Mask, dict[int, str]]:
    """Returns the largest strongly connected group of models, and why each other model is left out.

    Only there is a fit finite (Ford, 1957). `share` is the first model's, and NaN where there is no result.
    """
    size, first, second = matchups.n_models, matchups.first, matchups.second
    winner, loser = (np.r_[side[share > 0], other[share < 1]] for side, other in ((first, second), (second, first)))
    beat = tally(winner, loser, (size, size))
    group, component = (sparse.csgraph.connected_components(beat, connection=kind)[1] for kind in ("strong", "weak"))
    # The lowest number breaks a tie, so that the choice does not depend on which side is called A.
    main = group == group[np.argmax(np.bincount(group)[group])]
    main &= main.sum() > 1
    won, lost, reasons = np.bincount(winner, minlength=size), np.bincount(loser, minlength=size), {}
    for model in np.flatnonzero(~main).tolist():
        if not won[model] + lost[model]:
            reasons[model] = "it is in no comparison with a result"
        elif main.any() and component[model] != component[main][0]:
            reasons[model] = "no chain of comparisons links it to the rated models"
        elif not won[model] or not lost[model]:
            record = "is unbeaten" if won[model] else "lost every comparison"
            reasons[model] = f"it {record}, so its rating has no bound"
        else:
            reasons[model] = "its group won, or lost, every comparison with the others, so its rating has no bound"
    return main, reasons
