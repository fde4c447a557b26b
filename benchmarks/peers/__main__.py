"""eqbench beside Label Studio, Potato and the floor, one after the other, each on the storage that it comes with.

The conversations and ratings are simulated. Install each peer in an environment of its own.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.peers import measuring
from benchmarks.peers.measuring import CLIENTS, Figures
from benchmarks.tables import print_table

PEERS = ("Label Studio", "Potato")
# Each of eqbench's figures, with its title and the peers' figure that it is compared with.
ROWS = {
    "cycle": ("Median cycle of two requests, ms", "cycle"),
    "page's cycle": ("The same in one compressed request, as the page does it", "cycle"),
    "rate": (f"Cycles a second, with {CLIENTS} clients", "rate"),
    "page's rate": ("The same, as the page does it", "rate"),
    "errors": ("Errors among those cycles", ""),
    "load": ("Loading the conversations, s", "load"),
    "load by command": ("The same by command", "load"),
    "export": ("Exporting all texts and ratings, s", "export"),
    "archive": ("Writing the whole archive by command, s", ""),
}
# With fewer, eqbench's raters would run out of items.
LEAST_ITEMS = 600


def measure(tools: dict[str, Callable[[Path], Figures]], runs: int) -> dict[str, Figures]:
    """Returns each tool's medians. The tools take turns, so that a busy spell slows them alike."""
    found: dict[str, list[Figures]] = {name: [] for name in tools}
    for _ in range(runs):
        for name, run in tools.items():
            with tempfile.TemporaryDirectory() as folder:
                found[name].append(figures := run(Path(folder)))
            print(f"{name}:", "; ".join(f"{what} {value:,.1f}" for what, value in figures.items()), file=sys.stderr)
    return {
        name: {what: statistics.median(run[what] for run in each) for what in each[0]} for name, each in found.items()
    }


def rows(medians: dict[str, Figures]) -> Iterator[list[str]]:
    peers = [name for name in PEERS if name in medians]
    yield ["", *medians, *(f"Times as fast as {name}" for name in peers)]
    for what, (title, theirs) in ROWS.items():
        shown = "{:,.0f}" if what == "errors" else "{:,.1f}"
        cells = [shown.format(figures[what]) if what in figures else "" for figures in medians.values()]
        yield [title, *cells, *(_ratio(medians["eqbench"][what], medians[name], theirs) for name in peers)]


def _ratio(ours: float, peer: Figures, what: str) -> str:
    if what not in peer:
        return ""
    return f"{ours / peer[what] if what == 'rate' else peer[what] / ours:.1f}×"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--label-studio", metavar="PROGRAM")
    parser.add_argument("--potato", metavar="PROGRAM")
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--workers", type=int, default=1, help="eqbench's processes")
    parser.add_argument("--runs", type=int, default=1, help="how many runs each figure is the median of")
    parser.add_argument("--postgres", metavar="URL", help="a server for eqbench and the floor, in place of SQLite")
    options = parser.parse_args()
    if options.items < LEAST_ITEMS or options.runs < 1:
        parser.error(f"--items must be at least {LEAST_ITEMS}, and --runs at least 1")
    server = {"workers": options.workers, "postgres": options.postgres}
    tools = {
        "eqbench": partial(measuring.of_eqbench, count=options.items, **server),
        "The floor": partial(measuring.of_the_floor, **server),
    }
    if options.label_studio:
        tools["Label Studio"] = partial(measuring.of_label_studio, count=options.items, program=options.label_studio)
    if options.potato:
        tools["Potato"] = partial(measuring.of_potato, count=options.items, program=options.potato)
    title = f"{options.items:,} conversations, with eqbench on {'PostgreSQL' if options.postgres else 'SQLite'}:"
    print_table(title, rows(measure(tools, options.runs)))


if __name__ == "__main__":
    main()
