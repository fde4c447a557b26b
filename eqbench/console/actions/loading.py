"""Loading files into a study, and moving a whole study through an archive."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from django import forms
from django.apps import apps
from django.db import transaction

from annotation.chat.setup import chat_setup_of
from annotation.models import Exercise
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.forms import MultipleFileField, human_sample_field
from eqbench.console.actions.loaded_exercises import load_known_answers
from eqbench.console.actions.reading import ReadingForm
from eqbench.console.archive.early_loads import list_early_loads
from eqbench.console.archive.restoring import restore_archive
from eqbench.console.archive.writing import write_archive
from eqbench.console.files.output import writing
from eqbench.console.files.uploads import as_paths
from eqbench.console.models import LogEntry
from eqbench.console.summaries.loads import (
    describe_changes,
    describe_draw,
    describe_load,
    describe_replacements,
    file_remarks,
    joining_the_plan,
    study_remarks,
    why_no_draw,
)
from eqbench.errors import Refusal
from eqbench.studies.items.batches import verdicts_are_final
from eqbench.studies.loading import load
from eqbench.studies.loading.facts import Conflict
from eqbench.studies.loading.journal import Journal
from eqbench.studies.loading.progress import Listener
from eqbench.studies.loading.writing import PartlyLoaded
from eqbench.studies.models import Load, Rating, Study
from eqbench.studies.plan.lifecycle import note_change
from eqbench.studies.plan.revisions import lock_plan
from eqbench.studies.readers.files import files_in
from eqbench.studies.readers.formats.packed import open_zip
from eqbench.studies.readers.reading import Reading
from eqbench.studies.rubrics.dimension import Scale
from eqbench.words import counted
from judging.models import Run

_AFTER_A_CONFLICT = (
    'To use these files\' values, load them with --replace. If an earlier file was wrong, "eqbench undo {study}" takes '
    "it back."
)


class FilesForm(ReadingForm):
    field_order = ["files", "use", "group", "human_sample", "replace"]
    files = MultipleFileField(  # type: ignore[assignment]
        help_text="Transcripts, item details and ratings as JSON, CSV or xlsx; Inspect logs; Label Studio exports."
    )
    use = forms.ChoiceField(
        choices=[("", "The study's items and ratings"), *Exercise.Use.choices],
        required=False,
        label="They hold",
        help_text="The last three need known answers, as in their template, and practice also needs an explanation.",
    )
    human_sample = human_sample_field()
    replace = forms.BooleanField(
        required=False,
        label="Replace the study's values where the files have others",
        help_text="It can be undone, and the report says so. What people rated here is never overwritten.",
    )
    allow_unmatched = forms.BooleanField(
        required=False, label="The ratings are on other items than the conversations", help_text="So no id need match."
    )

    def clean_scale(self) -> tuple[Scale, tuple[str, ...]] | None:
        if (given := super().clean_scale()) and not given[1]:
            raise forms.ValidationError("The rubric has the numbers. Give only words, such as Never,Sometimes,Always.")
        return given


def load_files(
    actor: Actor,
    study: Study,
    form: FilesForm,
    *,
    dry_run: bool = False,
    readings: list[Reading] | None = None,
    on_progress: Listener | None = None,
) -> load.Loaded:
    """Loads all of the files or none. A dry run finds every error that the load would, and stores nothing.

    It adds to `readings` as it goes, so they are there after a refusal too.
    """
    use, size = form.cleaned_data["use"], form.cleaned_data["human_sample"]
    was_final = size is None and not use and study.design.has_judges and verdicts_are_final(study)
    try:
        with as_paths(form.cleaned_data["files"]) as paths:
            names = [path.name for path in files_in(paths, [])]
            entry = _Entry(actor, study, counted(len(names), "file") + (use and f" as {use} items"))
            journal = Journal(study, names, None if dry_run else entry.update)
            loaded = _load(study, paths, journal, form, dry_run, readings, on_progress)
    except PartlyLoaded:
        raise
    except Conflict as conflict:
        raise Conflict(f"{conflict} Nothing was loaded. {_AFTER_A_CONFLICT.format(study=study.name)}") from conflict
    except Refusal as refusal:
        raise Refusal(f"{refusal} Nothing was loaded.") from refusal
    draw = [describe_draw(study, loaded.drawn, would=dry_run)] if loaded.drawn else []
    if dry_run:
        news = [f"It would {describe_load(loaded) or 'add nothing'}.", *draw]
    else:
        news = entry.finish(loaded, draw) or ["Nothing new: the study is unchanged."]
    for sentence in news:
        actor.notify(sentence)
    if not draw and size is not None:
        actor.warn(why_no_draw(study))
    elif was_final and loaded.new_items and (dry_run or not verdicts_are_final(study)):
        actor.warn(joining_the_plan(study, would=dry_run))
    for remark in chain(file_remarks(loaded, would=dry_run), () if dry_run else study_remarks(study)):
        actor.warn(remark)
    return loaded


def _load(
    study: Study,
    paths: list[Path],
    journal: Journal,
    form: FilesForm,
    dry_run: bool,
    readings: list[Reading] | None,
    on_progress: Listener | None,
) -> load.Loaded:
    use, size, replace = (form.cleaned_data[name] for name in ("use", "human_sample", "replace"))
    if replace:
        refuse_during_a_run(study)
    if not use:
        options = {"human_sample": size, "dry_run": dry_run, "replace": replace, "journal": journal}
        options["allow_unmatched"] = form.cleaned_data["allow_unmatched"]
        return load.load_files(study, paths, form.options(), readings=readings, on_progress=on_progress, **options)
    if size is not None:
        raise Refusal("Practice, qualification and hidden items are in no sample, so leave the human sample out.")
    with transaction.atomic():
        loaded = load_known_answers(study, paths, use, journal, form.options(), readings, replace=replace)
        transaction.set_rollback(dry_run)
    return loaded


class _Entry:
    """A load's entry in the history. It is there from the first stored row on, in case the load is killed."""

    def __init__(self, actor: Actor, study: Study, files: str) -> None:
        # The files' names stay out of it, since they may be raters' names.
        self.actor, self.study, self.files = actor, study, files
        self.entry: LogEntry | None = None
        self.were_results_seen = could_see_results(study)
        self.clause_at: int | None = None

    def update(self, record: Load, counts: Mapping[str, Any]) -> None:
        if not self.entry:
            action = f"Unfinished: began to load {self.files}. If it was cut short, load the same again, or undo it."
            self.entry = self.actor.log(self.study, action, kind="load", details={"load": record.number}, silent=True)
        if self.were_results_seen and (replaced := describe_replacements(load.Loaded(**counts))):
            self.clause_at = disclose(self.study, f"a load replaced {replaced}", self.clause_at)

    def finish(self, loaded: load.Loaded, draw: list[str]) -> list[str]:
        """Returns the entry's sentences, or none if the load changed nothing."""
        if not self.entry:
            return []
        added, replaced = describe_changes(loaded), describe_replacements(loaded)
        detail = f": {added}" if added else "" if replaced else ": no new item"
        sentences = [f"Loaded {self.files}{detail}."] * bool(added or replaced or not draw)
        sentences += [f"Replaced {replaced}."] * bool(replaced) + draw
        self.study.log.filter(pk=self.entry.pk).update(action=" ".join(sentences))
        return sentences


def could_see_results(study: Study) -> bool:
    """A study of imported ratings is never opened, and a test has results with no person's rating."""
    return bool(study.opened_at) or Rating.objects.filter(rater__study=study).exists()


def disclose(study: Study, clause: str, at: int | None = None) -> int:
    """Adds a clause to the report's list of changes, or rewrites the one `at` that index. Returns the index."""
    lock_plan(study)
    at = len(study.plan_revisions) if at is None else at
    study.plan_revisions[at : at + 1] = [clause]
    study.save(update_fields=["plan_revisions"])
    note_change(study)
    return at


def refuse_during_a_run(study: Study) -> None:
    if study.runs.filter(state=Run.State.ACTIVE).exclude(kind=Run.Kind.GENERATE).exists():
        raise Refusal("A model is rating the study's items. Wait until that run ends, or cancel it under Models.")


def archive_study(actor: Actor, study: Study, path: Path) -> None:
    with writing(path) as file:
        write_archive(study, file)
    actor.log(study, "Wrote an archive.")


def restore_study(actor: Actor, path: Path, name: str) -> Study:
    study = restore_archive(path, name)
    with open_zip(path) as archive, transaction.atomic():
        if "loads.jsonl" not in archive.namelist():
            list_early_loads(apps, study.pk)
    actor.log(study, "Restored the study from an archive.")
    if setup := chat_setup_of(study):
        addresses = ", ".join(sorted({model["base_url"] for model in setup.plan["models"]}))
        actor.warn(f"Its live chat will send this installation's keys to {addresses}.")
    return study
