"""Fits soft Bradley-Terry: a beats b with chance sigmoid(t_a - t_b), and a result is any share from 0 to 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from eqbench.agreement.arrays import Floats, Ints, Mask, tally

ELO_CENTRE, ELO_A_LOGIT = 1200, 400 / np.log(10)
RIDGE = 1e-6
# Toward the full fit. It keeps a model that is unbeaten in one resample from dragging the others' centre along.
RESAMPLE_RIDGE = 0.01
_MAX_STEPS, _LONGEST_STEP, _TOLERANCE, _BLOCK_CELLS = 100, 2, 1e-9, 2_000_000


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

    def by_pair(self, group: Ints, n_groups: int, values: Floats) -> sparse.csr_array:
        """Sums the values, with a row for each group of comparisons and a column for each pair of models."""
        return tally(group, self._pairs[2], (n_groups, len(self._pairs[0])), values)

    @cached_property
    def _design(self) -> sparse.csr_array:
        first, second, _ = self._pairs
        rows, shape = np.arange(len(first)), (len(first), self.n_models)
        return sparse.csr_array(tally(rows, first, shape) - tally(rows, second, shape))

    def information(self, weights: Floats) -> Floats:
        """Returns the weighted graph's Laplacian for each row of weights on the pairs."""
        first, second, _ = self._pairs
        matrix = np.zeros((len(weights), self.n_models, self.n_models))
        matrix[:, first, second] = -weights
        matrix += matrix.transpose(0, 2, 1).copy()
        diagonal = np.arange(self.n_models)
        matrix[:, diagonal, diagonal] = -matrix.sum(axis=2)
        return matrix

    def fit(self, wins: Floats, games: Floats, *, near: Floats | None = None) -> Floats:
        """Fits strengths that sum to zero, by Newton's method, for each row of totals by pair."""
        rows = max(1, _BLOCK_CELLS // self.n_models**2)
        blocks = (slice(start, start + rows) for start in range(0, len(wins), rows))
        return np.concatenate([self._fit(wins[at], games[at], near) for at in blocks])

    def _fit(self, wins: Floats, games: Floats, near: Floats | None) -> Floats:
        centre, ridge = (np.zeros(self.n_models), RIDGE) if near is None else (near, RESAMPLE_RIDGE)
        strengths, moving = np.tile(centre, (len(wins), 1)), np.arange(len(wins))
        for _ in range(_MAX_STEPS):
            chance = special.expit((self._design @ strengths[moving].T).T)
            slope = (wins[moving] - games[moving] * chance) @ self._design - ridge * (strengths[moving] - centre)
            # The constant leaves the step as it is, and makes the system well conditioned.
            curvature = self.information(games[moving] * chance * (1 - chance)) + ridge * np.eye(self.n_models) + 1
            step = np.linalg.solve(curvature, slope[..., None])[..., 0]
            length = np.abs(step).max(axis=1)
            strengths[moving] += step / np.maximum(1, length / _LONGEST_STEP)[:, None]
            if not len(moving := moving[length > _TOLERANCE]):
                break
        return strengths

    def among(self, models: Mask) -> tuple["Matchups", Mask]:
        """Returns the matchups between the chosen models, renumbered, and their mask."""
        between, number = models[self.first] & models[self.second], np.cumsum(models) - 1
        return Matchups(number[self.first[between]], number[self.second[between]], int(models.sum())), between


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
