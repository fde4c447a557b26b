"""How long a rater waits while another study is loaded by command. All of it is simulated."""

import argparse
import statistics
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from benchmarks.simulated import Rater, timed, write_ratings, write_transcripts
from tests.installation import Installation, scratch_database

PAUSE_SECONDS, RATED_ITEMS = 0.2, 900


def cycles_during(eqbench: Installation, rater: Rater, *files: Path) -> list[float]:
    """Returns the milliseconds of each cycle."""
    times: list[float] = []
    with eqbench.background("load", "loaded", *files) as load:
        while load.poll() is None and len(times) < RATED_ITEMS // 3:
            times += timed(rater.cycle)
            time.sleep(PAUSE_SECONDS)
        if load.wait():
            raise RuntimeError(eqbench.log.read_text())
    return times


def measure(eqbench: Installation, items: int) -> None:
    for study in ("rated", "loaded"):
        eqbench.run("create", study, "--rubric", "empathy")
    eqbench.run("load", "rated", write_transcripts(eqbench.folder / "few.jsonl", RATED_ITEMS))
    texts = write_transcripts(eqbench.folder / "conversations.jsonl", items)
    ratings = write_ratings(eqbench.folder / "ratings.csv", items)
    with eqbench.serving() as address:
        rater = Rater(address, eqbench.invite("rated")[0]["token"])
        report("With no load", timed(rater.cycle, 23)[3:])
        for file in (texts, ratings):
            report(f"While {file.name} is loaded", cycles_during(eqbench, rater, file))


def report(when: str, times: list[float]) -> None:
    print(f"{when}: {len(times)} cycles, median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--postgres", metavar="URL", help="a server on which it makes a database, and then drops it")
    options = parser.parse_args()
    database = scratch_database(options.postgres) if options.postgres else nullcontext()
    with tempfile.TemporaryDirectory() as folder, database as url:
        measure(Installation(Path(folder), **{"DATABASE_URL": url} if url else {}), options.items)


if __name__ == "__main__":
    main()
