from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from eqbench.console.actions.runs import JudgeForm
from eqbench.console.actions.tuning import RerunForm
from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.flags import add_flag, form_from
from eqbench.console.management.model_options import add_model_arguments, add_run_arguments, models_form
from eqbench.console.management.model_settings import settings_for_stored_model
from eqbench.console.management.running import estimate_or_run
from eqbench.errors import Refusal
from eqbench.llm.registry import ModelRegistry
from eqbench.shapes import read_text
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import find_study
from eqbench.words import counted
from judging.judges.planning import shortfall

_MAKE_A_JUDGE = {
    "model": "--model",
    "name": "--name",
    "prompt": "--prompt",
    "by_checks": "--checks",
    "rotate": "--rotate",
}


class Command(EqbenchCommand):
    help = (
        "Have models score a study's conversations on its rubric, and wait for the result.\n"
        "Running it again does only what is missing. A changed prompt or temperature is a new judge."
    )
    examples = (
        "examples:\n"
        "  eqbench judge pilot --model llama3.1 --base-url http://localhost:11434/v1 --context-tokens 16384\n"
        "  eqbench judge pilot --model gpt --model claude --repeats 3 --dry-run\n"
        "  eqbench judge pilot --model gpt --name gpt-stern --prompt stern.txt --only tuning\n"
        "  eqbench judge pilot --judge gpt-tuned"
    )

    role, form_class = "a judge", JudgeForm

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_shared_arguments(parser, needs_a_model=False)
        again = "in place of --model: one of the study's judges, with its stored prompt and settings"
        parser.add_argument("--judge", metavar="NAME", help=again)
        add_flag(parser, JudgeForm, "by_checks", flag="--checks")
        add_flag(parser, JudgeForm, "rotate")

    def add_shared_arguments(self, parser: ArgumentParser, *, needs_a_model: bool = True) -> None:
        parser.add_argument("study", help="the study's name")
        add_model_arguments(parser, self.role, required=needs_a_model)
        add_run_arguments(parser)
        add_flag(parser, JudgeForm, "repeats")
        parser.add_argument(
            "--prompt",
            type=Path,
            metavar="FILE",
            help="text to open the prompt with; the rubric and the format follow it",
        )
        add_flag(parser, JudgeForm, "only", help="the items that people rate, or those set aside for tuning")
        add_flag(parser, JudgeForm, "retry_failed", help="ask again where a reply was no use")
        treat_as = "whether a model with a changed address, schema mode or token probabilities is the same as before"
        add_flag(parser, JudgeForm, "treat_as", help=treat_as)

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        if (path := options["prompt"]) and not options.setdefault("guidance", read_text(path).strip()):
            raise Refusal(f"{path}: the file is empty.")
        form = self._form(options, study)
        run = estimate_or_run(self, options, form.plan_run(self.actor, study))
        if options["trial"]:
            return
        missing, failed = shortfall(study, form.plan())
        if run and failed:
            self.stderr.write(f"Recorded as failures: {counted(failed, 'rating')}. --retry-failed asks again.")
        if run and missing:
            raise Refusal(f"Still missing: {counted(missing, 'rating')}. Running the command again asks for them.")
        if run and not run.done:
            raise Refusal(f'No call gave a score. "eqbench export {study.name} calls" has the replies.')

    def _form(self, options: dict[str, Any], study: Study) -> JudgeForm | RerunForm:
        if options.get("judge") is None:
            if not options["model"]:
                raise Refusal("Give --model M for a model, or --judge NAME for a judge that the study has.")
            return models_form(self.form_class, options)
        if given := [flag for name, flag in _MAKE_A_JUDGE.items() if options[name]]:
            raise Refusal(f"--judge runs a judge as it is stored, so it does not go with {given[0]}.")
        registry = ModelRegistry(options["models"])
        return form_from(RerunForm, options, registry=registry, flags=settings_for_stored_model(options), study=study)
