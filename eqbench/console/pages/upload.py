"""Uploading files, with a look at what they would add before they do."""

from pathlib import Path
from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpResponse

from annotation.exercises import load_exercises
from annotation.forms import shown_sides
from annotation.models import Exercise
from eqbench.console.load_wording import changes, remarks
from eqbench.console.models import Role
from eqbench.console.pages.base import Visit, for_roles, submitting
from eqbench.console.uploads import stash, stashed
from eqbench.reports.formats.wording import counted
from eqbench.studies.blinding import shown_text
from eqbench.studies.loading import Loaded, load_files
from eqbench.studies.models import Study
from eqbench.studies.text import identifier

ITEMS_SHOWN = 3


class _SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class _Files(forms.FileField):
    widget = _SeveralFiles

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, one) for one in data or [None]]


class PurposeForm(forms.Form):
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


class UploadForm(PurposeForm):
    uploads = _Files(
        label="Files", help_text="Transcripts as JSONL, JSON or ShareGPT; item details and ratings as CSV or xlsx."
    )
    field_order = ["uploads"]


@for_roles(Role.ADMIN, changes=True)
def upload(visit: Visit) -> HttpResponse:
    study, owner = visit.study, str(visit.study.pk)
    form, confirmed = visit.form(UploadForm, "preview"), visit.form(PurposeForm, "load")
    if confirmed.is_valid():
        with stashed(visit.request.POST.get("batch", ""), owner) as paths, transaction.atomic():
            added = changes(_load(study, paths, confirmed.cleaned_data)) or "no new item"
            use = confirmed.cleaned_data["use"]
            # Not the files' names, which may be raters'.
            visit.did(f"Loaded {counted(len(paths), 'file')}{use and f' as {use} items'}: {added}.")
        return visit.go("items")
    if form.is_valid():
        batch = stash(form.cleaned_data["uploads"], owner)
        with submitting(form) as data, stashed(batch, owner, keep=True) as paths:
            preview = _preview(study, paths, data) | {"batch": batch, "use": data["use"], "group": data["group"]}
            transaction.set_rollback(True)
        if not form.errors:
            return visit.page("upload_preview", preview, tab="items")
    return visit.page("upload", {"form": form}, tab="items")


def _load(study: Study, paths: list[Path], purpose: dict[str, Any]) -> Loaded:
    if purpose["use"]:
        return load_exercises(study, paths, Exercise.Use(purpose["use"]))
    return load_files(study, paths, group=identifier(purpose["group"], "The group"))


def _preview(study: Study, paths: list[Path], purpose: dict[str, Any]) -> dict[str, Any]:
    """A real load, which the caller takes back, so that the preview finds every error that the load would."""
    last = study.items.order_by("pk").values_list("pk", flat=True).last() or 0
    loaded = _load(study, paths, purpose)
    samples = []
    for item in (
        study.items.filter(pk__gt=last, has_text=True).select_related("transcript").order_by("pk")[:ITEMS_SHOWN]
    ):
        text = shown_text(study, item.pk)
        samples.append((item, shown_sides(text.sides(), study.rubric.form(text.language))))
    names = [path.name for path in paths]
    return {"names": names, "changes": changes(loaded), "remarks": list(remarks(study, loaded)), "samples": samples}
