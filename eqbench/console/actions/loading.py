"""Loading files into a study, and moving a whole study through an archive."""

from itertools import chain
from pathlib import Path

from django import forms
from django.db import transaction

from annotation.chat.setup import chat_setup_of
from annotation.models import Exercise
from annotation.quality.exercises import load_exercises
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.forms import MultipleFileField
from eqbench.console.archive.restoring import restore_archive
from eqbench.console.archive.writing import write_archive
from eqbench.console.files.output import writing
from eqbench.console.files.uploads import as_paths
from eqbench.console.summaries.loads import describe_changes, file_remarks, study_remarks
from eqbench.errors import Refusal
from eqbench.reports.formats.wording import counted
from eqbench.studies.loading import load
from eqbench.studies.models import Study
from eqbench.studies.text import identifier


class FilesForm(forms.Form):
    files = MultipleFileField(  # type: ignore[assignment]
        help_text="Transcripts, item details and ratings as JSON, CSV or xlsx; Inspect logs; Label Studio exports."
    )
    use = forms.ChoiceField(
        choices=[("", "The study's items and ratings"), *Exercise.Use.choices],
        required=False,
        label="They hold",
        help_text=(
            'For the last three, each transcript also has "answers", such as {"warmth": 5}, and for practice an '
            '"explanation".'
        ),
    )
    group = forms.CharField(
        required=False, label="Group of the people in any ratings", help_text="Such as expert or crowd."
    )


def load_files(actor: Actor, study: Study, form: FilesForm, *, dry_run: bool = False) -> load.Loaded:
    """Loads all of the files or none. A dry run finds every error that the load would, and stores nothing."""
    use = form.cleaned_data["use"]
    try:
        with as_paths(form.cleaned_data["files"]) as paths:
            loaded = _load(study, paths, use, form.cleaned_data["group"], dry_run)
    except load.PartlyLoaded:
        raise
    except Refusal as refusal:
        raise Refusal(f"{refusal} Nothing was loaded.") from refusal
    if dry_run:
        actor.notify(f"It would add {describe_changes(loaded) or 'nothing'}.")
    elif not (use or describe_changes(loaded)):
        actor.notify("Nothing new: the study is unchanged.")
    else:
        # The files' names stay out of the log, since they may be raters' names.
        files = counted(len(paths), "file") + (use and f" as {use} items")
        actor.log(study, f"Loaded {files}: {describe_changes(loaded) or 'no new item'}.")
    for remark in chain(file_remarks(loaded), () if dry_run else study_remarks(study)):
        actor.warn(remark)
    return loaded


def _load(study: Study, paths: list[Path], use: str, group: str, dry_run: bool) -> load.Loaded:
    if not use:
        return load.load_files(study, paths, group=identifier(group, "The group"), dry_run=dry_run)
    with transaction.atomic():
        loaded = load_exercises(study, paths, Exercise.Use(use))
        transaction.set_rollback(dry_run)
    return loaded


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
