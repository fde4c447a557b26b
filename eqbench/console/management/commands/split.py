from argparse import ArgumentParser
from typing import Any

from eqbench.console.management.base import EqbenchCommand
from eqbench.reports.formats.wording import counted
from eqbench.studies.items.tuning_split import set_aside
from eqbench.studies.plan.lifecycle import find_study


class Command(EqbenchCommand):
    help = (
        "Set items aside at random for tuning a judge's prompt. The report then validates on the rest.\n"
        "A study is split once, and for good."
    )
    examples = (
        "example:\n"
        "  eqbench split pilot --tuning 40\n"
        "  eqbench judge pilot --model gpt --prompt try1.txt --only tuning\n"
        "  eqbench report pilot --tuning"
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        parser.add_argument(
            "--tuning",
            type=int,
            required=True,
            metavar="N",
            help="how many of the items that people rate; from 20 scenarios on, their whole scenarios go with them",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        self.log(study, done := f"Set aside {counted(set_aside(study, options['tuning']), 'item')} for tuning.")
        self.stdout.write(done)
