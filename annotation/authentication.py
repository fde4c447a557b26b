"""Signs raters in to the API by the token of their link."""

from django.contrib.auth.models import AnonymousUser
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.views import APIView

from annotation.links import rater_for
from eqbench.studies.models import Rater


class RaterToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Rater] | None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        if rater := rater_for(token.strip()):
            return AnonymousUser(), rater
        raise AuthenticationFailed("This token is not valid.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class IsRater(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        return isinstance(request.auth, Rater)
