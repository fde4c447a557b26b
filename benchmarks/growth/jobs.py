"""Runs a study's commands with one version of the code, and measures each."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tests.installation import Installation


@dataclass(frozen=True)
class Cost:
    """CPU seconds with the command's start-up, peak resident MiB, and the megabytes of the page that it wrote."""

    seconds: float
    memory: float
    page: float = 0.0


def run_jobs(code: Path, files: Path) -> dict[str, Cost]:
    conversations, ratings, costs = files / "conversations.jsonl", files / "ratings.csv", {}
    with tempfile.TemporaryDirectory() as folder:
        eqbench = Installation(Path(folder), PYTHONPATH=str(code))
        eqbench.run("create", "s", "--rubric", files / "rubric.toml")
        with _copy_of(eqbench) as copy:
            copy.run("load", "s", conversations)
            costs["ratings"] = cost_of(copy, "load", "s", ratings)
        costs["load"] = cost_of(eqbench, "load", "s", conversations, ratings)
        for command in ("report", "leaderboard"):
            with _copy_of(eqbench) as copy:
                cost = cost_of(copy, command, "s", "--html", "page.html")
                costs[command] = replace(cost, page=(copy.folder / "page.html").stat().st_size / 1e6)
    return costs


@contextmanager
def _copy_of(eqbench: Installation) -> Iterator[Installation]:
    """So that no command starts from what another has stored or cached."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(eqbench.folder / "home", Path(folder, "home"))
        yield Installation(Path(folder), PYTHONPATH=eqbench.environment["PYTHONPATH"])


def cost_of(eqbench: Installation, *arguments: object) -> Cost:
    with eqbench.background(*arguments) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, eqbench.log.read_text())
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
