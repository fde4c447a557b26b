"""A study's team and log, and the installation's settings files."""

from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.response import Response

from eqbench.console.api.base import ADMINS, Call, operation
from eqbench.console.api.shapes import Linked, shape_of
from eqbench.console.models import Role
from eqbench.console.pages import team
from eqbench.console.pages.settings_files import FILES, SettingsFile
from eqbench.web.api import Shape

_SETTINGS = {"models": FILES["roster"], "profiles": FILES["profile"]}


class Member(Shape):
    id = serializers.IntegerField()
    name = serializers.CharField(source="user.username")
    role = serializers.ChoiceField(Role.values)


class Entry(Shape):
    actor = serializers.CharField()
    action = serializers.CharField()
    created_at = serializers.DateTimeField()


class Toml(Shape):
    text = serializers.CharField(allow_blank=True)


@operation(ADMINS, gives=Member, paged=True)
def list_team(call: Call) -> Response:
    """Who has which role."""
    return call.paged_answer(call.study.memberships.select_related("user").order_by("pk"))


# An account reaches further than a token for one study does, so such a token makes none and resets none.
@operation(ADMINS, shape_of("NewMember", team.MemberForm.base_fields), Linked, all_studies=True)
def add_member(call: Call) -> dict[str, Any]:
    """Or changes their role. A new account gets a link that sets its password."""
    return {"link": team.add(call, **call.valid(team.MemberForm).cleaned_data)}


@operation(ADMINS, gives=Linked, all_studies=True)
def reset_password(call: Call, number: int) -> dict[str, Any]:
    """Makes a link that sets a member's password."""
    return {"link": team.reset_password(call, get_object_or_404(call.study.memberships, pk=number).user)}


@operation(ADMINS, all_studies=True)
def remove_member(call: Call, number: int) -> None:
    """Takes them off the study."""
    team.remove(call, get_object_or_404(call.study.memberships, pk=number).user)


@operation(ADMINS, gives=Entry, paged=True)
def list_log(call: Call) -> Response:
    """What was changed, the newest first."""
    return call.paged_answer(call.study.log.order_by("-pk"))


def _settings_file(which: str) -> SettingsFile:
    if which not in _SETTINGS:
        raise Http404
    return _SETTINGS[which]


@operation(gives=Toml, all_studies=True, owner=True)
def get_settings(call: Call, which: str) -> dict[str, Any]:
    """The TOML file of `models` or of `profiles`."""
    return {"text": _settings_file(which).read()}


@operation(takes=Toml, all_studies=True, owner=True, atomic=False)
def save_settings(call: Call, which: str) -> None:
    """Checks the file, and replaces it."""
    call.tell(_settings_file(which).save(call.data["text"]))
