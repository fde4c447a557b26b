"""The rater's page. The link itself is the sign-in, so there is no session to run out."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from annotation.api import MAX_COMMENT_LENGTH
from annotation.links import rater_for
from eqbench.studies import markup


@require_safe
@never_cache
def rate(request: HttpRequest, token: str) -> HttpResponse:
    rater = rater_for(token)
    if rater is None:
        return render(request, "annotation/unknown_link.html", status=404)
    rubric = rater.study.rubric.form(request.headers.get("Accept-Language", "").partition(",")[0]).wording
    context = {
        "rubric": rubric,
        "instructions": markup.render(rubric.instructions),
        "max_comment_length": MAX_COMMENT_LENGTH,
        "config": {
            "token": token,
            "rater": rater.name,
            "started": rater.assignments.exists(),
            "leaseSeconds": rater.study.lease.total_seconds(),
        },
    }
    return render(request, "annotation/rate.html", context)
