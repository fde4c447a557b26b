"""Who takes an action, and how they hear about it."""

from collections.abc import Callable
from dataclasses import dataclass

from django.contrib.auth.models import User

from eqbench.studies.models import Study


@dataclass(frozen=True)
class Actor:
    """The user is None on the command line. `notify` shows them what was done, and `warn` what else to know."""

    user: User | None
    notify: Callable[[str], object]
    warn: Callable[[str], object]

    def log(self, study: Study, action: str, *, silent: bool = False) -> None:
        """Adds the action to the study's log, and tells the user unless it is silent."""
        study.log.create(actor=self.user.username if self.user else "the command line", action=action)
        if not silent:
            self.notify(action)
