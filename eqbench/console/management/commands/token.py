from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from eqbench.console.accounts.tokens import create_token, describe_token
from eqbench.console.management.base import EqbenchCommand
from eqbench.errors import Refusal
from eqbench.studies.plan.lifecycle import find_study
from eqbench.studies.text import quoted


class Command(EqbenchCommand):
    help = "List an account's tokens for the API, make one, or revoke one."
    examples = "examples:\n  eqbench token ana --new notebook --study pilot\n  eqbench token ana --revoke 3"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("account", help="the name that they sign in with")
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--new", metavar="NAME", help="print a new token, for this purpose")
        what.add_argument("--revoke", type=int, metavar="NUMBER", help="as in the list")
        parser.add_argument("--write", action="store_true", help="the new token may make changes")
        parser.add_argument("--study", help="the new token reaches this study alone")
        parser.add_argument("--days", type=int, help="until the new token ends (default: never)")

    def handle(self, *args: Any, **options: Any) -> None:
        if not (user := User.objects.filter(username=options["account"]).first()):
            raise Refusal(
                f'There is no account named {quoted(options["account"])}. "eqbench createsuperuser" makes one.'
            )
        if options["new"] is not None:
            study = None if options["study"] is None else find_study(options["study"])
            secret = create_token(user, options["new"], may_write=options["write"], study=study, days=options["days"])
            self.stdout.write(secret)
        elif options["revoke"] is not None:
            if not user.tokens.filter(pk=options["revoke"]).delete()[0]:
                raise Refusal(f"{user.username} has no token {options['revoke']}.")
            self.stdout.write("Revoked.")
        else:
            lines = [f"{one.pk}  {one.name}: {describe_token(one)}" for one in user.tokens.order_by("pk")]
            self.stdout.write("\n".join(lines) or f"{user.username} has no token.")
