"""Do the intervals cover, and how often does the verdict pass a judge that it should not?

Everything here is simulated. An item has a true quality; a score is that plus the rater's leniency and
noise, rounded to a scale from 1 to 5. "True" figures come from a simulated population of two million items.
"""

import argparse
import math
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy import optimize

from annotation.queue.window import WINDOW
from eqbench.agreement import Figure, Resampling, Scores, Thresholds, alpha, compare_judge, decide, judge_difference
from eqbench.agreement.arrays import Floats, Ints

RATINGS_PER_ITEM = 3
NOISE, LENIENCY = 0.6, 0.35
FIXED_LENIENCIES = np.array([-1, 0, 1]) * LENIENCY
QUOTA, AT_ONCE = 30, 5
MODELS, MODEL_SPREAD = 5, 0.6
POPULATION = 2_000_000
Judge = Callable[[Floats, Floats, np.random.Generator], Floats]


def on_scale(latent: Floats) -> Floats:
    return np.clip(np.round(3 + latent), 1, 5)


def noisy(quality: Floats, model_mean: Floats, rng: np.random.Generator, *, noise: float, bias: float = 0) -> Floats:
    return on_scale(quality + bias + rng.normal(0, noise, len(quality)))


def as_the_queue_assigns(items: int, rng: np.random.Generator) -> Ints:
    """Each item's raters, when a few people work at a time and each leaves at their quota."""
    raters_of: list[list[int]] = [[] for _ in range(items)]
    waiting, working, done = list(range(items)), list(range(AT_ONCE)), Counter[int]()
    while waiting:
        seat = rng.integers(AT_ONCE)
        rater = working[seat]
        window = [item for item in waiting[: WINDOW + QUOTA] if rater not in raters_of[item]][:WINDOW]
        if not window or done[rater] == QUOTA:
            working[seat] = max(working) + 1
            continue
        item = window[rng.integers(len(window))]
        raters_of[item].append(rater)
        done[rater] += 1
        if len(raters_of[item]) == RATINGS_PER_ITEM:
            waiting.remove(item)
    return np.array(raters_of)


@dataclass(frozen=True)
class Study:
    people: Scores
    quality: Floats
    model_mean: Floats
    rng: np.random.Generator

    def scored_by(self, judge: Judge) -> Floats:
        return judge(self.quality, self.model_mean, self.rng)


def simulate(items: int, crowd: bool, seed: int) -> Study:
    rng = np.random.default_rng([seed, items, crowd])
    model = rng.integers(MODELS, size=items)
    model_mean = np.linspace(-1, 1, MODELS)[model] * MODEL_SPREAD * math.sqrt(2)
    quality = model_mean + rng.normal(0, math.sqrt(1 - MODEL_SPREAD**2), items)
    if not crowd:
        raters = np.tile(np.arange(RATINGS_PER_ITEM), (items, 1))
    elif items == POPULATION:
        raters = np.arange(items * RATINGS_PER_ITEM).reshape(items, -1)
    else:
        raters = as_the_queue_assigns(items, rng)
    leniency = rng.normal(0, LENIENCY, raters.max() + 1) if crowd else FIXED_LENIENCIES
    values = on_scale(quality[:, None] + leniency[raters] + rng.normal(0, NOISE, raters.shape))
    item = np.repeat(np.arange(items), RATINGS_PER_ITEM)
    people = Scores.from_rows(item, raters.ravel(), values.ravel(), n_items=items, model=model)
    return Study(people, quality, model_mean, rng)


def figures_of(study: Study, resampling: Resampling) -> dict[str, Figure]:
    one, other = study.scored_by(partial(noisy, noise=0.7, bias=0.2)), study.scored_by(partial(noisy, noise=1.0))
    comparison = compare_judge(study.people, one, resampling)
    return {
        "ordinal alpha": alpha(study.people, resampling, levels=["ordinal"]).levels["ordinal"],
        **{
            name: getattr(comparison, name)
            for name in ("human", "agreement", "gap", "rescaled", "within_model", "bias")
        },
        "difference": judge_difference(study.people, one, other, resampling).agreement,
    }


@cache
def population(crowd: bool) -> Study:
    return simulate(POPULATION, crowd, seed=0)


def noise_for_gap(crowd: bool, gap: float) -> float:
    """The noise at which an unbiased judge's true gap is `gap`, worked out from the definitions."""
    study = population(crowd)
    scores = study.people.value.reshape(-1, RATINGS_PER_ITEM)
    human = 1 - scores.var(axis=1, ddof=1).mean() / scores.var()

    def miss(noise: float) -> float:
        judge = noisy(study.quality, study.model_mean, np.random.default_rng(1), noise=noise)
        by_chance = judge.var() + scores.var() + (judge.mean() - scores.mean()) ** 2
        return float(1 - ((scores - judge[:, None]) ** 2).mean() / by_chance - human - gap)

    return float(optimize.brentq(miss, 0.1, 3, xtol=1e-3))


def coverage_run(items: int, crowd: bool, truth: dict[str, float], seed: int) -> list[str]:
    figures = figures_of(simulate(items, crowd, seed), Resampling(seed=seed, crowd=crowd))
    return [
        name
        for name, figure in figures.items()
        if figure.low is not None and figure.high is not None and figure.low <= truth[name] <= figure.high
    ]


def verdict_run(items: int, crowd: bool, noises: dict[str, float], with_useless: bool, seed: int) -> list[str]:
    study = simulate(items, crowd, seed)
    judges = {name: study.scored_by(partial(noisy, noise=noise)) for name, noise in noises.items()}
    if with_useless:
        model, means = study.people.model, study.people.means
        judges["constant"] = np.full(items, np.median(study.people.value))
        judges["random"] = on_scale(study.rng.normal(0, 1.2, items))
        judges["each model's mean"] = (np.bincount(model, means) / np.maximum(1, np.bincount(model)))[model]
    resampling = Resampling(seed=seed, crowd=crowd)
    verdicts = {name: decide(compare_judge(study.people, judge, resampling)).verdict for name, judge in judges.items()}
    return [name for name, verdict in verdicts.items() if verdict == "validated"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", choices=["coverage", "verdicts"])
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    def report(setting: str, names: list[str], run: Callable[[int], list[str]]) -> None:
        hits = Counter(name for found in pool.map(run, range(1, options.runs + 1), chunksize=25) for name in found)
        print(f"{setting}: " + ", ".join(f"{name} {100 * hits[name] / options.runs:.1f}" for name in names), flush=True)

    with ProcessPoolExecutor(options.workers) as pool:
        for crowd, raters in ((False, "fixed raters"), (True, "crowd")):
            if options.only != "verdicts":
                figures = figures_of(population(crowd), Resampling(resamples=2))
                truth = {name: figure.value or 0.0 for name, figure in figures.items()}
                print(f"True figures, {raters}: " + ", ".join(f"{name} {value:.2f}" for name, value in truth.items()))
                for items in (100, 300):
                    report(
                        f"Covered %, {raters}, {items} items", list(truth), partial(coverage_run, items, crowd, truth)
                    )
            if options.only != "coverage":
                noises = {
                    "at the margin": noise_for_gap(crowd, -Thresholds().margin),
                    "as good as a person": noise_for_gap(crowd, 0),
                }
                for items in (50, 100, 200, 300, 500):
                    with_useless = items in (50, 100, 300)
                    names = [*noises, *(["constant", "random", "each model's mean"] if with_useless else [])]
                    report(
                        f"Validated %, {raters}, {items} items",
                        names,
                        partial(verdict_run, items, crowd, noises, with_useless),
                    )


if __name__ == "__main__":
    main()
