"""What eqbench's commands share."""

import os
import shutil
import sys
from argparse import RawDescriptionHelpFormatter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.core.management.base import DjangoHelpFormatter
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from eqbench.errors import Refusal


class _Formatter(DjangoHelpFormatter, RawDescriptionHelpFormatter):
    pass


class EqbenchCommand(BaseCommand):
    """Prepares the database on first use, and turns a refusal into one message and a non-zero exit."""

    examples = ""
    requires_system_checks = []
    suppressed_base_arguments = {
        *(
            "--version",
            "--verbosity",
            "--settings",
            "--pythonpath",
            "--traceback",
            "--no-color",
            "--force-color",
        )
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand, formatter_class=_Formatter, epilog=self.examples, **kwargs)

    def execute(self, *args: Any, **options: Any) -> Any:
        self.stderr.style_func = None  # Progress goes there too, and should not be red.
        try:
            _migrate_if_needed()
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal) from refusal
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {str(error).splitlines()[0]}") from error
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. Without this, the flush at exit fails as well.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)

    def write_result(self, lines: Iterable[str], path: Path | None = None) -> None:
        """To standard output, or to a file that is only replaced once the new one is whole."""
        if path is None:
            for line in lines:
                self.stdout.write(line, ending="")
            return
        partial = path.with_name(f"{path.name}.partial") if path.is_file() else path
        try:
            with partial.open("w", encoding="utf-8", newline="") as file:
                file.writelines(lines)
            if partial != path:
                shutil.copymode(path, partial)
                partial.replace(path.resolve())
        except OSError as error:
            raise Refusal(f"Cannot write {path}: {error.strerror}.") from error
        self.stderr.write(f"Wrote {path}.")


def _migrate_if_needed() -> None:
    # Locked, because two commands started together would both find the database new.
    with FileLock(settings.HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)
