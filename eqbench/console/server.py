"""The web server behind `serve` and `demo`, and the address that links point to."""

import socket
from argparse import ArgumentParser
from collections.abc import Callable

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from waitress.server import create_server

from eqbench.errors import Refusal
from eqbench.jobs.dispatching import start_dispatching
from eqbench.jobs.running import stopping_gently

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
EVERY_INTERFACE = ("0.0.0.0", "::")
THREADS = 4
MAX_REQUEST_BYTES = 2**30


def add_address_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        default=DEFAULT_HOST,
        help="address to listen on; 0.0.0.0 lets other devices in (default: %(default)s)",
    )
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="0 picks a free one (default: %(default)s)")


def base_url() -> str:
    """EQBENCH_URL if set, else where the server last ran."""
    last_served = settings.HOME / "address"
    if settings.PUBLIC_URL:
        return str(settings.PUBLIC_URL)
    return str(last_served.read_text()) if last_served.exists() else f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def serve(host: str, port: int, on_listening: Callable[[str], None]) -> None:
    """Runs until interrupted. `on_listening` gets the address once connections are accepted."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Refusal(f"Cannot listen on {host}, port {port}: {cause}. Try another --port or --host.") from error
    name = socket.gethostname() if host in EVERY_INTERFACE else f"[{host}]" if ":" in host else host
    # On every interface, the machine may go by any of its addresses, unless EQBENCH_URL says which.
    settings.ALLOWED_HOSTS.append("*" if host in EVERY_INTERFACE and not settings.PUBLIC_URL else name)
    address = f"http://{name}:{listener.getsockname()[1]}"
    (settings.HOME / "address").write_text(address)

    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=THREADS,
        connection_limit=900,
        channel_timeout=60,
        asyncore_use_poll=True,
        max_request_body_size=MAX_REQUEST_BYTES,
        ident="eqbench",
    )
    # Imports every view now, so that the first rater does not wait for it.
    get_resolver().url_patterns  # noqa: B018
    with stopping_gently():
        start_dispatching()
        on_listening(address)
        server.run()
