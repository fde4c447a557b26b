import json
from argparse import ArgumentParser
from typing import Any

from django.db import transaction
from django.urls import reverse

from annotation.crowd.links import invite_rater
from eqbench import environment
from eqbench.console.access import add_account
from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.server import base_url
from eqbench.errors import Refusal
from eqbench.reports.formats.wording import counted
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import find_study
from eqbench.studies.text import identifier

MAX_COUNT = 10_000


class Command(EqbenchCommand):
    help = (
        "Print private links for raters, one each, or a sign-in for a researcher.\n"
        "Links and passwords are shown once: only their hashes are stored."
    )
    examples = (
        "examples:\n"
        "  eqbench invite pilot --count 5\n"
        "  eqbench invite pilot --count 3 --group expert --json\n"
        "  eqbench invite pilot --researcher me"
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        who = parser.add_mutually_exclusive_group()
        who.add_argument("--count", type=int, default=1, metavar="N", help="how many raters (default: 1)")
        who.add_argument("--researcher", metavar="NAME", help="let this account see the report and the exports")
        parser.add_argument(
            "--group",
            default="",
            help="the raters' group, such as crowd or expert; in a first-person study, participant for those who chat",
        )
        parser.add_argument(
            "--base-url",
            metavar="URL",
            help="where links point (default: EQBENCH_URL, else where the server last ran)",
        )
        parser.add_argument("--json", action="store_true", help='print [{"link", "token", "rater"}]')

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        base = environment.origin(options["base_url"], "--base-url") if options["base_url"] else base_url()
        if options["researcher"] is not None:
            self._invite_researcher(study, options["researcher"], base, as_json=options["json"])
            return
        if not 1 <= options["count"] <= MAX_COUNT:
            raise Refusal(f"--count must be from 1 to {MAX_COUNT:,}, not {options['count']}.")
        group = identifier(options["group"], "The group")
        with transaction.atomic():
            invited = [invite_rater(study, group=group) for _ in range(options["count"])]
        self.log(study, f"Invited {counted(len(invited), 'rater')}.")
        if study.rubric.is_first_person and not invited[0][0].has_own_conversation:
            self.stderr.write("These people rate others' conversations. For people who chat, add --group participant.")
        links = [
            {"link": base + reverse("rate", args=[token]), "token": token, "rater": rater.name}
            for rater, token in invited
        ]
        self.stdout.write(json.dumps(links, indent=2) if options["json"] else "\n".join(one["link"] for one in links))

    def _invite_researcher(self, study: Study, name: str, base: str, *, as_json: bool) -> None:
        password, link = add_account(study, name), base + reverse("study", args=[study.name])
        self.log(study, f"Let {name} into the study.")
        if as_json:
            self.stdout.write(json.dumps([{"link": link, "name": name, "password": password}], indent=2))
        else:
            kept = f'as before ("eqbench changepassword {name}" sets another)'
            self.stdout.write(f"{link}\nName: {name}\nPassword: {password or kept}")
