from argparse import ArgumentParser
from typing import Any

from eqbench.console.management.commands import judge
from eqbench.errors import Refusal
from eqbench.studies.plan.lifecycle import find_study


class Command(judge.Command):
    help = (
        "Have models take a test, or predict what participants said of their conversations, and wait for the result.\n"
        'Running it again does only what is missing. "eqbench report" scores the answers.'
    )
    examples = "example:\n  eqbench predict beliefs --model llama3.1 --base-url http://localhost:11434/v1 --repeats 3"
    role = "a tested model"

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_shared_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if not find_study(options["study"]).rubric.has_right_answers:
            raise Refusal('The study has no key and no participants, so nothing to predict. "eqbench judge" rates it.')
        super().handle(*args, **options, checks=False, rotate=False)
