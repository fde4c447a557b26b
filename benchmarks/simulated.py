"""The simulated study that the speed benchmarks share, and a client that rates in it."""

import gzip
import http.client
import json
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from eqbench.studies.rubrics.files import read_rubric
from tests.installation import Installation

KEYS = [dimension.key for dimension in read_rubric("empathy").dimensions]
SCORES = dict.fromkeys(KEYS, 3)
RATING = json.dumps({"scores": SCORES})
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


def conversations(count: int, *, turns: int = TURNS, models: int = 10) -> Iterator[dict[str, object]]:
    rng = random.Random(0)
    for number in range(count):
        messages = []
        for turn in range(turns):
            text = f"Talk {number}."
            while len(text) < CHARACTERS_PER_TURN - 50:
                text += " " + rng.choice(SENTENCES)
            text += REPLY_ENDINGS[turn // 2 % 2] if turn % 2 else ""
            messages.append({"role": ("user", "assistant")[turn % 2], "content": text})
        yield {"id": f"c{number}", "model": f"model-{number % models}", "simulated": True, "messages": messages}


def write_transcripts(path: Path, count: int) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(one) + "\n" for one in conversations(count))
    return path


def write_ratings(path: Path, count: int) -> Path:
    """Three to a conversation: a judge's on each, and on every other one a second judge's and three people's."""
    rng = random.Random(0)
    with path.open("w") as file:
        file.write("item,rater,kind,dimension,value,simulated\n")
        for number in range(count):
            more = [] if number % 2 else ["judge-b,judge", *(f"r{one},human" for one in rng.sample(range(500), 3))]
            truth = rng.randint(1, 5)
            for rater in ("judge-a,judge", *more):
                values = (min(5, max(1, round(rng.gauss(truth, 0.7)))) for _ in KEYS)
                file.writelines(f"c{number},{rater},{key},{one},true\n" for key, one in zip(KEYS, values, strict=True))
    return path


def measured(eqbench: Installation, *arguments: object) -> tuple[float, float]:
    """A command's seconds, with its start-up, and its peak resident megabytes."""
    started = time.perf_counter()
    with eqbench.background(*arguments) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, eqbench.log.read_text())
    return time.perf_counter() - started, usage.ru_maxrss / 1000


class Rater:
    def __init__(self, address: str, token: str) -> None:
        self.connection = http.client.HTTPConnection(address.removeprefix("http://"), timeout=120)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def request(self, method: str, path: str, body: str | None = None) -> dict[str, object]:
        self.connection.request(method, f"/api/v1/{path}", body, self.headers)
        response = self.connection.getresponse()
        if response.status not in (200, 201):
            raise RuntimeError(f"{method} {path} answered {response.status}")
        answer = response.read()
        return json.loads(gzip.decompress(answer) if response.getheader("Content-Encoding") else answer)

    def cycle(self) -> None:
        self.request("PUT", f"assignments/{self.request('POST', 'assignments/')['id']}/rating/", RATING)


class Page(Rater):
    """Rates as the page does: one request hands in the rating, and brings the item after the one that it holds."""

    def __init__(self, address: str, token: str) -> None:
        super().__init__(address, token)
        self.headers["Accept-Encoding"] = "gzip"
        # Before the timing, so that each timed cycle has one rating and one item, as a cycle of two requests does.
        self.open()

    def open(self) -> None:
        self.present = self.request("POST", "assignments/")["id"]
        self.held = self.request("PUT", f"assignments/{self.present}/next/")["id"]

    def cycle(self) -> None:
        if not self.held:
            self.open()
        answer = json.dumps({"scores": SCORES, "next": {"id": self.held}})
        leased = self.request("PUT", f"assignments/{self.present}/rating/", answer)["next"]
        self.present, self.held = self.held, leased and leased["next"] and leased["next"]["id"]


@contextmanager
def browser_of(address: str, name: str, password: str) -> Iterator[httpx.Client]:
    """Yields a client that is signed in to the console."""
    with httpx.Client(base_url=address, timeout=600) as browser:
        browser.get("/sign-in/")
        token = browser.cookies["eqbench_csrf"]
        browser.post("/sign-in/", data={"username": name, "password": password, "csrfmiddlewaretoken": token})
        yield browser


def timed(action: Callable[[], object], count: int = 1) -> list[float]:
    """In milliseconds."""
    times = []
    for _ in range(count):
        started = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - started))
    return times


def cycles_a_second(cycles: Sequence[Callable[[], object]], each: int) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(len(cycles)) as pool:
        done = sum(map(len, pool.map(lambda cycle: timed(cycle, each), cycles)))
    return done / (time.perf_counter() - started)


def summary(milliseconds: list[float]) -> str:
    return f"median {statistics.median(milliseconds):.1f} ms, p95 {statistics.quantiles(milliseconds, n=20)[-1]:.1f} ms"


def await_server(address: str, process: subprocess.Popen[bytes]) -> str:
    while process.poll() is None:
        with suppress(httpx.TransportError):
            httpx.get(address, timeout=600)
            return address
        time.sleep(0.1)
    raise RuntimeError(f"{process.args} ended before it served")
