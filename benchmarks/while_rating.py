"""The results' pages while simulated raters submit, and a refresh after each kind of change beside a full one.

Everything in the study is simulated. Pages are timed by the clock, on the real server. Refreshes are in CPU seconds.
"""

import argparse
import itertools
import json
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.growth.studies import SIZES, Size, write_study
from benchmarks.simulated import Rater, browser_of, summary, timed
from tests.installation import Installation, wait_until

PAGES = {"Report": "", "Leaderboard": "leaderboard/", "Overview": "overview/"}
RATERS, SECONDS_BETWEEN_RATINGS, SECONDS_BETWEEN_VISITS = 4, 0.2, 0.5


def prepare(eqbench: Installation, size: Size) -> None:
    write_study(eqbench.folder, size)
    eqbench.run("create", "s", "--rubric", "rubric.toml", "--ratings-per-item", 10)
    eqbench.run("load", "s", "conversations.jsonl", "ratings.csv")
    eqbench.run("shell", "-c", "User.objects.create_superuser('owner', password='simulated')")


@contextmanager
def rating(raters: list[Rater], size: Size) -> Iterator[list[float]]:
    """Has the raters work for as long as the block lasts, and yields their cycles' milliseconds."""
    answer = json.dumps({"scores": {f"d{number}": 3 for number in range(size.dimensions)}})
    times, stop = list[float](), threading.Event()

    def work(rater: Rater) -> None:
        def cycle() -> None:
            rater.request("PUT", f"assignments/{rater.request('POST', 'assignments/')['id']}/rating/", answer)

        while not stop.wait(SECONDS_BETWEEN_RATINGS):
            times.extend(timed(cycle))

    threads = [threading.Thread(target=work, args=[rater]) for rater in raters]
    for thread in threads:
        thread.start()
    try:
        yield times
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def time_pages(eqbench: Installation, size: Size, seconds: float) -> None:
    tokens = [each["token"] for each in eqbench.invite("s", RATERS)]
    with eqbench.serving() as address, browser_of(address, "owner", "simulated") as browser:

        def read(path: str) -> str:
            return browser.get(f"/studies/s/{path}").raise_for_status().text

        def is_current(path: str) -> bool:
            time.sleep(SECONDS_BETWEEN_VISITS)
            return "banner pending" not in read(path)

        raters = [Rater(address, token) for token in tokens]
        with rating(raters, size) as alone:
            time.sleep(seconds / 3)
        wait_until(lambda: all([*map(is_current, PAGES.values())]), 3600)
        visits, results, end = {name: list[float]() for name in PAGES}, set[str](), time.monotonic() + seconds
        with rating(raters, size) as watched:
            for name, path in itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(PAGES.items())):
                started, page = time.perf_counter(), read(path)
                visits[name].append(1000 * (time.perf_counter() - started))
                results |= set() if path else {page.partition('data-version="')[2].partition('"')[0]}
                time.sleep(SECONDS_BETWEEN_VISITS)
    for name, times in visits.items():
        print(f"{name}'s page: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms of {len(times)}")
    print(f"The report was refreshed {len(results) - 1} times in {seconds:g} s, while {len(watched)} ratings came in.")
    print(f"A rater's cycle with no page open: {summary(alone)}\nWith the pages in use: {summary(watched)}")


def time_refreshes() -> None:
    """Runs in the installation's own shell."""
    from annotation.crowd.links import invite_raters
    from annotation.models import CrowdSetup
    from annotation.queue import answers
    from annotation.queue.assignments import next_assignment
    from eqbench.reports.leaderboard.study import LEADERBOARD
    from eqbench.reports.models import CacheEntry
    from eqbench.reports.study_report import PSEUDONYMOUS
    from eqbench.studies.loading.load import load_files
    from eqbench.studies.models import Rating, Study

    study = Study.objects.get()
    scores, [(rater, _)] = {each.key: 3 for each in study.rubric.dimensions}, invite_raters(study, 1)

    def add_a_judge() -> None:
        header, *rows = Path("ratings.csv").read_text().splitlines(keepends=True)
        own = (row.replace(",judge-0,", ",judge-new,") for row in rows if ",judge-0," in row)
        # Without the first item, so that it is no copy of another judge.
        Path("new.csv").write_text(header + "".join(row for row in own if not row.startswith("c0,")))
        load_files(study, [Path("new.csv")])

    def refresh() -> Iterator[float]:
        for cached in (PSEUDONYMOUS, LEADERBOARD):
            started = time.process_time()
            cached.refresh(study.pk)
            yield time.process_time() - started

    changes: dict[str, Callable[[], object]] = {
        "From nothing": lambda: CacheEntry.objects.all().delete(),
        "A draft": lambda: answers.save_draft(rater, next_assignment(rater).assignment.pk, scores),
        "A skip": lambda: answers.skip(rater, next_assignment(rater).assignment.pk, Rating.State.SKIPPED),
        "One more rating": lambda: answers.submit(rater, next_assignment(rater).assignment.pk, scores),
        "A new judge": add_a_judge,
        "New pay": lambda: CrowdSetup.objects.update_or_create(study=study, defaults={"reward": 5}),
    }
    # So that the first row does not pay for imports.
    list(refresh())
    print("| Refresh, in CPU seconds | Report | Leaderboard |\n|---|---|---|")
    for name, change in changes.items():
        change()
        print(f"| {name} |", *(f"{seconds:.2f} |" for seconds in refresh()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["base"], help=f"any of {', '.join(SIZES)} (default: base)")
    parser.add_argument("--seconds", type=float, default=60, help="how long the pages are visited (default: 60)")
    options = parser.parse_args()
    if unknown := set(options.sizes) - set(SIZES):
        parser.error(f"there is no size named {min(unknown)}")
    for name in options.sizes:
        print(f"\n{name}: {SIZES[name]}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            eqbench = Installation(Path(folder), PYTHONPATH=str(Path(__file__).parents[1]))
            prepare(eqbench, SIZES[name])
            time_pages(eqbench, SIZES[name], options.seconds)
            script = "from benchmarks.while_rating import time_refreshes; time_refreshes()"
            print(eqbench.run("shell", "-v0", "-c", script), end="")


if __name__ == "__main__":
    main()
