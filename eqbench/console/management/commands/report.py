from argparse import ArgumentParser
from typing import IO, Any, cast

from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.report_options import add_output_arguments, write_report
from eqbench.reports.study_report import computed_report, study_report
from eqbench.studies.plan.lifecycle import find_study


class Command(EqbenchCommand):
    help = "Show how well people agree on each dimension, and the verdict on each judge, with intervals."
    examples = "examples:\n  eqbench report pilot\n  eqbench report pilot --html report.html"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        parser.add_argument(
            "--tuning", action="store_true", help='report on the items that "eqbench split" set aside, not on the rest'
        )
        add_output_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        report = computed_report(study, for_tuning=True, named=True) if options["tuning"] else study_report(study)
        write_report(report, options, cast(IO[str], self.stdout), cast(IO[str], self.stderr))
