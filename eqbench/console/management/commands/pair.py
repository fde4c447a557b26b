from argparse import ArgumentParser
from typing import Any

from eqbench.console.management.base import EqbenchCommand
from eqbench.console.summaries.runs import scheduled_lines
from eqbench.studies.plan.lifecycle import find_study
from judging.pairing import USUAL_PER_MODEL, schedule_pairs


class Command(EqbenchCommand):
    help = (
        "Schedule comparisons between models that met the same scenarios, in a pair study.\n"
        "The design is connected and balanced. A model that joins later is placed in four rounds against its\n"
        'neighbours: "eqbench judge" goes through them, or run this again once a round is rated.'
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        parser.add_argument(
            "--per-model",
            type=int,
            default=USUAL_PER_MODEL,
            metavar="N",
            help="comparisons that each model is in (default: %(default)s)",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        self.log(study, done := " ".join(scheduled_lines(schedule_pairs(study, options["per_model"]))))
        self.stdout.write(done)
