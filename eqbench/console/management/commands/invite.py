import json
from argparse import ArgumentParser
from typing import Any

from django.urls import reverse

from eqbench import environment
from eqbench.console.actions.raters import InviteForm, invite_raters
from eqbench.console.actions.team import add_account
from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.flags import add_flag, form_from
from eqbench.console.management.server import base_url
from eqbench.console.models import Role
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import find_study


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
        add_flag(who, InviteForm, "count", help="how many raters (default: %(default)s)")
        who.add_argument("--researcher", metavar="NAME", help="let this account see the report and the exports")
        group = "the raters' group, such as crowd or expert; in a first-person study, participant for those who chat"
        add_flag(parser, InviteForm, "group", help=group)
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
        invited = invite_raters(self.actor, study, form_from(InviteForm, options))
        links = [
            {"link": base + reverse("rate", args=[token]), "token": token, "rater": rater.name}
            for rater, token in invited
        ]
        self.stdout.write(json.dumps(links, indent=2) if options["json"] else "\n".join(row["link"] for row in links))

    def _invite_researcher(self, study: Study, name: str, base: str, *, as_json: bool) -> None:
        password = add_account(self.actor, study, name, Role.RESEARCHER)
        link = base + reverse("study", args=[study.name])
        if as_json:
            self.stdout.write(json.dumps([{"link": link, "name": name, "password": password}], indent=2))
        else:
            unchanged = f'as before ("eqbench changepassword {name}" sets another)'
            self.stdout.write(f"{link}\nName: {name}\nPassword: {password or unchanged}")
