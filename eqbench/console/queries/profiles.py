"""The profiles that an account may read."""

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import Http404

from eqbench.console.accounts import role_in
from eqbench.console.models import Role
from eqbench.errors import Refusal
from eqbench.reports.profile.composite import Profiles, only, profiles
from eqbench.reports.profile.config import default_path, read_config
from eqbench.studies.models import Study


def profiles_from(user: User, studies: QuerySet[Study]) -> Profiles:
    if not default_path().exists():
        raise Refusal("No study is mapped to a capability yet.")
    readable = [study.pk for study in studies if role_in(study, user) != Role.ADJUDICATOR]
    try:
        return profiles(read_config(), Study.objects.filter(pk__in=readable), wait=False)
    except Refusal as refusal:
        if user.is_superuser:
            raise
        raise Refusal("The mapping has a fault, which the installation's owner can see.") from refusal


def profiles_of(report: Profiles, model: str) -> Profiles:
    """Returns one model's profile, or all where none is named."""
    if model and model not in report.models:
        raise Http404
    return only(report, model) if model else report
