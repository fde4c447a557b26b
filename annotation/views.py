"""The rater's page. The link itself is the sign-in, so there is no session to run out."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from annotation.api import MAX_COMMENT_LENGTH
from annotation.links import rater_for
from eqbench.studies import markup
from eqbench.studies.rubric import NOT_APPLICABLE, Dimension

# A longer scale is typed as a number.
MAX_BUTTONS = 11


@require_safe
@never_cache
def rate(request: HttpRequest, token: str) -> HttpResponse:
    rater = rater_for(token)
    if rater is None:
        return render(request, "annotation/unknown_link.html", status=404)
    rubric = rater.study.rubric
    context = {
        "rubric": rubric,
        "instructions": markup.render(rubric.instructions),
        "questions": [_question(dimension) for dimension in rubric.dimensions],
        "not_applicable": NOT_APPLICABLE,
        "max_comment_length": MAX_COMMENT_LENGTH,
        "config": {
            "token": token,
            "rater": rater.name,
            "started": rater.assignments.exists(),
            "leaseSeconds": rater.study.lease.total_seconds(),
            "speakers": {**rubric.speakers.model_dump(), "system": "Background", "tool": "Tool output"},
        },
    }
    return render(request, "annotation/rate.html", context)


def _question(dimension: Dimension) -> dict[str, object]:
    options = [{"value": option, "anchor": dimension.anchors.get(str(option), "")} for option in dimension.options]
    return {
        "dimension": dimension,
        "buttons": options if dimension.choices or len(options) <= MAX_BUTTONS else [],
        "anchors": [option for option in options if option["anchor"]] if dimension.scale else [],
    }
