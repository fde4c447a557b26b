from django.contrib.auth.models import AnonymousUser
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.views import APIView

from annotation.crowd.links import rater_for
from eqbench.studies.models import Rater
from eqbench.web.api import BearerToken


class RaterToken(BearerToken):
    """The token is the last part of a rater's link."""

    scheme = "rater"

    def holder(self, token: str) -> tuple[AnonymousUser, Rater] | None:
        return (AnonymousUser(), rater) if (rater := rater_for(token)) else None


class IsRater(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        return isinstance(request.auth, Rater)
