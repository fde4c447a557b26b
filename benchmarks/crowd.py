"""How well the flags and the gold labels do in a simulated crowd of which a fifth is careless."""

import argparse
from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np

from eqbench.agreement import Scores
from eqbench.agreement.rater_models import fit_scale
from eqbench.agreement.screening import RaterActivity, screen

RATERS, ITEMS_EACH, RATINGS_PER_ITEM, CHECKS = 50, 30, 3, 3
CARELESS_KINDS = ("random", "straight-lining", "middle", "half-hearted", "one impression")


@dataclass(frozen=True)
class Crowd:
    truth: np.ndarray
    dimensions: list[Scores]
    activities: list[RaterActivity]
    kinds: list[str]


def _answers(rng: np.random.Generator, kind: str, truth: np.ndarray, noise: float) -> np.ndarray:
    honest = truth + rng.normal(0, 0.35) + rng.normal(0, noise * rng.lognormal(0, 0.2), truth.shape)
    anything, column = rng.integers(1, 6, truth.shape), (len(truth), 1)
    by_kind = {
        "honest": honest,
        "random": anything,
        "straight-lining": np.where(rng.random(truth.shape) < 0.97, rng.integers(1, 6), anything),
        "middle": rng.normal(3.3, 0.6, truth.shape),
        "half-hearted": np.where(rng.random(column) < 0.3, honest, anything),
        "one impression": rng.integers(1, 6, column) + rng.normal(0, 0.4, truth.shape),
    }
    return np.clip(np.round(by_kind[kind]), 1, 5)


def simulate(rng: np.random.Generator, *, noise: float, n_dimensions: int = 6) -> Crowd:
    """Half of the careless take as long as the honest, and the careless pass half of the attention checks."""
    n_items = RATERS * ITEMS_EACH // RATINGS_PER_ITEM
    size = (n_items + CHECKS, n_dimensions)
    truth = np.clip(3 + 0.7 * rng.normal(size=(size[0], 1)) + 0.7 * rng.normal(size=size), 1, 5)
    # Each pass deals all items out anew, a round of raters at a time, so that co-raters vary.
    dealt = np.concatenate([rng.permutation(RATERS) for _ in range(ITEMS_EACH)])
    item = np.arange(len(dealt)) // RATINGS_PER_ITEM
    kinds = [CARELESS_KINDS[at // 2] if at < RATERS // 5 else "honest" for at in range(RATERS)]
    rows, activities = [], []
    for rater, kind in enumerate(kinds):
        own = np.unique(item[dealt == rater])
        answers = _answers(rng, kind, truth[[*own, *range(-CHECKS, 0)]], noise)
        rows.append(np.column_stack([own, np.full(len(own), rater), answers[:-CHECKS]]))
        right = np.abs(answers[-CHECKS:] - np.round(truth[-CHECKS:])) <= 1
        pace = rng.lognormal(np.log(1500 if kind != "honest" and rater % 2 else 250), 0.35)
        timed = [(60 * 600 / (pace * rng.lognormal(0, 0.4)) + n_dimensions, 600, n_dimensions) for _ in own]
        failed = rng.binomial(CHECKS, 0.03 if kind == "honest" else 0.5)
        activities.append(RaterActivity(int(right.sum()), right.size, failed, CHECKS, timed=timed))
    items, raters, *values = np.concatenate(rows).T
    return Crowd(
        truth[:n_items], [Scores.from_rows(items, raters, one, n_items=n_items) for one in values], activities, kinds
    )


def measure(runs: int, **setting: float) -> dict[str, float]:
    rng, totals = np.random.default_rng(0), Counter()
    for _ in range(runs):
        crowd = simulate(rng, **setting)
        careless = np.array(crowd.kinds) != "honest"
        for name, activities in (("", crowd.activities), (" on scores alone", [RaterActivity()] * RATERS)):
            flagged = np.array([bool(one.flags) for one in screen(crowd.dimensions, activities)])
            totals.update(
                {f"careless caught{name}": flagged[careless].mean(), f"honest flagged{name}": flagged[~careless].mean()}
            )
        scores, truth = crowd.dimensions[0], crowd.truth[:, 0]
        fit = fit_scale(scores)
        weighted = np.clip(fit.estimate, 1, 5)
        for name, labels in (("median", scores.consensus), ("mean", scores.means), ("weighted", weighted)):
            totals[f"RMSE {name}"] += np.sqrt(np.mean((labels - truth) ** 2))
        totals["certainty stated"] += fit.chance_within(weighted, 0.5).mean()
        totals["certainty found"] += (np.abs(weighted - truth) <= 0.5).mean()
    return {name: total / runs for name, total in totals.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    for n_dimensions, noise in product((6, 1), (0.7, 1.1)):
        figures = measure(runs, noise=noise, n_dimensions=n_dimensions)
        print(
            f"{n_dimensions} dimensions, noise {noise}:",
            "; ".join(f"{name} {one:.3f}" for name, one in figures.items()),
        )


if __name__ == "__main__":
    main()
