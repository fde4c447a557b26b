"""A study of 10,000 conversations and one of 100,000, with three ratings to each, against the real server.

Everything in them is simulated. The folder keeps them, so that a part can be measured again without the load.
"""

import argparse
import random
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import product
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import tomli_w

from benchmarks.search import BUILD, signed_in
from benchmarks.simulated import (
    RATING,
    Rater,
    cycles_a_second,
    measured,
    summary,
    timed,
    write_ratings,
    write_transcripts,
)
from eqbench.studies.rubrics.files import read_rubric
from tests.installation import Installation

SIZES = (10_000, 100_000)
PAGES = (
    "overview/",
    "items/",
    "items/?show=flagged",
    "items/?page=1500",
    "items/{item}/",
    "runs/",
    "setup/",
    "raters/",
)
PAGES += (
    "raters/{rater}/",
    "pay/",
    "gold/",
    "",
    "leaderboard/",
    "prompt/",
    "preview/",
    "team/",
    "log/",
    "plan/",
)
CROWD, EVERY_SECONDS, ROUNDS = 500, 10, 6


def installation(folder: Path, size: int, postgres: str | None) -> Installation:
    (own := folder / str(size)).mkdir(parents=True, exist_ok=True)
    eqbench = Installation(own)
    if postgres:
        with psycopg.connect(postgres, autocommit=True) as server, suppress(psycopg.errors.DuplicateDatabase):
            server.execute(f"CREATE DATABASE eqbench_benchmark_{size}")
        eqbench.environment["DATABASE_URL"] = urlsplit(postgres)._replace(path=f"/eqbench_benchmark_{size}").geturl()
    if eqbench.attempt("create", "bench", "--rubric", "empathy").returncode == 0:
        files = write_transcripts(own / "t.jsonl", size), write_ratings(own / "r.csv", size)
        print("{:,}: load {:.0f} s, {:.0f} MB".format(size, *measured(eqbench, "load", "bench", *files)), flush=True)
    # Or the server would be building the search index while it is timed.
    eqbench.run("shell", "-c", BUILD)
    return eqbench


def cycle(installations: dict[int, Installation], workers: int) -> None:
    with ExitStack() as stack:
        raters = {}
        for size, eqbench in installations.items():
            address = stack.enter_context(eqbench.serving(workers=workers))
            raters[size] = [Rater(address, link["token"]) for link in eqbench.invite("bench", 21)]
        alone: dict[int, list[float]] = {size: [] for size in raters}
        # The sizes take turns, so that a busy moment on the machine slows them alike. The first turns warm up.
        for turn in range(15):
            for size, (rater, *_) in raters.items():
                alone[size] += timed(rater.cycle, 20)[: 20 * (turn >= 5)]
        for size, (_, *others) in raters.items():
            ratio = statistics.median(alone[size]) / statistics.median(alone[SIZES[0]])
            rate = cycles_a_second([one.cycle for one in others], 25)
            print(f"{size:,}: one client, {summary(alone[size])}, ratio {ratio:.2f}; 20 clients, {rate:.0f} a second")


def crowd(installations: dict[int, Installation], workers: int) -> None:
    """Each submits and asks for the next at its own fixed moments. A wait counts from the moment, so none is hidden."""
    eqbench, rng = installations[SIZES[0]], random.Random(0)
    with eqbench.serving(workers=workers) as address:
        raters = [Rater(address, link["token"]) for link in eqbench.invite("bench", CROWD)]
        # Until every process has started, or the first would get all of the connections.
        time.sleep(5)
        in_hand = [rater.request("POST", "assignments/")["id"] for rater in raters]
        start = time.perf_counter() + 2

        def work(rater: Rater, assignment: object, offset: float) -> list[float]:
            waits = []
            for moment in (start + offset + EVERY_SECONDS * at for at in range(ROUNDS)):
                time.sleep(max(0, moment - time.perf_counter()))
                rater.request("PUT", f"assignments/{assignment}/rating/", RATING)
                assignment = rater.request("POST", "assignments/")["id"]
                waits.append(1000 * (time.perf_counter() - moment))
            return waits

        with ThreadPoolExecutor(CROWD) as pool:
            each = pool.map(work, raters, in_hand, [rng.uniform(0, EVERY_SECONDS) for _ in raters])
            print(f"{CROWD} raters, submit and next item: {summary([wait for waits in each for wait in waits])}")


def pages(installations: dict[int, Installation], workers: int) -> None:
    """With the background results computed. Each figure is the median of three."""
    eqbench = installations[SIZES[-1]]
    with signed_in(eqbench, workers) as browser:
        for page in ("overview/", "", "leaderboard/", "plan/"):
            browser.get(f"/studies/bench/{page}")
        while eqbench.run("shell", "-v0", "-c", "print(Job.objects.filter(state='open').count())").strip() != "0":
            time.sleep(5)
        ids = {
            name: re.search(rf"/{name}s/(\d+)/", browser.get(f"/studies/bench/{name}s/").text)[1]
            for name in ("item", "rater")
        }
        for page in (one.format(**ids) for one in PAGES):
            times = timed(lambda page=page: browser.get(f"/studies/bench/{page}").raise_for_status(), 3)
            print(f"/{page}: {statistics.median(times):.0f} ms", flush=True)


def exports(installations: dict[int, Installation], workers: int) -> None:
    for what, suffix in (("study", "zip"), ("ratings", "csv"), ("transcripts", "jsonl"), ("gold", "csv")):
        figures = measured(installations[SIZES[-1]], "export", "bench", what, "-o", f"export.{suffix}")
        print("export {}: {:.0f} s, {:.0f} MB".format(what, *figures), flush=True)


def pairs(installations: dict[int, Installation], workers: int) -> None:
    """A further study with the smaller one's conversations, as many pairs as the larger has items, and a judge."""
    eqbench, name, rng = installations[SIZES[0]], f"pairs{time.time_ns()}", random.Random(0)
    sides = (rng.sample(range(SIZES[0]), 2) for _ in range(SIZES[-1]))
    lines = (f"p{at},c{a},c{b}\n" for at, (a, b) in enumerate(sides))
    (eqbench.folder / "p.csv").write_text("item,transcript_a,transcript_b\n" + "".join(lines))
    with (eqbench.folder / "v.csv").open("w") as file:
        file.write("item,rater,kind,dimension,value,simulated\n")
        for at, judge in product(range(SIZES[-1]), "abc"):
            file.write(f"p{at},judge-{judge},judge,authenticity,{rng.randint(-5, 5)},true\n")
    eqbench.run("create", name, "--rubric", "eqbench4")
    print("pairs: load {:.0f} s, {:.0f} MB".format(*measured(eqbench, "load", name, "t.jsonl", "p.csv", "v.csv")))


def next_round(installations: dict[int, Installation], workers: int) -> None:
    """Starts a round with one reworded question. Links lead there from then on, so it runs only if named."""
    for size, eqbench in installations.items():
        rubric = read_rubric("empathy").model_dump(mode="json", exclude_defaults=True)
        rubric["dimensions"][0]["question"] = "Put another way?"
        (path := eqbench.folder / "reworded.toml").write_text(tomli_w.dumps(rubric), encoding="utf-8")
        print(
            "{:,}: next round {:.0f} s, {:.0f} MB".format(size, *measured(eqbench, "revise", "bench", "--rubric", path))
        )


def main() -> None:
    parts = {part.__name__: part for part in (cycle, crowd, pages, exports, pairs, next_round)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="*", choices=parts, default=list(parts)[:-1])
    parser.add_argument("--postgres", metavar="URL", help="a server on which it makes, and leaves, two databases")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    installations = {size: installation(options.folder.resolve(), size, options.postgres) for size in SIZES}
    for part in options.parts:
        parts[part](installations, options.workers)


if __name__ == "__main__":
    main()
