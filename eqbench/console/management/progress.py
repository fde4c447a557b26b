"""Shows a load's progress on standard error: on one line in a terminal, and elsewhere as a line now and then."""

import shutil
import time
from collections.abc import Callable

from django.core.management.base import OutputWrapper

from eqbench.studies.loading.progress import Step
from eqbench.studies.text import printable

LINE_SECONDS = 10


class ProgressLine:
    def __init__(self, stream: OutputWrapper) -> None:
        self._stream, self._printed_at, self._width = stream, time.monotonic(), 0

    def show(self, step: Step) -> None:
        text = " ".join(printable(step.text).split())
        if self._stream.isatty():
            # A line that wrapped could not be written over.
            self._overwrite(text[: shutil.get_terminal_size().columns - 1])
        elif time.monotonic() - self._printed_at >= LINE_SECONDS:
            self._stream.write(f"{text}.")
            self._printed_at = time.monotonic()

    def clear(self) -> None:
        if self._width:
            self._overwrite("")

    def before(self, write: Callable[[str], object]) -> Callable[[str], object]:
        """Returns a function that writes on a clean line."""

        def on_a_clean_line(text: str) -> object:
            self.clear()
            return write(text)

        return on_a_clean_line

    def _overwrite(self, text: str) -> None:
        self._stream.write(f"\r{' ' * self._width}\r{text}", ending="")
        self._stream.flush()
        self._width = len(text)
