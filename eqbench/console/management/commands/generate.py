from argparse import ArgumentParser
from functools import partial
from typing import Any

from eqbench.console.actions.runs import GenerateForm
from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.flags import HUMAN_SAMPLE_HELP, add_flag
from eqbench.console.management.model_options import add_model_arguments, add_run_arguments, models_form
from eqbench.console.management.running import estimate_or_run
from eqbench.errors import Refusal
from eqbench.studies.plan.lifecycle import find_study
from eqbench.words import counted
from judging.scenarios.files import BUILT_IN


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
        add = partial(add_flag, parser, GenerateForm)
        add("count", help="only this many of them, at random")
        add("language", metavar="CODE", help="only those in this language, such as es")
        add("persona_model", metavar="M", help="plays the person or the auditor; scripts need none")
        add("max_messages", help="an even number (default: 16 with a persona, 10 with an auditor)")
        add("all_dimensions")
        add("human_sample", help=HUMAN_SAMPLE_HELP)
        add_model_arguments(parser, "a tested model")
        add_run_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        form = models_form(GenerateForm, options | {"scenarios": None}, sources=options["scenarios"])
        run = estimate_or_run(self, options, form.plan_run(self.actor, study))
        if run and run.failed:
            raise Refusal(
                f"Unfinished: {counted(run.failed, 'conversation')}. Running the command again goes on with them."
            )
