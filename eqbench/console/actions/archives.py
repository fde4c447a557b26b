"""Writing a whole study to an archive, and restoring one."""

from pathlib import Path

from annotation.chat.setup import chat_setup_of
from eqbench.console.actions.actor import Actor
from eqbench.console.archive.restoring import restore_archive
from eqbench.console.archive.writing import write_archive
from eqbench.console.output import writing
from eqbench.studies.models import Study


def archive_study(actor: Actor, study: Study, path: Path) -> None:
    with writing(path) as file:
        write_archive(study, file)
    actor.log(study, "Wrote an archive.")


def restore_study(actor: Actor, path: Path, name: str) -> Study:
    study = restore_archive(path, name)
    actor.log(study, "Restored the study from an archive.")
    if setup := chat_setup_of(study):
        addresses = ", ".join(sorted({model["base_url"] for model in setup.plan["models"]}))
        actor.warn(f"Its live chat will send this installation's keys to {addresses}.")
    return study
