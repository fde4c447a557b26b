"""A study's team and log, and the installation's settings files."""

from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from rest_framework import serializers

from annotation.crowd.links import link_to
from eqbench.console.actions import team as actions
from eqbench.console.actions.settings_files import FILES, SettingsFile, save_settings_file
from eqbench.console.api.operations import ADMINS, ApiRequest, Operation, paginate
from eqbench.console.api.serializers import Done
from eqbench.console.models import Role
from eqbench.web.api import StrictSerializer


class Linked(Done):
    link = serializers.CharField(allow_null=True, help_text="It is given only now.")


class Member(StrictSerializer):
    id = serializers.IntegerField()
    name = serializers.CharField(source="user.username")
    role = serializers.ChoiceField(Role.values)


class Entry(StrictSerializer):
    actor = serializers.CharField()
    action = serializers.CharField()
    created_at = serializers.DateTimeField()


class Toml(StrictSerializer):
    text = serializers.CharField(allow_blank=True)


@Operation("GET team/", ADMINS, gives=Member, paged=True)
def list_team(request: ApiRequest) -> dict[str, Any]:
    """Lists who has which role."""
    return paginate(request, request.study.memberships.select_related("user").order_by("pk"))


# An account reaches further than a token for one study does, so such a token makes none and resets none.
@Operation("POST team/", ADMINS, actions.NewMemberForm, Linked, all_studies=True)
def add_member(request: ApiRequest, form: actions.NewMemberForm) -> dict[str, Any]:
    """Adds a member, or changes their role. A new account gets a link that sets its password."""
    path = actions.add_member(request.actor, request.study, form)
    return {"link": path and link_to(request, path)}


@Operation("POST team/<int:number>/password-link/", ADMINS, gives=Linked, all_studies=True)
def reset_password(request: ApiRequest, number: int) -> dict[str, Any]:
    """Makes a link that sets a member's password."""
    member = get_object_or_404(request.study.memberships, pk=number)
    return {"link": link_to(request, actions.reset_password(request.actor, member))}


@Operation("DELETE team/<int:number>/", ADMINS, all_studies=True)
def remove_member(request: ApiRequest, number: int) -> None:
    """Takes a member off the study."""
    actions.remove_member(request.actor, get_object_or_404(request.study.memberships, pk=number))


@Operation("GET log/", ADMINS, gives=Entry, paged=True)
def list_log(request: ApiRequest) -> dict[str, Any]:
    """Lists what was changed, the newest first."""
    return paginate(request, request.study.log.order_by("-pk"))


def _settings_file(which: str) -> SettingsFile:
    if which not in FILES:
        raise Http404
    return FILES[which]


@Operation("GET settings/<slug:which>/", gives=Toml, all_studies=True, owner=True)
def get_settings(request: ApiRequest, which: str) -> dict[str, Any]:
    """Returns the TOML file of `models` or of `profiles`."""
    return {"text": _settings_file(which).read()}


@Operation("PUT settings/<slug:which>/", takes=Toml, all_studies=True, owner=True)
def save_settings(request: ApiRequest, which: str) -> None:
    """Checks the file, and replaces it."""
    save_settings_file(request.actor, _settings_file(which), request.params["text"])
