from django.contrib.auth.management.commands import createsuperuser

from eqbench.console.management.base import EqbenchCommand


class Command(EqbenchCommand, createsuperuser.Command):
    help = "Create an account that sees every study."
