"""Where a command's results go."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from eqbench.errors import Refusal


def write_file(path: Path, lines: Iterable[str]) -> None:
    with writing(path) as file:
        file.writelines(line.encode() for line in lines)


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """Opens a file for writing. One that exists is replaced only once the new one is complete."""
    partial = path.with_name(f"{path.name}.partial") if path.is_file() else path
    try:
        with partial.open("wb") as file:
            yield file
        if partial != path:
            shutil.copymode(path, partial)
            partial.replace(path.resolve())
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def stopping_quietly() -> Iterator[None]:
    """Exits with status 141 and no traceback when the reader of standard output, such as `head`, closes it."""
    try:
        yield
        sys.stdout.flush()
        return
    except BrokenPipeError:
        # Without this, the flush at exit fails as well.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(141)
