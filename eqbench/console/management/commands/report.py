from argparse import ArgumentParser
from collections.abc import Iterator
from typing import IO, Any, cast

from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.report_options import add_output_arguments, add_reference_argument, write_report
from eqbench.console.queries.results import named_report
from eqbench.reports.formats.table import Block
from eqbench.reports.leaderboard.study import leaderboard
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import find_study


class Command(EqbenchCommand):
    help = (
        "Show what each judge may be used for, how well people agree, and what to do next.\n"
        "A later round's report ends with how agreement changed since the round before."
    )
    examples = "examples:\n  eqbench report pilot\n  eqbench report pilot --html report.html"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        parser.add_argument(
            "--tuning", action="store_true", help='report on the items that "eqbench split" set aside, not on the rest'
        )
        add_reference_argument(parser)
        add_output_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        report = named_report(study, for_tuning=options["tuning"], reference=options["reference"])
        ending = () if options["tuning"] else _against_the_round_before(study)
        streams = cast(IO[str], self.stdout), cast(IO[str], self.stderr)
        is_ranked = options["paper"] and study.design.has_judges and not options["tuning"]
        ranked = leaderboard(study, reference=options["reference"]) if is_ranked else None
        write_report(report, options, *streams, ending, ranked)


def _against_the_round_before(study: Study) -> Iterator[Block]:
    if earlier := Study.objects.whole().filter(next_round=study).first():
        # Here, so that a first round's report does not wait for these modules.
        from eqbench.reports.rounds.formats import summary
        from eqbench.reports.rounds.study import since

        yield from summary(since(earlier).current(study))
