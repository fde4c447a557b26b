"""Times `load`, `report` and `leaderboard` on simulated studies of several sizes, today and in the first release."""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from pathlib import Path

from benchmarks.first_release import TODAY, first_release
from benchmarks.growth.jobs import Cost, run_jobs
from benchmarks.growth.studies import BASE, SIZES, Size, write_study
from benchmarks.tables import print_table

JOBS = {
    "load": "`load`",
    "ratings": "`load` of the ratings alone",
    "report": "`report --html`",
    "leaderboard": "`leaderboard --html`",
}
# The first release would take a quarter of an hour on it, and it is there only to show today's growth.
TODAY_ONLY = SIZES["most-items"]
Costs = dict[Size, dict[str, Cost]]


def measure(sizes: list[Size], runs: int) -> tuple[Costs, Costs]:
    """Returns today's costs and the first release's. The two take turns, so that a busy moment slows both alike."""
    today: Costs = {}
    first: Costs = {}
    with first_release() as released:
        for size in sizes:
            print(f"Measuring: {_name(size)}", file=sys.stderr, flush=True)
            with tempfile.TemporaryDirectory() as folder:
                write_study(Path(folder), size)
                versions = [TODAY] if size == TODAY_ONLY else [TODAY, released]
                turns = [[run_jobs(code, Path(folder)) for code in versions] for _ in range(runs)]
            for costs, each in zip((today, first), zip(*turns, strict=True), strict=False):
                costs[size] = {job: _median(run[job] for run in each) for job in JOBS}
    return today, first


def _median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def _larger(size: Size) -> tuple[str, int]:
    """Returns what is larger than in the base, and how many times."""
    name = next(name for name, count in vars(size).items() if count != getattr(BASE, name))
    return name, getattr(size, name) // getattr(BASE, name)


def _name(size: Size) -> str:
    return "Base" if size == BASE else f"{getattr(size, _larger(size)[0]):,} {_larger(size)[0]}"


def times(today: Costs, first: Costs) -> Iterator[list[str]]:
    yield ["Study", *JOBS.values()]
    for size, costs in today.items():
        row = [_name(size)]
        for job in JOBS:
            now = costs[job].seconds
            then = first[size][job].seconds if size in first else None
            row.append(f"{now:.1f}" + (f" against {then:.1f}: **{then / now:.1f}×**" if then else ""))
        yield row


def sizes_and_memory(today: Costs, first: Costs) -> Iterator[list[str]]:
    yield ["Study", "Report's page, MB", "Leaderboard's page, MB", "`load`, MiB", "`report`, MiB"]
    for size in today:
        versions = [costs[size] for costs in (today, first) if size in costs]
        pages = [" against ".join(f"{each[job].page:.1f}" for each in versions) for job in ("report", "leaderboard")]
        memory = [" against ".join(f"{each[job].memory:,.0f}" for each in versions) for job in ("load", "report")]
        yield [_name(size), *pages, *memory]


def growth(today: Costs) -> Iterator[list[str]]:
    yield ["Study", "Its input", *JOBS.values(), "Report's page"]
    base = today[BASE]
    for size, costs in today.items():
        if size != BASE:
            ratios = [costs[job].seconds / base[job].seconds for job in JOBS]
            ratios.append(costs["report"].page / base["report"].page)
            yield [_name(size), f"{_larger(size)[1]}×", *(f"{ratio:.1f}×" for ratio in ratios)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES), help="the base is always measured")
    parser.add_argument("--runs", type=int, default=1, help="how many runs each figure is the median of")
    options = parser.parse_args()
    today, first = measure(list(dict.fromkeys([BASE, *map(SIZES.get, options.sizes)])), options.runs)
    print_table("CPU seconds today against the first release's, and how many times as fast:", times(today, first))
    print_table("Sizes today against the first release's:", sizes_and_memory(today, first))
    print_table("Today's figures as multiples of the base's:", growth(today))


if __name__ == "__main__":
    main()
