from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User

from eqbench.console.management.base import EqbenchCommand
from eqbench.console.server import add_address_arguments, serve


class Command(EqbenchCommand):
    help = "Run the web server for every study: the raters' pages, the researchers' pages and the API."
    examples = "To reach raters over the internet, put a TLS proxy in front and set EQBENCH_URL to its address."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        serve(options["host"], options["port"], self._announce)

    def _announce(self, address: str) -> None:
        self.stdout.write(f"Serving at {address}")
        self.stdout.flush()
        self.stderr.write(f"The data folder is {settings.HOME}. Press Ctrl+C to stop.")
        if not User.objects.exists():
            self.stderr.write(
                'Nobody can see reports in the browser yet: run "eqbench invite STUDY --researcher NAME".'
            )
