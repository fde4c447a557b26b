from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from django.db import transaction

from annotation.chat.setup import ChatPlan, chat_setup_of, set_up_chat
from annotation.crowd.consent import publish_consent_text
from annotation.models import CrowdSetup
from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.model_options import add_model_arguments, models_from
from eqbench.console.summaries.runs import chat_lines
from eqbench.errors import Refusal
from eqbench.shapes import checked, read_text
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import find_study
from eqbench.studies.text import storable

_LIMITS = {"min_turns": "before a participant may end the talk", "max_turns": "after which the talk ends"}


class Command(EqbenchCommand):
    help = (
        "Set up a first-person study's live chat, or show how it is going. What is not given stays as it is.\n"
        'The calls are made by "eqbench serve", or with Redis by "eqbench worker", which must have the keys.'
    )
    examples = (
        "examples:\n"
        "  eqbench chat talks --model gpt --model claude --budget 20 --consent consent.md\n"
        "  eqbench invite talks --group participant --count 10\n"
        "  eqbench chat talks"
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        add_model_arguments(parser, "a model that participants may be given", required=False)
        parser.add_argument("--budget", type=float, metavar="COST", help="for all of the study's conversations")
        for name, text in _LIMITS.items():
            usual = ChatPlan.model_fields[name].default
            parser.add_argument(
                f"--{name.replace('_', '-')}", type=int, metavar="N", help=f"{text} (at first: {usual})"
            )
        parser.add_argument("--system-prompt", type=Path, metavar="FILE", help="what the models are told")
        parser.add_argument("--consent", type=Path, metavar="FILE", help="the consent text in English, as Markdown")
        parser.add_argument(
            "--recruiting",
            action=BooleanOptionalAction,
            help="whether those who come by the entry link chat (as at first), or rate others' conversations",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        changes = {name: options[name] for name in (*_LIMITS, "recruiting") if options[name] is not None}
        if options["model"]:
            changes["models"] = models_from(options)
        if options["system_prompt"]:
            changes["system_prompt"] = read_text(options["system_prompt"])
        if changes or options["consent"] or options["budget"] is not None:
            self._set_up(study, changes, options)
        self.stdout.write("\n".join(chat_lines(study)))

    @transaction.atomic
    def _set_up(self, study: Study, changes: dict[str, Any], options: dict[str, Any]) -> None:
        if not (earlier := chat_setup_of(study)) and "models" not in changes:
            raise Refusal("Name the models that participants talk with, with --model.")
        budget = earlier.budget if earlier and options["budget"] is None else options["budget"]
        set_up_chat(study, checked(ChatPlan, (earlier.plan if earlier else {}) | changes, "Options"), budget)
        crowd = CrowdSetup.objects.get(study=study)
        if path := options["consent"]:
            english = storable(read_text(path).strip(), str(path))
            publish_consent_text(crowd, (crowd.consent.text if crowd.consent else {}) | {"en": english})
        self.log(study, "Set up the live chat.")
