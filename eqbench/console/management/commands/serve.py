from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.urls import reverse

from eqbench.console.accounts import first_account_token
from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.server import add_address_arguments, base_url, serve
from eqbench.studies.plan.analysis import require_within


class Command(EqbenchCommand):
    help = "Run the web server for every study: the raters' pages, the console and the API."
    examples = "To reach raters over the internet, put a TLS proxy in front and set EQBENCH_URL to its address."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address_arguments(parser)
        parser.add_argument(
            "--workers", type=int, default=1, metavar="N", help="processes; one for each core at most (default: 1)"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        require_within("--workers", options["workers"], 1, 64)
        serve(options["host"], options["port"], self._announce, options["workers"])

    def _announce(self, address: str) -> None:
        self.stdout.write(f"Serving at {address}")
        self.stdout.flush()
        self.stderr.write(f"The data folder is {settings.HOME}. Press Ctrl+C to stop.")
        if token := first_account_token():
            self.stderr.write(f"To make the owner's account, open {base_url()}{reverse('first-account', args=[token])}")
