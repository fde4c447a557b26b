"""Admits raters from a recruitment platform, and sends them back to it."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

import jwt
from django.conf import settings
from django.db import transaction

from annotation.chat.setup import chat_setup_of
from annotation.crowd.links import add_links, invite_raters
from annotation.models import CrowdSetup, Participant
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import lock_study
from eqbench.studies.ratings.raters import who_withdrew
from eqbench.studies.readers.records import PARTICIPANTS

PROLIFIC_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
# A comma or a line break in an id would add a line to a payment list, and a leading dash start a formula.
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_CLOCK_SKEW_SECONDS = 60


class NoEntry(Exception):
    """Carries the key of the phrase that says why entry is refused."""


def query_for(setup: CrowdSetup) -> str:
    """Returns the entry link's query for Prolific. Other platforms add their parameters themselves."""
    if setup.platform != CrowdSetup.Platform.PROLIFIC:
        return ""
    return "?" + "&".join(f"{name}={{{{%{name}%}}}}" for name in PROLIFIC_PARAMETERS)


def enter(setup: CrowdSetup, query: Mapping[str, str], entry_url: str) -> str:
    """Returns a token for a new rater, or for the same one again."""
    is_prolific = setup.platform == CrowdSetup.Platform.PROLIFIC
    names = ("PROLIFIC_PID", "SESSION_ID") if is_prolific else (setup.participant_parameter, setup.session_parameter)
    platform_id, session_id = (query.get(name, "").strip() if name else "" for name in names)
    if not _ID.fullmatch(platform_id) or (names[1] and not _ID.fullmatch(session_id)):
        raise NoEntry("no_id")
    if is_prolific and setup.signed_urls:
        _check_signature(query, setup.audience or entry_url)
    with transaction.atomic():
        study = setup.study
        lock_study(study)
        if known := study.participants.filter(platform_id__iexact=platform_id).first():
            # A second submission would get the completion code for no work.
            if known.session_id != session_id or not known.rater.links.filter(revoked_at=None).exists():
                raise NoEntry("took_part")
            return add_links([known.rater])[0]
        if who_withdrew(study, [platform_id]):
            raise NoEntry("withdrew")
        if study.status != Study.Status.OPEN or not setup.consent_id:
            raise NoEntry("not_open")
        chat = chat_setup_of(study)
        is_to_chat = chat and chat.plan["recruiting"]
        if chat and is_to_chat and chat.is_spent:
            raise NoEntry("not_open")
        [(rater, token)] = invite_raters(study, 1, group=PARTICIPANTS if is_to_chat else "crowd")
        study.participants.create(rater=rater, platform_id=platform_id, session_id=session_id, quota=setup.quota)
        return token


@cache
def _jwks_client(url: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(url, lifespan=3600, timeout=5)


def _check_signature(query: Mapping[str, str], audience: str) -> None:
    token = query.get("prolific_token", "")
    try:
        key = _jwks_client(settings.PROLIFIC_KEYS_URL).get_signing_key_from_jwt(token)
        # The audience is compared below, without its query.
        options = jwt.types.Options(require=["exp", "aud"], verify_aud=False)
        claims = jwt.decode(token, key, algorithms=["RS256"], options=options, leeway=_CLOCK_SKEW_SECONDS)
    except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, ValueError) as error:
        raise NoEntry("cannot_check") from error
    except jwt.PyJWTError as error:
        raise NoEntry("bad_signature") from error
    audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
    is_for_us = _bare(audience) in map(_bare, audiences)
    signed = claims.get("prolific") or {}
    if not is_for_us or any(signed.get(name) != query.get(name) for name in PROLIFIC_PARAMETERS):
        raise NoEntry("bad_signature")


def _bare(url: object) -> str:
    return str(url).partition("?")[0].rstrip("/")


class Completion(NamedTuple):
    code: str
    url: str


def completion(setup: CrowdSetup, participant: Participant, outcome: str) -> Completion | None:
    """Returns the completion code and URL, or None for an invited rater."""
    if not participant.platform_id:
        return None
    code, url = getattr(setup, f"{outcome}_code"), getattr(setup, f"{outcome}_url")
    if setup.platform == CrowdSetup.Platform.PROLIFIC:
        url = "https://app.prolific.com/submissions/complete?cc={code}"
    for blank, value in (("code", code), ("participant", participant.platform_id), ("session", participant.session_id)):
        url = url.replace(f"{{{blank}}}", quote(value))
    return Completion(code, url)
