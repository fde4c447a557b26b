"""What eqbench's commands share."""

from argparse import RawDescriptionHelpFormatter
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.core.management.base import DjangoHelpFormatter
from django.db import OperationalError

from eqbench.console.actions.actor import Actor
from eqbench.console.files.output import stopping_quietly
from eqbench.console.management.migrating import migrate_if_needed
from eqbench.errors import Refusal


class _Formatter(DjangoHelpFormatter, RawDescriptionHelpFormatter):
    pass


class EqbenchCommand(BaseCommand):
    """Prepares the database on first use, and turns a refusal into one message and a non-zero exit."""

    examples = ""
    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand, formatter_class=_Formatter, epilog=self.examples, **kwargs)

    @property
    def actor(self) -> Actor:
        """Returns the actor for actions. Its warnings go to standard error, and the command prints its own result."""
        return Actor(None, notify=lambda action: None, warn=self.stderr.write)

    @property
    def printing_actor(self) -> Actor:
        """Returns an actor that also prints the log's entry, for a command whose result is just that."""
        return replace(self.actor, notify=self.stdout.write)

    def execute(self, *args: Any, **options: Any) -> Any:
        self.stderr.style_func = None  # Progress goes there too, and should not be red.
        try:
            migrate_if_needed(settings.HOME)
            with stopping_quietly():
                return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal) from refusal
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {str(error).splitlines()[0]}") from error
