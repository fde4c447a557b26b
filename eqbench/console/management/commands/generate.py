from argparse import ArgumentParser
from typing import Any

from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.model_options import add_model_arguments, add_run_arguments, model_from, models_from
from eqbench.console.management.running import estimate_or_run
from eqbench.errors import Refusal
from eqbench.reports.formats.wording import counted
from eqbench.shapes import checked
from eqbench.studies.plan.lifecycle import find_study
from judging.generation import planning
from judging.scenarios.files import BUILT_IN, read_scenarios


class Command(EqbenchCommand):
    help = (
        "Have tested models hold conversations with simulated people, and wait for the result.\n"
        "Each conversation goes to the raters as it finishes. Running it again does only the missing turns."
    )
    examples = (
        "examples:\n"
        "  eqbench generate pilot --scenarios eqbench4 --count 20 --model gpt --model claude --persona-model gemini\n"
        "  eqbench generate pilot --model another --persona-model gemini    # meets the same scenarios\n"
        "  eqbench generate safety --scenarios empath --language es --model gpt --persona-model claude --dry-run"
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        parser.add_argument(
            "--scenarios",
            action="append",
            default=[],
            metavar="SET|FILE",
            help=f"{', '.join(BUILT_IN)}, or a TOML or JSONL file; repeat for several (default: the study's own)",
        )
        parser.add_argument("--count", type=int, metavar="N", help="only this many of them, at random")
        parser.add_argument("--language", default="", metavar="CODE", help="only those in this language, such as es")
        parser.add_argument("--persona-model", metavar="M", help="plays the person or the auditor; scripts need none")
        parser.add_argument(
            "--max-messages",
            type=int,
            metavar="N",
            help="an even number (default: 16 with a persona, 10 with an auditor)",
        )
        parser.add_argument(
            "--all-dimensions", action="store_true", help="score the whole rubric, not only a scenario's target"
        )
        add_model_arguments(parser, "a tested model")
        add_run_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study, given = find_study(options["study"]), read_scenarios(options["scenarios"])
        scenarios = planning.chosen_scenarios(study, given, language=options["language"], count=options["count"])
        fields = {
            "models": models_from(options),
            "persona_model": model_from(options, options["persona_model"]) if options["persona_model"] else None,
            "scenario_ids": [scenario.id for scenario in scenarios],
            **{name: options[name] for name in ("max_messages", "all_dimensions")},
        }
        plan = checked(planning.GenerationPlan, fields, "Options")
        if foreign := [one for one in scenarios if one.dimensions and not planning.target_keys(study, one)]:
            self.stderr.write(
                f"The rubric lacks the dimensions of {counted(len(foreign), 'scenario')}, such as {foreign[0].id} "
                f"({', '.join(foreign[0].dimensions)}). They are scored on the whole rubric."
            )
        run = estimate_or_run(
            self,
            options,
            plan.every_model,
            lambda: planning.estimate_generating(study, plan, scenarios),
            lambda: planning.start_generating(study, plan, scenarios, budget=options["budget"]),
        )
        if run and run.failed:
            raise Refusal(
                f"Unfinished: {counted(run.failed, 'conversation')}. Running the command again goes on with them."
            )
