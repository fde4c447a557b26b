"""One run of each tool, in a folder of its own."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import httpx

from benchmarks.first_release import TODAY
from benchmarks.peers import label_studio, potato
from benchmarks.search import BUILD
from benchmarks.simulated import Page, Rater, conversations, cycles_a_second, measured, timed, write_transcripts
from tests.installation import COMMAND, Installation, scratch_database

CLIENTS = 20
# How many cycles one client makes alone, and how many each of the others makes at the same time.
MANY, FEW = (200, 25), (20, 3)
Figures = dict[str, float]


def _cycles(cycles: Sequence[Callable[[], None]], alone: int, each: int) -> Figures:
    """The first three warm up. A peer's cycle that ends in an error counts as done."""
    errors = []

    def attempt(cycle: Callable[[], None]) -> None:
        try:
            cycle()
        except (httpx.HTTPStatusError, potato.NoNextItem) as error:
            errors.append(error)

    median = statistics.median(timed(cycles[0], 3 + alone)[3:])
    rate = cycles_a_second([partial(attempt, one) for one in cycles[1:]], each)
    return {"cycle": median, "rate": rate, "errors": len(errors)}


def _seconds(action: Callable[[], object]) -> float:
    return timed(action)[0] / 1000


@contextmanager
def _installed(folder: Path, postgres: str | None, command: Sequence[str] = COMMAND) -> Iterator[Installation]:
    """Yields an installation with an empty study, on SQLite or in a new database on a PostgreSQL server."""
    # Or each command would compile eqbench anew, which an installed copy does not.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    folder.mkdir(exist_ok=True)
    with scratch_database(postgres) if postgres else nullcontext("") as url:
        settings = {"DJANGO_SETTINGS_MODULE": "eqbench.settings", "DJANGO_SUPERUSER_PASSWORD": "simulated"}
        eqbench = Installation(folder, command, PYTHONPATH=str(TODAY), DATABASE_URL=url, **settings)
        eqbench.run("create", "bench", "--rubric", "empathy")
        yield eqbench


@contextmanager
def _serving(eqbench: Installation, workers: int) -> Iterator[str]:
    with eqbench.serving(workers=workers) as address:
        # The further processes start after the first.
        time.sleep(5 * (workers > 1))
        yield address


def of_eqbench(folder: Path, count: int, workers: int, postgres: str | None) -> Figures:
    """Over HTTP like Label Studio, and also by command, which includes Python's start-up."""
    file = write_transcripts(folder / "t.jsonl", count)
    with _installed(folder / "served", postgres) as eqbench:
        eqbench.run("createsuperuser", "--username", "admin", "--email", "", "--no-input")
        headers = {"Authorization": f"Bearer {eqbench.run('token', 'admin', '--new', 'bench', '--write').strip()}"}
        # Label Studio does not compress its export.
        headers["Accept-Encoding"] = "identity"
        with _serving(eqbench, workers) as address, httpx.Client(headers=headers, timeout=600) as admin:
            study, upload = f"{address}/api/v1/studies/bench", {"files": (file.name, file.read_bytes())}
            figures = {"load": _seconds(lambda: admin.post(f"{study}/files/", files=upload).raise_for_status())}
            figures |= _of_raters(eqbench, address)
            exports = [f"{study}/export/{what}.jsonl" for what in ("transcripts", "ratings")]
            figures["export"] = _seconds(lambda: [admin.get(one).raise_for_status() for one in exports])
        figures["archive"] = measured(eqbench, "export", "bench", "study", "-o", "all.zip")[0]
    with _installed(folder / "empty", postgres) as eqbench:
        return figures | {"load by command": measured(eqbench, "load", "bench", file)[0]}


def _of_raters(eqbench: Installation, address: str) -> Figures:
    # Or the server would build the search index while the raters are timed.
    eqbench.run("shell", "-c", BUILD)
    figures = _cycles([Rater(address, one["token"]).cycle for one in eqbench.invite("bench", CLIENTS + 1)], *MANY)
    page = _cycles([Page(address, one["token"]).cycle for one in eqbench.invite("bench", CLIENTS + 1)], *MANY)
    return figures | {"page's cycle": page["cycle"], "page's rate": page["rate"]}


def of_the_floor(folder: Path, workers: int, postgres: str | None) -> Figures:
    # The `eqbench` command would insist on its own settings.
    with _installed(folder, postgres, (sys.executable, "-m", "django")) as floor:
        floor.sql("CREATE TABLE floor (number integer)")
        floor.environment["DJANGO_SETTINGS_MODULE"] = "benchmarks.peers.floor.settings"
        with _serving(floor, workers) as address:
            return _cycles([Rater(address, "").cycle for _ in range(CLIENTS + 1)], *MANY)


def of_label_studio(folder: Path, count: int, program: str) -> Figures:
    tasks = json.dumps([{"data": one} for one in conversations(count)]).encode()
    with label_studio.running(program, folder) as address:
        admin = label_studio.Annotator(address, "admin")
        project = admin.create_project()
        figures = {"load": _seconds(lambda: admin.load(tasks))}
        people = [label_studio.Annotator(address, f"r{at}", project) for at in range(CLIENTS + 1)]
        figures |= _cycles([one.cycle for one in people], *FEW)
        return figures | {"export": _seconds(admin.export)}


def of_potato(folder: Path, count: int, program: str) -> Figures:
    potato.prepare(folder, count)
    started = time.perf_counter()
    with potato.running(program, folder) as address:
        figures = {"load": time.perf_counter() - started}
        return figures | _cycles([potato.Annotator(address, f"r{at}").cycle for at in range(CLIENTS + 1)], *FEW)
