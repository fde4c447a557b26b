"""The first release, taken from the repository's history, so that a benchmark can run it beside today's code."""

import compileall
import io
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

COMMIT = "a569623"
TODAY = Path(__file__).parents[1]


@contextmanager
def first_release() -> Iterator[Path]:
    """Yields a folder for PYTHONPATH. It runs on today's libraries, so that only eqbench's own code differs."""
    archive = subprocess.run(["git", "archive", COMMIT], cwd=TODAY, stdout=subprocess.PIPE, check=True).stdout
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        # Or the first command to be timed would pay for it.
        for code in (folder, *(TODAY / package for package in ("eqbench", "annotation", "judging"))):
            compileall.compile_dir(code, quiet=1)
        yield Path(folder)
