"""The further processes that a server starts. None outlives it, even when it is killed."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable


def run_in_a_process(function: Callable[..., None], *arguments: object) -> None:
    """Waits for it. The process starts afresh, so the function's module must import no model."""
    process = multiprocessing.get_context("spawn").Process(target=_run, args=(function, *arguments), daemon=True)
    process.start()
    process.join()


def _run(function: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    function(*arguments)


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
