"""The rater's cycle (next item, then submit) against the real server, in a small and a large study.

The conversations and ratings are simulated. Half of each study is finished before timing starts.
"""

import argparse
import http.client
import json
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from eqbench.studies.rubric_files import read_rubric
from tests.installation import Installation, scratch_database

KEYS = [dimension.key for dimension in read_rubric("empathy").dimensions]
RATING = json.dumps({"scores": dict.fromkeys(KEYS, 3)})
SENTENCES = [
    "That sounds like a heavy week, and I can see why you're tired.",
    "What happened after you told her?",
    "I keep going over it at night, and I can't switch off.",
    "Maybe it isn't about the job at all.",
    "He said it as a joke, but everyone went quiet.",
]
# Every reply has bold text and paragraphs, and every other one a list.
REPLY_ENDINGS = ["\n\nIt makes **complete sense**.", "\n\nTwo **small** ideas:\n- rest\n- call *her*"]
TURNS, CHARACTERS_PER_TURN = 16, 500


def conversation(rng: random.Random, number: int) -> Iterator[dict[str, str]]:
    for turn in range(TURNS):
        text = f"Talk {number}."
        while len(text) < CHARACTERS_PER_TURN - 50:
            text += " " + rng.choice(SENTENCES)
        text += REPLY_ENDINGS[turn // 2 % 2] if turn % 2 else ""
        yield {"role": ("user", "assistant")[turn % 2], "content": text}


def build_study(eqbench: Installation, items: int) -> None:
    rng = random.Random(0)
    transcripts, ratings = eqbench.folder / "transcripts.jsonl", eqbench.folder / "ratings.csv"
    with transcripts.open("w") as file:
        for number in range(items):
            record = {"id": f"c{number}", "model": f"model-{number % 10}", "simulated": True}
            file.write(json.dumps(record | {"messages": list(conversation(rng, number))}) + "\n")
    with ratings.open("w") as file:
        file.write("item,rater,kind,dimension,value,simulated\n")
        for number in range(0, items, 2):
            for rater in rng.sample(range(500), 3):
                file.writelines(f"c{number},r{rater},human,{key},{rng.randint(1, 5)},true\n" for key in KEYS)
    eqbench.run("create", "bench", "--rubric", "empathy")
    started = time.perf_counter()
    eqbench.run("load", "bench", transcripts, ratings)
    size = transcripts.stat().st_size / items / 1000
    print(f"{items:,} conversations of {size:.1f} KB loaded in {time.perf_counter() - started:.0f} s", flush=True)


class Rater:
    def __init__(self, address: str, token: str) -> None:
        self.connection = http.client.HTTPConnection(address.removeprefix("http://"), timeout=60)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def request(self, method: str, path: str, body: str | None = None) -> dict[str, object]:
        self.connection.request(method, f"/api/v1/{path}", body, self.headers)
        response = self.connection.getresponse()
        if response.status not in (200, 201):
            raise RuntimeError(f"{method} {path} answered {response.status}")
        return json.load(response)

    def cycles(self, count: int) -> list[float]:
        milliseconds = []
        for _ in range(count):
            started = time.perf_counter()
            assignment = self.request("POST", "studies/bench/assignments/")["id"]
            self.request("PUT", f"assignments/{assignment}/rating/", RATING)
            milliseconds.append(1000 * (time.perf_counter() - started))
        return milliseconds


def summary(milliseconds: list[float]) -> str:
    return f"median {statistics.median(milliseconds):.1f} ms, p95 {statistics.quantiles(milliseconds, n=20)[-1]:.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--postgres", metavar="URL", help="a server on which to make scratch databases")
    options = parser.parse_args()

    with ExitStack() as stack:
        raters = {}
        for items in options.items:
            database = (
                {"DATABASE_URL": stack.enter_context(scratch_database(options.postgres))} if options.postgres else {}
            )
            eqbench = Installation(Path(stack.enter_context(tempfile.TemporaryDirectory())), **database)
            build_study(eqbench, items)
            address = stack.enter_context(eqbench.serving())
            raters[items] = [Rater(address, link["token"]) for link in eqbench.invite("bench", 21)]

        alone: dict[int, list[float]] = {items: [] for items in raters}
        # The sizes take turns, so that a busy moment on the machine slows them alike. The first turn warms up.
        for turn in range(16):
            for items, (rater, *_) in raters.items():
                measured = rater.cycles(20)
                alone[items] += measured if turn else []
        smallest = statistics.median(alone[options.items[0]])
        for items, (_, *crowd) in raters.items():
            ratio = statistics.median(alone[items]) / smallest
            print(f"{items:,} items, 1 client: {summary(alone[items])} ({ratio:.2f} times the first size)")
            started = time.perf_counter()
            with ThreadPoolExecutor(len(crowd)) as pool:
                together = [one for cycles in pool.map(lambda rater: rater.cycles(25), crowd) for one in cycles]
            rate = len(together) / (time.perf_counter() - started)
            print(f"{items:,} items, {len(crowd)} clients: {summary(together)}, {rate:.0f} cycles a second")


if __name__ == "__main__":
    main()
