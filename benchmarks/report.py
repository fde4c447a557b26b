"""The speed of an interval for alpha, and of `eqbench audit` beside the first release, on simulated ratings."""

import argparse
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import krippendorff
import numpy as np

from benchmarks.first_release import TODAY, first_release
from benchmarks.growth.jobs import Cost, cost_of
from benchmarks.tables import print_table
from eqbench.agreement import Scores, alpha
from tests.installation import Installation

RESAMPLES = 2000
DIMENSIONS, MODELS, CROWD = 6, 10, 500


class Design(NamedTuple):
    """A crowd's items also have models and scenarios."""

    name: str
    top: int
    crowd: bool = False


DESIGNS = [
    Design("The same three people", 10),
    Design("The same three people", 100),
    Design(f"A crowd of {CROWD}, with {MODELS} models and scenarios", 100, crowd=True),
]


def simulated(items: int, raters: int, top: int, rng: np.random.Generator) -> np.ndarray:
    latent = rng.normal(size=(items, 1)) + rng.normal(scale=0.7, size=(items, raters))
    return np.clip(np.round(top / 2 + latent * top / 5), 0, top).astype(int)


def time_the_interval() -> None:
    rng = np.random.default_rng(0)
    matrix = simulated(10_000, 3, 10, rng)
    started = time.perf_counter()
    ours = alpha(Scores.from_matrix(matrix), levels=["ordinal"]).levels["ordinal"]
    own_time = time.perf_counter() - started

    counts = (matrix[:, :, None] == np.arange(11)).sum(axis=1)
    started = time.perf_counter()
    looped = [
        krippendorff.alpha(value_counts=counts[rng.integers(10_000, size=10_000)], level_of_measurement="ordinal")
        for _ in range(RESAMPLES)
    ]
    loop_time = time.perf_counter() - started
    low, high = np.quantile(looped, [0.025, 0.975])
    print(f"eqbench: [{ours.low:.3f}, {ours.high:.3f}] in {own_time:.3f} s")
    print(
        f"Looping the package: [{low:.3f}, {high:.3f}] in {loop_time:.1f} s, {loop_time / own_time:.0f} times as long"
    )


def write_ratings(path: Path, items: int, top: int, crowd: bool) -> None:
    rng = np.random.default_rng(0)
    people = (rng.integers(CROWD, size=(items, 1)) + rng.integers(1, 100, size=(items, 3)).cumsum(axis=1)) % CROWD
    with path.open("w") as file:
        file.write("item,rater,kind,dimension,value,simulated\n")
        for dimension in range(DIMENSIONS):
            for item, scores in enumerate(simulated(items, 6, top, rng).tolist()):
                raters = [f"r{number},human" for number in (people[item] if crowd else range(3))] + [
                    f"j{number},judge" for number in range(3)
                ]
                file.writelines(
                    f"c{item},{rater},d{dimension},{score},1\n" for rater, score in zip(raters, scores, strict=True)
                )


def time_audit(versions: Iterable[Path], items: int, design: Design) -> list[Cost]:
    with tempfile.TemporaryDirectory() as folder:
        ratings, details = Path(folder, "ratings.csv"), Path(folder, "items.csv")
        write_ratings(ratings, items, design.top, design.crowd)
        rows = (f"c{item},m{item % MODELS},s{item // MODELS}\n" for item in range(items))
        details.write_text("item,model,scenario\n" + "".join(rows))
        command = ["audit", ratings, f"--scale=0-{design.top}", "--json", *["--items", details] * design.crowd]
        return [cost_of(Installation(Path(folder), PYTHONPATH=str(code)), *command) for code in versions]


def audits(first: Path, sizes: Iterable[int]) -> Iterator[list[str]]:
    yield ["Items", "Scale", "Design", "Today", "First release", "Share of its time", "Share of its memory"]
    for items, design in product(sizes, DESIGNS):
        today, then = time_audit([TODAY, first], items, design)
        costs = [f"{cost.seconds:.1f} s, {cost.memory:,.0f} MiB" for cost in (today, then)]
        shares = [f"{today.seconds / then.seconds:.2f}", f"{today.memory / then.memory:.2f}"]
        yield [f"{items:,}", f"0 to {design.top}", design.name, *costs, *shares]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    time_the_interval()
    with first_release() as first:
        print_table("`audit --json`, in CPU seconds and peak memory", audits(first, options.items))


if __name__ == "__main__":
    main()
