"""Resamples any estimator, for BCa bootstrap intervals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from eqbench.agreement.arrays import Floats, Ints
from eqbench.agreement.estimator import Estimator, Values, blocks
from eqbench.agreement.figure import Figure
from eqbench.agreement.intervals import MAX_UNDEFINED_SHARE, MIN_UNITS, TIE, Replicates
from eqbench.agreement.scores import MIN_RESAMPLED_SCENARIOS, Clusters, Scores, Unit
from eqbench.thresholds import MIN_SCENARIOS

__all__ = [
    "MAX_UNDEFINED_SHARE",
    "MAX_UNITS",
    "MIN_RESAMPLED_SCENARIOS",
    "MIN_SCENARIOS",
    "MIN_UNITS",
    "TIE",
    "Bootstrap",
    "Clusters",
    "Resampling",
    "Unit",
    "draws",
    "estimate",
    "shares_draws",
]

Counts = NDArray[np.uint8 | np.int64]

MAX_UNITS = 2000
MAX_PATTERNS = 300


@dataclass(frozen=True)
class Resampling:
    """With `crowd`, the raters are a sample too, and intervals allow for that."""

    resamples: int = 2000
    confidence: float = 0.95
    seed: int = 0
    crowd: bool = False

    def __post_init__(self) -> None:
        if self.resamples < 2 or not 0 < self.confidence < 1 or self.seed < 0:
            raise ValueError("Give at least 2 resamples, a confidence between 0 and 1, and a seed of 0 or more.")


def estimate(estimator: Estimator, resampling: Resampling) -> dict[str, Figure]:
    """Computes every figure of the estimator from the same resamples."""
    return Bootstrap(estimator, resampling).figures()


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Resamples once. Its methods take a function that `derive`s other figures from the estimator's own."""

    estimator: Estimator
    resampling: Resampling

    def figures(self, derive: Callable[[Values], Values] = dict) -> dict[str, Figure]:
        return self.replicates(derive).figures(self.resampling.confidence)

    def replicates(self, derive: Callable[[Values], Values] = dict) -> Replicates:
        values, repeats = self._values
        table = np.array(list((derived := derive(values)).values()))
        resampled, left_out = 1 + self.resampling.resamples, 1 + self.resampling.resamples + len(repeats)
        changes = table[:, left_out:] - table[:, :1]
        effects = self.estimator.effects_of_scores(changes) if changes.size else None
        parts = table[:, 0], table[:, 1:resampled], table[:, resampled:left_out]
        return Replicates(self.estimator.scores, list(derived), *parts, repeats, effects)

    @cached_property
    def _values(self) -> tuple[Values, Ints]:
        """Returns the figures, and how many alike units each one left out stands for.

        Each figure has its value as it is, then in each resample, without each unit, and for a crowd at each nudge.
        """
        estimator, totals = self.estimator, self.estimator.totals
        if estimator.scores.clusters.count < MIN_UNITS:
            return estimator.figures([totals[None]]), np.zeros(0, dtype=np.int64)
        rows, repeats, drawn = _units(estimator, self.resampling)

        def all_totals() -> Iterator[Floats]:
            yield totals[None]
            yield from _resampled(rows, drawn)
            yield from (totals - rows[at] for at in blocks(rows.shape[0], len(totals)))
            yield from estimator.nudged() if self.resampling.crowd else ()

        return estimator.figures(all_totals()), repeats


def _resampled(rows: Floats | sparse.csr_array, drawn: Counts) -> Iterator[Floats]:
    """Yields blocks of each resample's totals."""
    columns = rows.T if isinstance(rows, np.ndarray) else rows.T.tocsr()
    for at in blocks(len(drawn), rows.shape[1]):
        # Transposed, so that each feature's totals lie together.
        parts = [columns @ drawn[at][some].astype(np.float64).T for some in blocks(*drawn[at].shape)]
        yield (np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]).T


def shares_draws(scores: Scores) -> bool:
    """Says whether every estimator on these scores gets the same resamples, so that its replicates can be paired."""
    return scores.clusters.count <= MAX_UNITS or scores.clusters.unit == "scenarios"


def _units(estimator: Estimator, resampling: Resampling) -> tuple[Floats | sparse.csr_array, Ints, Counts]:
    """Returns each unit's totals, how many alike it stands for, and how often each resample draws it."""
    unit_of_item, count = estimator.scores.clusters.of_item, estimator.scores.clusters.count
    if count > MAX_UNITS:
        rng = np.random.default_rng(resampling.seed)
        if not shares_draws(estimator.scores):
            # Short scales give few distinct patterns of scores, however many items there are.
            fingerprint = estimator.projected(rng.random((len(estimator.totals), 1)))[:, 0].round(11)
            patterns, repeats = np.unique(fingerprint, return_counts=True)
            if len(patterns) <= MAX_PATTERNS:
                drawn = rng.multinomial(count, repeats / count, size=resampling.resamples)
                totals = estimator.summed(patterns.searchsorted(fingerprint), len(patterns))
                return totals / repeats[:, None], repeats, drawn
        # Groups dealt at random are as independent as their members, so resampling them estimates the same spread.
        unit_of_item, count = (rng.permutation(count) % MAX_UNITS)[unit_of_item], MAX_UNITS
    counts = _counts_of_draws(count, resampling.resamples, resampling.seed)
    return estimator.summed_compactly(unit_of_item, count), np.ones(count, dtype=np.int64), counts


def draws(units: int, resamples: int, seed: int) -> Floats:
    """Returns how often each resample draws each unit."""
    return _counts_of_draws(units, resamples, seed).astype(np.float64)


@lru_cache(maxsize=32)
def _counts_of_draws(units: int, resamples: int, seed: int) -> Counts:
    """Returns the same draws for the same sizes, so that a figure has one interval wherever it appears.

    Each count takes one byte, so that all the sizes of a breakdown's parts can be kept for the next dimension.
    """
    rng, counts = np.random.default_rng(seed), np.empty((resamples, units), dtype=np.uint8)
    for at in blocks(resamples, units):
        drawn = rng.integers(units, size=counts[at].shape)
        drawn += units * np.arange(len(drawn))[:, None]
        counts[at] = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    return counts
