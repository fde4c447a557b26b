"""Tells how far a load has come, a few times a second. A quick one says nothing."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath
from typing import NamedTuple

from eqbench.studies.readers.records import Record

FIRST_SECONDS, PAUSE_SECONDS = 1.0, 0.25


class Step(NamedTuple):
    """`share` is how much of the present stage is done, from 0 to 1. It is not known while files are read."""

    text: str
    share: float | None = None


Listener = Callable[[Step], object]


class Progress:
    def __init__(self, listener: Listener | None = None) -> None:
        self._listener, self._next_at = listener, time.monotonic() + FIRST_SECONDS

    def reading(self, records: Iterable[Record]) -> Iterator[Record]:
        """Passes the records on."""
        for record in records:
            if time.monotonic() >= self._next_at:
                line = f", line {record.place.line:,}" * bool(record.place.line)
                self._tell(Step(f"Reading and checking {PurePath(record.place.file).name}{line}"))
            yield record

    def advance(self, stage: str, share: float) -> None:
        if time.monotonic() >= self._next_at:
            self._tell(Step(f"{stage}: {share:.0%}", share))

    def _tell(self, step: Step) -> None:
        self._next_at = time.monotonic() + PAUSE_SECONDS
        if self._listener:
            self._listener(step)
