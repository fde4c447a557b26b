from argparse import ArgumentParser

from eqbench.console.actions.runs import PredictForm
from eqbench.console.management.commands import judge


class Command(judge.Command):
    help = (
        "Have models take a test, or predict what participants said of their conversations, and wait for the result.\n"
        'Running it again does only what is missing. "eqbench report" scores the answers.'
    )
    examples = "example:\n  eqbench predict beliefs --model llama3.1 --base-url http://localhost:11434/v1 --repeats 3"
    role, form_class = "a tested model", PredictForm

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_shared_arguments(parser)
