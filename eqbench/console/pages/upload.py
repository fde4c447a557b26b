"""Uploading files, with a preview of what they would add."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect

from annotation.pages.forms import shown_messages
from eqbench.console.actions.forms import validated
from eqbench.console.actions.loading import FilesForm, load_files
from eqbench.console.files.uploads import open_batch, save_batch
from eqbench.console.models import Role
from eqbench.console.pages.shortcuts import StudyRequest, bind, for_roles, pressed, refusals_on, render_page
from eqbench.console.summaries.loads import describe_changes
from eqbench.studies import readers
from eqbench.studies.models import Study
from eqbench.studies.readers.records import ItemRecord
from eqbench.studies.transcripts.blinding import blind
from eqbench.studies.transcripts.messages import HIDDEN_ROLES

ITEMS_SHOWN, RECORDS_SEARCHED = 3, 1000


@for_roles(Role.ADMIN, allow_post=True)
def upload(request: StudyRequest) -> HttpResponse:
    study, owner, fields = request.study, str(request.study.pk), request.POST.dict()
    if pressed(request) == "load":
        with open_batch(fields.get("batch", ""), owner) as paths:
            load_files(request.actor, study, validated(FilesForm, {**fields, "files": paths}))
        return redirect("items", study.name)
    if (form := bind(request, FilesForm, "preview")).is_valid():
        batch = save_batch(form.cleaned_data["files"], owner)
        with refusals_on(form), open_batch(batch, owner, keep=True) as paths:
            # The page itself says what would be added.
            actor = replace(request.actor, notify=lambda news: None)
            loaded = load_files(actor, study, validated(FilesForm, {**fields, "files": paths}), dry_run=True)
            context = form.cleaned_data | {
                "batch": batch,
                "names": [path.name for path in paths],
                "changes": describe_changes(loaded),
                "samples": _samples(study, paths),
            }
            return render_page(request, "upload_preview", context, tab="items")
    return render_page(request, "upload", {"form": form}, tab="items")


def _samples(study: Study, paths: list[Path]) -> list[Any]:
    """Returns the first few transcripts, each with its messages as a rater would see them."""
    records = (record for path in paths for record in islice(readers.read(path), RECORDS_SEARCHED))
    samples = []
    for item in islice((item for item in records if isinstance(item, ItemRecord) and item.messages), ITEMS_SHOWN):
        shown = [message for message in item.messages if study.show_hidden or message["role"] not in HIDDEN_ROLES]
        samples.append((item, [shown_messages(blind(shown, item.model), study.rubric.form(item.language))]))
    return samples
