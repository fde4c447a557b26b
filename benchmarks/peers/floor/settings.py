"""eqbench's own database and server, with no middleware and with empty views."""

from eqbench.settings import *  # noqa: F403

MIDDLEWARE = []
ROOT_URLCONF = "benchmarks.peers.floor.urls"
