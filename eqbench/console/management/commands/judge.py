from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.model_options import add_model_arguments, add_run_arguments, models_from
from eqbench.console.management.running import estimate_or_run
from eqbench.errors import Refusal
from eqbench.reports.formats.wording import counted
from eqbench.shapes import checked, read_text
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import find_study
from judging.judges.planning import JudgePlan, estimate_judging, find_judge, shortfall, start_judging
from judging.models import Run


class Command(EqbenchCommand):
    help = (
        "Have models score a study's conversations on its rubric, and wait for the result.\n"
        "Running it again does only what is missing. A changed prompt or setting is a new judge."
    )
    examples = (
        "examples:\n"
        "  eqbench judge pilot --model llama3.1 --base-url http://localhost:11434/v1 --context-tokens 16384\n"
        "  eqbench judge pilot --model gpt --model claude --repeats 3 --dry-run\n"
        "  eqbench judge pilot --model gpt --name gpt-stern --prompt stern.txt --only tuning"
    )

    role = "a judge"

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_shared_arguments(parser)
        parser.add_argument("--checks", action="store_true", help="ask the rubric's pass/fail checks, and add them up")
        parser.add_argument("--rotate", action="store_true", help="give each item to one of the judges, not to all")

    def add_shared_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        add_model_arguments(parser, self.role)
        add_run_arguments(parser)
        parser.add_argument("--repeats", type=int, default=1, metavar="N", help="scores of each item (default: 1)")
        parser.add_argument(
            "--prompt",
            type=Path,
            metavar="FILE",
            help="text to open the prompt with; the rubric and the format follow it",
        )
        parser.add_argument(
            "--only", choices=["sample", "tuning"], help="the items that people rate, or those set aside for tuning"
        )
        parser.add_argument("--retry-failed", action="store_true", help="ask again where a reply was no use")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        fields = {name: options[name] for name in ("repeats", "only", "retry_failed", "rotate")}
        if options["prompt"]:
            if not (guidance := read_text(options["prompt"]).strip()):
                raise Refusal(f"{options['prompt']}: the file is empty.")
            fields["guidance"] = guidance
        plan = checked(JudgePlan, {"models": models_from(options), "by_checks": options["checks"], **fields}, "Options")
        estimate, start = partial(estimate_judging, study, plan), partial(self._start, study, plan, options["budget"])
        run = estimate_or_run(self, options, list(plan.models), estimate, start)
        missing, failed = shortfall(study, plan)
        if failed:
            self.stderr.write(f"Recorded as failures: {counted(failed, 'rating')}. --retry-failed asks again.")
        if run and missing:
            raise Refusal(f"Still missing: {counted(missing, 'rating')}. Running the command again asks for them.")
        if run and not run.done:
            raise Refusal(f'No call gave a score. "eqbench export {study.name} calls" has the replies.')

    def _start(self, study: Study, plan: JudgePlan, budget: float | None) -> Run | None:
        run = start_judging(study, plan, budget=budget)
        for model in plan.models:
            if (judge := find_judge(study, model, plan.method)) and judge.rater.name != model.name:
                self.stderr.write(f"With this prompt and these settings, {model.name} goes by {judge.rater.name}.")
        return run
