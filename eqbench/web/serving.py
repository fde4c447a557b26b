"""Waitress on a socket, in this process or in further ones. It imports no model, so a new process can start here."""

import gc
import socket
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, cast
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import HttpResponseBase
from django.urls import get_resolver
from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer, create_server
from waitress.task import ThreadedTaskDispatcher

from eqbench import limits, open_files
from eqbench.processes import run_in_a_process
from eqbench.web.language import QUEUE_PATH

THREADS = 4
SHORT_RESPONSE_BYTES = 2**18
IDLE_SECONDS_WHEN_FULL = 1


class _YieldingChannel(HTTPChannel):
    """Closes when it is idle and the server is full, or a few browsers' spare connections would keep others out."""

    def writable(self) -> bool:
        if self.server.in_connection_overflow and self._is_idle():
            self.will_close = True
        # A thread sends a short response itself. Meanwhile the main loop would spin, and keep Python's lock from it.
        if self.requests and self.total_outbufs_len < SHORT_RESPONSE_BYTES and not self.will_close:
            return False
        return super().writable()

    def _is_idle(self) -> bool:
        is_busy = self.request or self.requests or self.total_outbufs_len
        if is_busy or time.time() - self.last_activity < IDLE_SECONDS_WHEN_FULL:
            return False
        # A request may have arrived that is not read yet.
        with suppress(OSError):
            return not (self.socket and self.socket.recv(1, socket.MSG_PEEK))
        return True


class _Lanes(ThreadedTaskDispatcher):
    """Gives the queue's requests one thread of their own, and shares out the others as usual.

    On SQLite they write one at a time in any case. Several threads would sleep for the write lock while its holder
    waits for Python's, and each would find its connection's cache emptied by the others' commits.
    """

    def __init__(self) -> None:
        super().__init__()
        self.set_thread_count(THREADS)
        self._for_the_queue = ThreadedTaskDispatcher()
        self._for_the_queue.set_thread_count(1)

    def add_task(self, channel: Any) -> None:
        # A malformed request has no path.
        if getattr(channel.requests[0], "path", "").startswith(QUEUE_PATH):
            self._for_the_queue.add_task(channel)
        else:
            super().add_task(channel)

    def shutdown(self, cancel_pending: bool = True, timeout: int = 5) -> bool:
        self._for_the_queue.shutdown(cancel_pending, timeout)
        return super().shutdown(cancel_pending, timeout)


def prepared_server(listener: socket.socket, host: str) -> Callable[[], None]:
    """Returns the function that runs the server, which answers to `host` as well as the hosts in the settings."""
    application = get_wsgi_application()
    settings.ALLOWED_HOSTS.append(host)
    server = create_server(
        _without_a_body_for_head(application),
        sockets=[listener],
        threads=THREADS,
        _dispatcher=_Lanes() if connection.vendor == "sqlite" else None,
        connection_limit=open_files.connections(),
        channel_timeout=60,
        asyncore_use_poll=True,
        recv_bytes=2**18,
        max_request_body_size=limits.UPLOAD_BYTES,
        # Not every tunnel says which scheme it was reached by. One that says http gets a redirect.
        url_scheme="https" if settings.SECURE_SSL_REDIRECT else "http",
        clear_untrusted_proxy_headers=False,
        ident="eqbench",
    )
    cast(BaseWSGIServer, server).channel_class = _YieldingChannel
    # Imports every view now, so that the first rater does not wait for it.
    get_resolver().url_patterns  # noqa: B018
    # Or now and then a request would wait a tenth of a second for the collector to walk all that is imported.
    gc.freeze()
    return server.run


def _without_a_body_for_head(application: WSGIApplication) -> WSGIApplication:
    """Drops the body of a response to HEAD. Neither Django nor Waitress does, and it would corrupt the next one."""

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        response = application(environ, start_response)
        if environ["REQUEST_METHOD"] != "HEAD":
            return response
        cast(HttpResponseBase, response).close()
        return []

    return answer


def supervise_worker(listener: socket.socket, host: str, stopping: threading.Event) -> None:
    """Runs a worker process, and starts another whenever it dies."""
    while not stopping.is_set():
        run_in_a_process(_work, listener, host)
        time.sleep(1)


def _work(listener: socket.socket, host: str) -> None:
    with suppress(KeyboardInterrupt):
        prepared_server(listener, host)()
