"""The leaderboard on simulated data: how often its intervals cover the truth, and its speed beside two libraries."""

import argparse
import time
from collections import Counter
from itertools import combinations

import numpy as np
from scipy import special

from eqbench.agreement import Resampling
from eqbench.agreement.bradley_terry import ELO_A_LOGIT, ELO_CENTRE, Matchups
from eqbench.agreement.ranking import Evidence, ModelEstimates, Resamples, rank_by_elo, rank_by_mean

STRENGTHS = np.array([-0.6, -0.3, 0.0, 0.1, 0.3, 0.5])
FAVOURITE, FAVOUR, RATED_A_MODEL, SCENARIOS = 2, 0.5, 100, 400


def _study(rng: np.random.Generator, pairs: bool, judge_noise: float) -> tuple[np.ndarray, dict[str, ModelEstimates]]:
    """Models differ by scenario, three people rate each sampled item, and the judge adds FAVOUR to one model."""
    size = len(STRENGTHS)
    quality = STRENGTHS + rng.normal(0, 0.5, (SCENARIOS, 1)) + rng.normal(0, 1, (SCENARIOS, size))
    seen_by_judge = quality + FAVOUR * (np.arange(size) == FAVOURITE)
    first, second = (
        np.tile(np.array(list(combinations(range(size), 2))).T, SCENARIOS)
        if pairs
        else (np.tile(np.arange(size), SCENARIOS),) * 2
    )
    scenario = np.repeat(np.arange(SCENARIOS), len(first) // SCENARIOS)

    def scores(table: np.ndarray, noise: float, raters: int) -> np.ndarray:
        read = (table[scenario, first] - pairs * table[scenario, second])[:, None] + rng.normal(
            0, noise, (len(first), raters)
        )
        return (special.expit(read) if pairs else read).mean(axis=1)

    rated = rng.permutation(len(first)) < RATED_A_MODEL * size // 2 if pairs else scenario < RATED_A_MODEL
    people, judge = np.where(rated, scores(quality, 0.8, 3), np.nan), scores(seen_by_judge, judge_noise, 1)
    resamples, batch = Resamples.of(scenario, Resampling(resamples=1000)), np.zeros(len(first), dtype=np.int64)
    columns = {
        "judge": Evidence.single(judge),
        "people": Evidence.single(people),
        "corrected": Evidence(people, 1.0 * rated, judge, batch),
    }
    if not pairs:
        return STRENGTHS, {name: rank_by_mean(evidence, first, size, resamples) for name, evidence in columns.items()}
    matchups = Matchups(first, second, size)
    return _true_elo(), {name: rank_by_elo(evidence, matchups, resamples) for name, evidence in columns.items()}


def _true_elo() -> np.ndarray:
    """Fits people's expected shares, which Gauss-Hermite quadrature gives."""
    first, second = np.array(list(combinations(range(len(STRENGTHS)), 2))).T
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    shares = (
        special.expit((STRENGTHS[first] - STRENGTHS[second])[:, None] + np.sqrt(2 + 0.8**2) * nodes)
        @ weights
        / weights.sum()
    )
    return (
        ELO_CENTRE
        + ELO_A_LOGIT * Matchups(first, second, len(STRENGTHS)).fit(shares[None], np.ones((1, len(first))))[0]
    )


def coverage(runs: int, *, pairs: bool, judge_noise: float) -> dict[str, float]:
    rng, totals = np.random.default_rng(0), Counter()
    for _ in range(runs):
        truth, columns = _study(rng, pairs, judge_noise)
        for name, estimates in columns.items():
            low, high = np.array([(figure.low, figure.high) for figure in estimates.figures]).T
            covered = (low <= truth) & (truth <= high)
            totals.update(
                {
                    f"{name}, favourite": int(covered[FAVOURITE]),
                    f"{name}, all": covered.mean(),
                    f"{name}, width": (high - low).mean(),
                }
            )
    return {name: total / runs for name, total in totals.items()}


def speed(models: int = 28, scenarios: int = 120, comparisons: int = 11_000, dimensions: int = 6) -> None:
    import choix
    import evalica

    rng = np.random.default_rng(0)
    first = rng.integers(models, size=comparisons)
    second, strengths = (first + rng.integers(1, models, size=comparisons)) % models, rng.normal(size=models)
    won = 1.0 * (rng.random((dimensions, comparisons)) < special.expit(strengths[first] - strengths[second]))
    start = time.perf_counter()
    resamples, matchups = (
        Resamples.of(rng.integers(scenarios, size=comparisons), Resampling(resamples=1000)),
        Matchups(first, second, models),
    )
    ours = [rank_by_elo(Evidence.single(row), matchups, resamples) for row in won]
    print(f"{dimensions} dimensions with 1,000 resamples each: {time.perf_counter() - start:.2f} s")

    results = [(a, b) if share else (b, a) for a, b, share in zip(first.tolist(), second.tolist(), won[0], strict=True)]
    xs, ys, winners = (
        first.tolist(),
        second.tolist(),
        [evalica.Winner.X if share else evalica.Winner.Y for share in won[0]],
    )

    def own_fit() -> np.ndarray:
        fresh, group = Matchups(first, second, models), np.zeros(comparisons, dtype=np.int64)
        return fresh.fit(*(fresh.by_pair(group, 1, values).toarray() for values in (won[0], np.ones(comparisons))))[0]

    fits = {
        "eqbench": own_fit,
        "choix": lambda: choix.ilsr_pairwise(models, results),
        "evalica": lambda: np.log(evalica.bradley_terry(xs, ys, winners, limit=1000).scores.sort_index().to_numpy()),
    }
    for name, fit in fits.items():
        seconds = []
        for _ in range(5):
            start, fitted = time.perf_counter(), fit()
            seconds.append(time.perf_counter() - start)
        apart = np.abs(ELO_CENTRE + ELO_A_LOGIT * (fitted - fitted.mean()) - ours[0].values).max()
        print(
            f"One fit by {name}: {1000 * min(seconds):.1f} ms (best of 5), within {apart:.1g} Elo of the leaderboard's"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["coverage", "speed"])
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    if options.what == "speed":
        speed()
        return
    for pairs in (False, True):
        for judge_noise in (0.3, 2.0):
            figures = coverage(options.runs, pairs=pairs, judge_noise=judge_noise)
            print(
                "Pairs," if pairs else "Scale,",
                f"judge's noise {judge_noise}:",
                "; ".join(f"{name} {value:.3f}" for name, value in figures.items()),
            )


if __name__ == "__main__":
    main()
