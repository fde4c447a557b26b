"""The web server behind `serve` and `demo`, and the address that links point to."""

import socket
import threading
from argparse import ArgumentParser
from collections.abc import Callable

from django.conf import settings

from eqbench.errors import Refusal
from eqbench.jobs.dispatching import start_dispatching
from eqbench.jobs.running import graceful_shutdown, shutting_down
from eqbench.web.serving import prepared_server, supervise_worker

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
EVERY_INTERFACE = ("0.0.0.0", "::")


def add_address_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        default=DEFAULT_HOST,
        help="address to listen on; 0.0.0.0 lets other devices in (default: %(default)s)",
    )
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="0 picks a free one (default: %(default)s)")


def base_url() -> str:
    """Returns EQBENCH_URL if it is set, and otherwise the address at which the server last ran."""
    last_served = settings.HOME / "address"
    if settings.PUBLIC_URL:
        return str(settings.PUBLIC_URL)
    return str(last_served.read_text()) if last_served.exists() else f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def serve(host: str, port: int, on_listening: Callable[[str], None], workers: int = 1) -> None:
    """Runs until interrupted. `on_listening` gets the address once connections are accepted."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Refusal(f"Cannot listen on {host}, port {port}: {cause}. Try another --port or --host.") from error
    name = socket.gethostname() if host in EVERY_INTERFACE else f"[{host}]" if ":" in host else host
    # On every interface, the machine may go by any of its addresses, unless EQBENCH_URL says which.
    allowed = "*" if host in EVERY_INTERFACE and not settings.PUBLIC_URL else name
    address = f"http://{name}:{listener.getsockname()[1]}"
    (settings.HOME / "address").write_text(address)

    run = prepared_server(listener, allowed)
    for _ in range(workers - 1):
        threading.Thread(target=supervise_worker, args=(listener, allowed, shutting_down), daemon=True).start()
    with graceful_shutdown():
        start_dispatching()
        on_listening(address)
        run()
