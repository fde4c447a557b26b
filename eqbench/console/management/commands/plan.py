from argparse import ArgumentParser
from typing import Any

from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.flags import flag_for
from eqbench.console.management.report_options import print_result
from eqbench.console.queries.planner import SETTINGS_HELP, plan_from
from eqbench.errors import Refusal
from eqbench.reports.planner.sample_size import Assumptions, PlanSettings, from_assumptions, tables
from eqbench.shapes import checked
from eqbench.studies.plan.lifecycle import find_study

_ASSUMPTIONS_HELP = {
    "alpha": "people's agreement (default: 0.6)",
    "gap": "the judge's agreement minus theirs (default: 0, as good as a person)",
    "sd": "the standard deviation of one model's ratings (default: 1); the difference is then 0.4 of it by default",
    "ratings_per_item": "people who rate each item (default: 3)",
}


class Command(EqbenchCommand):
    help = (
        "Work out how many items, raters and hours, and how much money, it takes to reach a verdict on a judge\n"
        "or to tell two models apart: from a pilot study's ratings, or from assumptions."
    )
    examples = (
        "examples:\n  eqbench plan pilot --hourly-pay 15\n  eqbench plan --alpha 0.5 --gap -0.02 --difference 0.3"
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", nargs="?", help="the pilot")
        assumptions = parser.add_argument_group("without a pilot")
        for group, texts in ((parser, SETTINGS_HELP), (assumptions, _ASSUMPTIONS_HELP)):
            for name, text in texts.items():
                group.add_argument(flag_for(name), type=float, metavar="X", help=text)
        assumptions.add_argument("--pairs", action="store_true", default=None, help="people compare pairs")
        parser.add_argument("--json", action="store_true", help="print it as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        settings, assumed = (
            {name: options[name] for name in model.model_fields if options[name] is not None}
            for model in (PlanSettings, Assumptions)
        )
        if not options["study"]:
            plan = from_assumptions(
                checked(Assumptions, assumed, "The plan"), checked(PlanSettings, settings, "The plan")
            )
        elif assumed or "ratings_per_item" in settings:
            raise Refusal(
                "A pilot has its own agreement, spread and ratings an item. Leave out the study, or those options."
            )
        else:
            plan = plan_from(find_study(options["study"]), settings)
        print_result(self, options, plan, tables)
