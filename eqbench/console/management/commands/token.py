from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from eqbench.console.actions.tokens import TokenForm, make_token, revoke_token
from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.flags import add_flag, form_from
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
        add_flag(parser, TokenForm, "may_write", flag="--write", help="the new token may make changes")
        add_flag(parser, TokenForm, "study", help="the new token reaches this study alone")
        add_flag(
            parser, TokenForm, "days", metavar="DAYS", default=None, help="until the new token ends (default: never)"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if not (user := User.objects.filter(username=options["account"]).first()):
            raise Refusal(
                f'There is no account named {quoted(options["account"])}. "eqbench createsuperuser" makes one.'
            )
        if options["new"] is not None:
            if options["study"] is not None:
                # An empty name must not make a token for all studies.
                find_study(options["study"])
            form = form_from(TokenForm, options, {"name": options["new"], "days": options["days"]}, user=user)
            self.stdout.write(make_token(user, form))
        elif options["revoke"] is not None:
            if not (token := user.tokens.filter(pk=options["revoke"]).first()):
                raise Refusal(f"{user.username} has no token {options['revoke']}.")
            revoke_token(self.actor, token)
            self.stdout.write("Revoked.")
        else:
            lines = [f"{token.pk}  {token.name}: {token.rights}" for token in user.tokens.order_by("pk")]
            self.stdout.write("\n".join(lines) or f"{user.username} has no token.")
