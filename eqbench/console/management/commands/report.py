import json
from argparse import ArgumentParser
from typing import IO, Any, cast

from rich.console import Console

from eqbench.console.management.base import EqbenchCommand
from eqbench.reports.terminal import print_report
from eqbench.reports.validity import study_report
from eqbench.studies.lifecycle import find_study

PIPED_WIDTH = 130


class Command(EqbenchCommand):
    help = "Show how well people agree on each dimension, and the verdict on each judge, with intervals."
    examples = "examples:\n  eqbench report pilot\n  eqbench report pilot --json > report.json"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        parser.add_argument("--json", action="store_true", help="print every figure as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        report = study_report(find_study(options["study"]))
        if options["json"]:
            self.stdout.write(json.dumps(report, indent=2, allow_nan=False))
        else:
            width = None if self.stdout.isatty() else PIPED_WIDTH
            print_report(report, Console(file=cast(IO[str], self.stdout), width=width))
