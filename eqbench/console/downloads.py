"""The files that both the pages and the API serve."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, cast

from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from annotation.crowd.languages import setup_of
from annotation.crowd.pay_lists import KINDS
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.pay import PayListForm, take_payment_list
from eqbench.console.files.paper_folder import zipped
from eqbench.console.queries.card_scores import available_scores
from eqbench.console.queries.cards import worked_examples
from eqbench.console.queries.exports import EXPORTS
from eqbench.console.queries.file_templates import templates_for
from eqbench.console.queries.profiles import profiles_of
from eqbench.console.queries.results import available_leaderboard, available_report
from eqbench.console.queries.study_cards import available_card
from eqbench.errors import Refusal
from eqbench.reports.analysis.report import Report
from eqbench.reports.audit import AuditReport
from eqbench.reports.audit_report import render_report
from eqbench.reports.cache import Available
from eqbench.reports.calibration import card_page, score_page
from eqbench.reports.calibration.card import Card
from eqbench.reports.calibration.scores import CardScores
from eqbench.reports.exports import CONTENT_TYPES, Options, export_lines
from eqbench.reports.formats import FORMATS, as_json
from eqbench.reports.formats.rows import table_lines
from eqbench.reports.gold.aggregation import METHODS, Method
from eqbench.reports.leaderboard import formats as leaderboard_formats
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.reports.paper.folder import paper_files
from eqbench.reports.profile import formats as profile_formats
from eqbench.reports.profile.composite import Profiles
from eqbench.reports.releases.lifecycle import release_bytes
from eqbench.reports.rounds.formats import RENDERERS
from eqbench.reports.rounds.study import since
from eqbench.studies.models import Rater, Study
from judging.exports import CALL_COLUMNS, call_rows
from judging.models import Run

RETRY_SECONDS = 5
_COMPUTING = "It is being computed. Try again shortly."


def _items_as_csv(scores: CardScores) -> str:
    return "".join(table_lines(score_page.ITEM_COLUMNS, score_page.item_rows(scores), "csv"))


_CARD_FILES = {"json": Card.as_json, "html": card_page.as_html}
SCORE_FILES: dict[str, Callable[[Any], str]] = {"html": score_page.as_html, "json": as_json, "csv": _items_as_csv}
AUDIT_FILES = {suffix: known.label for suffix, known in FORMATS.items()} | {"zip": "Folder for a paper"}


class NoFile(HttpResponse):
    """Answers in place of a download: 202 while the file is being made, or an error where there is none."""

    def __init__(self, why: str, status: int = 202) -> None:
        self.retry = {"Retry-After": str(RETRY_SECONDS)} if status == 202 else {}
        super().__init__(why, "text/plain", status, headers=self.retry)


def _attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": str(content_disposition_header(as_attachment=True, filename=filename))}


def _result(result: object, renderers: Mapping[str, Callable[[Any], str]], name: str, suffix: str) -> HttpResponse:
    if suffix not in renderers:
        raise Http404
    if not result:
        return NoFile(_COMPUTING)
    content_type = CONTENT_TYPES.get(suffix) or f"{FORMATS[suffix].content_type}; charset=utf-8"
    return HttpResponse(renderers[suffix](result), content_type, headers=_attachment(f"{name}.{suffix}"))


def _dated(available: Available[Any]) -> Any:
    """Returns the result. An older one says so itself, since a file has no page around it to do that."""
    if available.pending and available.result and available.computed_at:
        return replace(available.result, out_of_date=f"{available.computed_at:%Y-%m-%d %H:%M} UTC")
    return available.result


def report(
    study: Study, suffix: str, *, for_tuning: bool = False, reference: str = "", full: bool = False
) -> HttpResponse:
    result = _dated(available_report(study, for_tuning=for_tuning, reference=reference))
    renderers = {name: partial(render_report, suffix=name, full=full) for name in FORMATS}
    return _result(result, renderers, f"{study.name}-{'full-' * full}{'tuning-' * for_tuning}report", suffix)


def leaderboard(study: Study, suffix: str, reference: str = "") -> HttpResponse:
    renderers = {"html": leaderboard_formats.as_html, "tex": leaderboard_formats.as_latex, "json": as_json}
    return _result(_dated(available_leaderboard(study, reference)), renderers, f"{study.name}-leaderboard", suffix)


def paper(study: Study, *, for_tuning: bool = False, reference: str = "") -> HttpResponse:
    """The tuning items have no leaderboard, and nor has a study without judges."""
    results = [_dated(available_report(study, for_tuning=for_tuning, reference=reference))]
    if study.design.has_judges and not for_tuning:
        results.append(_dated(available_leaderboard(study, reference)))
    return paper_zip(f"{study.name}-{'tuning-' * for_tuning}paper", *results) if all(results) else NoFile(_COMPUTING)


def paper_zip(name: str, report: Report, leaderboard: Leaderboard | None = None) -> HttpResponse:
    content = zipped(name, paper_files(report, leaderboard))
    return HttpResponse(content, "application/zip", headers=_attachment(f"{name}.zip"))


def audit(result: AuditReport, suffix: str) -> HttpResponse:
    if suffix == "zip":
        return paper_zip("audit-paper", result, result.leaderboard)
    return _result(result, {suffix: lambda report: render_report(report, suffix)}, "audit", suffix)


def comparison(earlier: Study, later: Study, suffix: str) -> HttpResponse:
    name = f"{later.name}-against-round-{earlier.round_number}"
    return _result(_dated(since(earlier).available(later)), RENDERERS, name, suffix)


def card(judge: Rater, suffix: str, reference: str = "") -> HttpResponse:
    """The worked `examples` get the name under which `eqbench score` looks for them beside the card."""
    study = judge.study
    name = f"{study.name}-{slugify(judge.name.replace('/', '-').replace('+', '-')) or judge.pk}"
    if suffix not in ("json", "html", "examples"):
        raise Http404
    try:
        available = available_card(judge, reference)
    except Refusal as refusal:
        return NoFile(str(refusal), 400)
    if (found := available.result) and suffix == "examples":
        if not (examples := worked_examples(study, found)):
            return NoFile("The card's judges have no worked examples.", 404)
        return _result(examples, {"json": partial(json.dumps, indent=2)}, f"{name}.examples", "json")
    if found and available.pending:
        found = found.model_copy(update={"caveats": [*found.caveats, _changed_since(available)]})
    return _result(found, _CARD_FILES, name, suffix if found else "json")


def card_as_a_page(uploaded: Card) -> HttpResponse:
    return _result(uploaded, _CARD_FILES, "judge-card", "html")


def scores(result: CardScores | None, suffix: str, name: str = "scores") -> HttpResponse:
    return _result(result, SCORE_FILES, name, suffix)


def study_scores(study: Study, suffix: str) -> HttpResponse:
    try:
        available = available_scores(study)
    except Refusal as refusal:
        return NoFile(str(refusal), 400)
    if (found := available.result) and available.pending:
        found = replace(found, warnings=[_changed_since(available), *found.warnings])
    return scores(found, suffix, f"{study.name}-scores")


def _changed_since(available: Available[Any]) -> str:
    return f"Ratings have changed since this was computed, at {available.computed_at:%Y-%m-%d %H:%M} UTC."


def profile(result: Profiles, model: str, suffix: str) -> HttpResponse:
    renderers = {"html": lambda shown: profile_formats.as_html(shown, model), "json": as_json}
    return _result(profiles_of(result, model), renderers, f"{slugify(model.replace('/', '-')) or 'eq'}-profile", suffix)


def export(study: Study, what: str, suffix: str, method: str) -> StreamingHttpResponse:
    if what not in EXPORTS:
        raise Http404(f"There is no such export. There are: {', '.join(EXPORTS)}.")
    if suffix not in CONTENT_TYPES or method not in METHODS:
        raise Http404
    lines = export_lines(study, EXPORTS[what], suffix, Options(method=cast(Method, method)))
    return StreamingHttpResponse(lines, CONTENT_TYPES[suffix], headers=_attachment(f"{study.name}-{what}.{suffix}"))


def calls(run: Run, suffix: str) -> StreamingHttpResponse:
    if suffix not in CONTENT_TYPES:
        raise Http404
    lines, name = table_lines(CALL_COLUMNS, call_rows(run.study, run), suffix), f"{run.study.name}-run-{run.pk}-calls"
    return StreamingHttpResponse(lines, CONTENT_TYPES[suffix], headers=_attachment(f"{name}.{suffix}"))


def template(study: Study, name: str) -> HttpResponse:
    if not (found := templates_for(study.rubric).get(name)):
        raise Http404
    lines = table_lines(list(found.rows[0]), (list(row.values()) for row in found.rows), "csv")
    return HttpResponse(lines, CONTENT_TYPES["csv"], headers=_attachment(f"{study.name}-{name}-template.csv"))


def release(study: Study, number: int) -> HttpResponseBase:
    found = get_object_or_404(study.releases, number=number)
    if found.revoked_at:
        return NoFile(f"This release is revoked. Release {found.successor.number} replaces it.", 410)
    if not found.sha256:
        return NoFile("The release is being written. Try again shortly.")
    headers = _attachment(f"{study.name}-v{number}.zip")
    headers |= {"Content-Encoding": "identity", "Content-Length": str(found.size)}
    return StreamingHttpResponse(release_bytes(found), "application/zip", headers=headers)


def payment_list(actor: Actor, study: Study, kind: str, form: PayListForm) -> HttpResponse:
    if kind not in KINDS or not (setup := setup_of(study)):
        raise Http404
    try:
        name, text = take_payment_list(actor, setup, kind, form)
    except Refusal as refusal:
        return NoFile(str(refusal), 400)
    return HttpResponse(text, "text/plain; charset=utf-8", headers=_attachment(f"{study.name}-{name}.txt"))
