"""Uploading files into a study, with a preview of how they are understood and of what they would change."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect

from eqbench.console import downloads
from eqbench.console.actions.loading import FilesForm, load_files
from eqbench.console.files.uploads import as_named, beside, naming, paths_in, save_beside
from eqbench.console.models import Role
from eqbench.console.pages.base import StudyRequest, bind, for_roles, pressed, refusals_on, reload, render_page
from eqbench.console.pages.file_preview import fingerprint, has_changed, options_so_far, preview_context
from eqbench.console.pages.kept_files import kept_paths, owner_of
from eqbench.console.pages.mapping import WithChoices
from eqbench.console.queries.file_preview import Preview, preview_of
from eqbench.console.queries.file_templates import templates_for
from eqbench.console.summaries.loads import describe_changes, describe_draw, describe_replacements
from eqbench.studies.loading.load import Loaded
from eqbench.studies.loading.progress import Listener
from eqbench.studies.readers.reading import Reading, describe
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.text import folded

CHANGED = "You changed the files or how they are read, so this is a new preview. Check it, and then load them."
STUDY_CHANGED = "The study has changed, so these files would now replace other values. Check this new preview."
MAY_BE_ANSWERS = "If its scores are known answers, say under “They hold” what they are for."
_PROGRESS = "progress.json"


class UploadForm(WithChoices, FilesForm):
    pass


@for_roles(Role.ADMIN, allow_post=True, when_archived=("cancel",))
def upload(request: StudyRequest) -> HttpResponse:
    if pressed(request) == "cancel":
        return reload(request)
    study, form = request.study, bind(request, UploadForm, "preview", "again", "check", "load")
    context: dict[str, Any] = {"form": form, "templates": templates_for(study.rubric)}
    if not (paths := kept_paths(request, "files") if form.is_bound else []):
        return render_page(request, "upload", context, tab="items")
    if form.is_valid():
        form.cleaned_data["files"] = paths
        context["shown"] = shown = fingerprint(form, paths, without=["human_sample"])
        with refusals_on(form), naming(paths):
            if pressed(request) == "load" and _load_as_previewed(request, form, shown):
                return redirect("items", study.name)
    return render_page(request, "upload_preview", context | _preview(request, form, paths), tab="items")


@for_roles(Role.ADMIN)
def progress(request: StudyRequest) -> HttpResponse:
    """Answers with the step that a batch of the user's own files has come to, or with nothing."""
    for path in paths_in(request.GET.get("batch", ""), owner_of(request))[:1]:
        # The load may be writing it just now.
        with suppress(FileNotFoundError, json.JSONDecodeError):
            return JsonResponse(json.loads(beside(path, _PROGRESS).read_text()))
    return JsonResponse({})


@for_roles(Role.ADMIN)
def template(request: StudyRequest, what: str) -> HttpResponse:
    return downloads.template(request.study, what)


def _load_as_previewed(request: StudyRequest, form: UploadForm, shown: str) -> bool:
    """Returns whether it loaded the files. If the preview no longer holds, it says so instead."""
    if has_changed(request, shown):
        messages.warning(request, CHANGED)
        return False
    # The preview of a large upload does not count what is replaced.
    promised = request.POST.get("replacements") if form.cleaned_data["replace"] else None
    if promised is not None and promised != describe_replacements(_dry_run(request, form, [], [])):
        messages.warning(request, STUDY_CHANGED)
        return False
    with _noting_progress(form) as note:
        load_files(request.actor, request.study, form, on_progress=note)
    return True


def _dry_run(request: StudyRequest, form: UploadForm, readings: list[Reading], remarks: list[str]) -> Loaded:
    # The page itself says what would be added.
    actor = replace(request.actor, notify=lambda news: None, warn=remarks.append)
    with _noting_progress(form) as note:
        return load_files(actor, request.study, form, dry_run=True, readings=readings, on_progress=note)


@contextmanager
def _noting_progress(form: UploadForm) -> Iterator[Listener]:
    """Keeps the latest step in a file beside the uploads, where any of the server's processes finds it."""
    path = form.cleaned_data["files"][0]
    try:
        yield lambda step: save_beside(path, _PROGRESS, json.dumps(step._asdict()))
    finally:
        beside(path, _PROGRESS).unlink(missing_ok=True)


def _preview(request: StudyRequest, form: UploadForm, paths: list[Path]) -> dict[str, Any]:
    study = request.study
    options = replace(options_so_far(form), rubric=study.rubric, known_answers=bool(form.cleaned_data.get("use")))
    preview, context = preview_of(paths, options), dict[str, Any]()
    is_in_part = preview.is_cut and pressed(request) != "check"
    if form.is_valid() and is_in_part:
        for problem in filter(None, (part.problem for part in preview.parts)):
            form.add_error(None, problem)
    elif form.is_valid():
        with refusals_on(form), naming(paths):
            context = _rehearsal(request, form, paths, preview)
    if not options.known_answers:
        _note_known_answers(preview, study.rubric)
    context |= {"names": [path.name for path in paths], "batch": paths[0].parents[1].name, "is_in_part": is_in_part}
    dimensions = study.rubric.stored_dimensions
    return context | preview_context(form, preview, options, dimensions, show_hidden=study.show_hidden)


def _note_known_answers(preview: Preview, rubric: Rubric) -> None:
    """A file of known answers also loads as ordinary conversations, without the answers."""
    keys = {folded(dimension.key) for dimension in rubric.dimensions}
    for part in preview.parts:
        if part.conversations and not part.scores and not keys.isdisjoint(map(folded, part.reading.columns)):
            part.reading.warnings.append(MAY_BE_ANSWERS)


def _rehearsal(request: StudyRequest, form: UploadForm, paths: list[Path], preview: Preview) -> dict[str, Any]:
    """Checks all of the files against the study, and returns what the load would change."""
    readings, remarks = list[Reading](), list[str]()
    loaded = _dry_run(request, form, readings, remarks)
    preview.take(readings)
    told_below = set() if preview.files_not_shown else set(describe(readings))
    return {
        "use": form.cleaned_data["use"],
        "changes": describe_changes(loaded),
        "replacements": describe_replacements(loaded),
        "draw": loaded.drawn and describe_draw(request.study, loaded.drawn, would=True),
        "remarks": [as_named(remark, paths) for remark in remarks if remark not in told_below],
    }
