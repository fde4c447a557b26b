"""Uploading files, with a look at what they would add before they do."""

from itertools import islice
from pathlib import Path
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse

from annotation.models import Exercise
from annotation.pages.forms import shown_messages
from eqbench.console.files.uploads import load_upload, stash, stashed
from eqbench.console.models import Role
from eqbench.console.pages.base import Visit, for_roles
from eqbench.console.summaries.loads import changes, file_remarks, study_remarks
from eqbench.errors import Refusal
from eqbench.reports.formats.wording import counted
from eqbench.studies import readers
from eqbench.studies.loading.load import Loaded
from eqbench.studies.models import Study
from eqbench.studies.readers.records import ItemRecord
from eqbench.studies.transcripts.blinding import blind
from eqbench.studies.transcripts.messages import HIDDEN_ROLES

ITEMS_SHOWN, RECORDS_SEARCHED = 3, 1000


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
        label="Files",
        help_text="Transcripts, item details and ratings as JSON, CSV or xlsx; Inspect logs; Label Studio exports.",
    )
    field_order = ["uploads"]


@for_roles(Role.ADMIN, changes=True)
def upload(visit: Visit) -> HttpResponse:
    study, owner = visit.study, str(visit.study.pk)
    form, confirmed = visit.form(UploadForm, "preview"), visit.form(PurposeForm, "load")
    if confirmed.is_valid():
        with stashed(visit.request.POST.get("batch", ""), owner) as paths:
            load(visit, paths, **confirmed.cleaned_data)
        for remark in study_remarks(study):
            messages.info(visit.request, remark)
        return visit.go("items")
    if form.is_valid():
        batch = stash(form.cleaned_data["uploads"], owner)
        data = form.cleaned_data
        try:
            with stashed(batch, owner, keep=True) as paths:
                preview = _preview(study, paths, data) | {"batch": batch, "use": data["use"], "group": data["group"]}
            return visit.page("upload_preview", preview, tab="items")
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return visit.page("upload", {"form": form}, tab="items")


def load(visit: Visit, paths: list[Path], use: str, group: str) -> Loaded:
    added = changes(loaded := load_upload(visit.study, paths, use, group)) or "no new item"
    # Not the files' names, which may be raters'.
    visit.did(f"Loaded {counted(len(paths), 'file')}{use and f' as {use} items'}: {added}.")
    return loaded


def _preview(study: Study, paths: list[Path], purpose: dict[str, Any]) -> dict[str, Any]:
    """A trial of the real load, so that the preview finds every error that the load would."""
    loaded = load_upload(study, paths, purpose["use"], purpose["group"], dry_run=True)
    opening = (record for path in paths for record in islice(readers.read(path), RECORDS_SEARCHED))
    samples = []
    for one in islice((one for one in opening if isinstance(one, ItemRecord) and one.messages), ITEMS_SHOWN):
        shown = [message for message in one.messages if study.show_hidden or message["role"] not in HIDDEN_ROLES]
        samples.append((one, [shown_messages(blind(shown, one.model), study.rubric.form(one.language))]))
    names = [path.name for path in paths]
    return {"names": names, "changes": changes(loaded), "remarks": list(file_remarks(loaded)), "samples": samples}
