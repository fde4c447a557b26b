"""Brings the database up to date before a command uses it."""

import pkgutil
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock


def migrate_if_needed(folder: Path) -> None:
    # Locked, because two commands started together would both find the database new.
    with FileLock(folder / "migrate.lock"):
        if migrations_on_disk() - MigrationRecorder(connection).applied_migrations().keys():
            call_command("migrate", interactive=False, verbosity=0)


def migrations_on_disk() -> set[tuple[str, str]]:
    """Lists them by their files' names, since Django's own plan imports every one."""
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    }
