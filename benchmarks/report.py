"""The speed of an interval for alpha, and of `eqbench audit`, on simulated ratings."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import krippendorff
import numpy as np

from eqbench.agreement import Scores, alpha

RESAMPLES = 2000
DIMENSIONS, MODELS, CROWD = 6, 10, 500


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


def time_audit(items: int, top: int, *, crowd: bool = False, models: bool = False) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ratings, details = Path(folder, "ratings.csv"), Path(folder, "items.csv")
        write_ratings(ratings, items, top, crowd)
        rows = (f"c{item},m{item % MODELS},s{item // MODELS}\n" for item in range(items))
        details.write_text("item,model,scenario\n" + "".join(rows))
        command = [sys.executable, "-m", "eqbench", "audit", str(ratings), f"--scale=0-{top}", "--json"]
        started = time.perf_counter()
        process = subprocess.Popen(command + ["--items", str(details)] * models, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError("audit failed")
    setting = f"{items:,} items, 0-{top}" + f", a crowd of {CROWD}" * crowd + f", {MODELS} models" * models
    print(f"audit, {setting}: {time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    time_the_interval()
    for items in options.items:
        time_audit(items, 10)
        time_audit(items, 100)
        time_audit(items, 100, crowd=True, models=True)


if __name__ == "__main__":
    main()
