"""Times the page that searches a large study's items, in the first release and then today, on the same database.

The conversations are simulated. They are written straight into the tables, which is far quicker than a load.
"""

import argparse
import json
import os
import random
import re
import sqlite3
import statistics
import string
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import httpx
import psycopg

from benchmarks.first_release import TODAY, first_release
from benchmarks.simulated import (
    CHARACTERS_PER_TURN,
    SENTENCES,
    TURNS,
    browser_of,
    conversations,
    timed,
    write_transcripts,
)
from eqbench.studies.hashing import hash_of
from tests.installation import Installation, scratch_database

RARE, RARE_EVERY = "kingfisher", 5000
SEARCHES = {
    "A word in every item": "tired",
    "A word in a few": RARE,
    "A word in none": "nowhereland",
    "Two letters": "th",
    "A phrase in a few": f"a {RARE}",
    "A phrase in every item": "you're tired",
    "No search": "",
}
BUILD = "from eqbench.studies.search.building import steps\nfor _ in steps(): pass"
_TABLES = "^studies_(postings|word|textnumber|searchentry)"


def texts(count: int, sources: list[Path]) -> Iterator[str]:
    """Yields each conversation's messages as JSON. Each has its number, and a few have the rare word."""
    rng = random.Random(0)
    turns = _real_turns(sources, rng) if sources else _simulated_turns()
    for number in range(count):
        own = f"Talk {number}. {SENTENCES[0]}" + f" I saw a {RARE}." * (number % RARE_EVERY == 0)
        if sources:
            # A large body of text has many more rare words than the sources do.
            own += "".join(f" {''.join(rng.choices(string.ascii_lowercase, k=8))}" for _ in range(3))
        first, *others = rng.choices(turns, k=TURNS)
        contents = enumerate([f'"{own} {first[1:]}', *others])
        messages = (f'{{"role":"{("user", "assistant")[at % 2]}","content":{text}}}' for at, text in contents)
        yield f"[{','.join(messages)}]"


def _simulated_turns() -> list[str]:
    messages: Any = (one["messages"] for one in conversations(100))
    return [json.dumps(message["content"]) for each in messages for message in each]


def _real_turns(sources: list[Path], rng: random.Random) -> list[str]:
    lines = (line for path in sources for line in path.read_text(encoding="utf-8").splitlines())
    whole = " ".join(message["content"] for line in lines for message in json.loads(line)["messages"])
    starts = rng.choices([space.end() for space in re.finditer(" ", whole)], k=20_000)
    return [json.dumps(whole[start : start + CHARACTERS_PER_TURN].rpartition(" ")[0]) for start in starts]


@contextmanager
def database_of(eqbench: Installation) -> Iterator[Any]:
    url = eqbench.environment.get("DATABASE_URL")
    with closing(psycopg.connect(url) if url else sqlite3.connect(eqbench.folder / "home/db.sqlite3")) as database:
        yield database
        database.commit()


def fill(eqbench: Installation, count: int, sources: list[Path]) -> None:
    """Loads one conversation, and copies its rows for the others."""
    eqbench.run("create", "bench", "--rubric", "empathy")
    eqbench.run("load", "bench", write_transcripts(eqbench.folder / "one.jsonl", 1))
    with database_of(eqbench) as database:
        is_sqlite = isinstance(database, sqlite3.Connection)
        marks, cursor = "?, ?" if is_sqlite else "%s, %s", database.cursor()
        digests = [(number, hash_of(str(number))) for number in range(1, count)]
        cursor.execute("CREATE TEMPORARY TABLE made (number integer, digest text)")
        cursor.executemany(f"INSERT INTO made VALUES ({marks})", digests)
        rows = zip((digest for _, digest in digests), islice(texts(count, sources), 1, None), strict=True)
        cursor.executemany(f"INSERT INTO studies_text (digest, messages) VALUES ({marks})", rows)
        own = {"id": "number + 1", "key": "'c' || number", "text_id": "digest", "transcript_id": "number + 1"}
        own |= {"model": "'model-' || (number % 10)", "position": "number"}
        for table in ("studies_transcript", "studies_item"):
            columns = [column[0] for column in cursor.execute(f"SELECT * FROM {table}").description]
            values = ", ".join(own.get(name, f'"{name}"') for name in columns)
            cursor.execute(f"INSERT INTO {table} SELECT {values} FROM made, {table} WHERE id = 1")
    vacuum(eqbench)


def vacuum(eqbench: Installation) -> None:
    """Does now what PostgreSQL would otherwise do during the timings."""
    if url := eqbench.environment.get("DATABASE_URL"):
        with psycopg.connect(url, autocommit=True) as database:
            database.execute("VACUUM ANALYZE")


def index_megabytes(eqbench: Installation) -> float:
    with database_of(eqbench) as database:
        query = "SELECT relname, pg_total_relation_size(oid) FROM pg_class WHERE relkind = 'r'"
        if isinstance(database, sqlite3.Connection):
            query = "SELECT tbl_name, pgsize FROM sqlite_master JOIN dbstat('main', 1) USING (name)"
        return float(sum(size for table, size in database.execute(query) if re.match(_TABLES, table))) / 1e6


@contextmanager
def signed_in(eqbench: Installation, workers: int = 1) -> Iterator[httpx.Client]:
    """Yields the browser of a new admin of the study "bench", on a server of its own."""
    [account] = json.loads(eqbench.run("invite", "bench", "--researcher", f"admin{time.time_ns()}", "--json"))
    eqbench.sql("UPDATE console_membership SET role = 'admin'")
    with (
        eqbench.serving(workers=workers) as address,
        browser_of(address, account["name"], account["password"]) as browser,
    ):
        yield browser


def time_searches(eqbench: Installation, repeats: int) -> dict[str, tuple[float, list[str]]]:
    """Returns each search's median milliseconds, and its number of pages or, if there is one, the items on it."""
    results, pages = {}, list[str]()
    with signed_in(eqbench) as browser:
        browser.get("/studies/bench/items/?show=withdrawn")
        for name, words in SEARCHES.items():

            def search(words: str = words) -> None:
                pages.append(browser.get("/studies/bench/items/", params={"q": words}).raise_for_status().text)

            median = statistics.median(timed(search, repeats))
            found = re.findall(r"Page 1 of (\d+)", pages[-1]) or sorted(re.findall(r"/items/(\d+)/", pages[-1]))
            results[name] = median, found
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--postgres", metavar="URL", help="a server on which it makes a database, and drops it")
    parser.add_argument("--text", type=Path, nargs="+", default=[], help="JSONL conversations to take the words from")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        eqbench = Installation(folder, PYTHONPATH=str(stack.enter_context(first_release())))
        if options.postgres:
            eqbench.environment["DATABASE_URL"] = stack.enter_context(scratch_database(options.postgres))
        fill(eqbench, options.items, options.text)
        before = time_searches(eqbench, options.repeats)
        eqbench.environment["PYTHONPATH"] = str(TODAY)
        eqbench.run("migrate")
        [build] = timed(lambda: eqbench.run("shell", "-c", BUILD))
        vacuum(eqbench)
        after = time_searches(eqbench, options.repeats)
        print(f"| {options.items:,} items | First release | Today | Times as fast |\n|---|---|---|---|")
        for name, (now, found) in after.items():
            was, found_before = before[name]
            if found != found_before:
                raise SystemExit(f"{name}: the two versions found different items.")
            print(f"| {name} | {was:.0f} ms | {now:.0f} ms | {was / now:.1f} |")
        print(f"The index took {build / 1000:.0f} s to build, and takes {index_megabytes(eqbench):.0f} MB.")


if __name__ == "__main__":
    main()
