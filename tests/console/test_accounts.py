import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client

from eqbench.console.accounts import first_account_token
from tests.support import make_study

pytestmark = pytest.mark.django_db
PASSWORD = "a long enough password"


def test_the_owners_account_can_be_made_once(client):
    link, fields = f"/first-account/{first_account_token()}/", {"password1": PASSWORD, "password2": PASSWORD}
    assert client.post(link[:-2] + "x/", {"username": "thief", **fields}).status_code == 404
    assert "New study" in client.post(link, {"username": "me", **fields}, follow=True).text
    assert Client().post(link, {"username": "second", **fields}).status_code == 404


def test_sign_in_is_blocked_after_five_wrong_passwords_for_a_while(client):
    User.objects.create_user("me", password=PASSWORD)

    def attempt(password, address="127.0.0.1"):
        return client.post("/sign-in/", {"username": "me", "password": password}, REMOTE_ADDR=address).status_code

    assert [attempt("wrong", f"127.0.0.{n}") for n in range(1, 6)] + [attempt(PASSWORD)] == [200] * 4 + [429, 429]
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert attempt(PASSWORD) == 302


def test_a_new_member_sets_a_password_once_and_an_existing_account_is_never_handed_over(admin):
    make_study()
    link = re.search(r"/welcome/[\w/-]+", admin.press("team/", "add", name="ann", role="researcher"))[0]
    ann = Client()
    assert (
        "pilot" in ann.post(ann.get(link).url, {"new_password1": PASSWORD, "new_password2": PASSWORD}, follow=True).text
    )
    assert "not valid" in Client().get(link, follow=True).text
    assert "exists" in admin.press("team/", "add", name="ann", role="admin")
    assert "/welcome/" not in admin.press("team/", "add", name="ann", role="admin", has_account="on")
    membership = User.objects.get(username="ann").memberships.get()
    assert "only admin" in admin.press("team/", f"remove {membership.pk}")
    admin.press("team/", "add", name="owner", role="admin", has_account="on")
    admin.press("team/", f"remove {membership.pk}")
    assert (ann.get("/studies/pilot/").status_code, "Removed ann" in admin.read("log/")) == (404, True)


def test_removing_a_member_revokes_their_unused_link(admin):
    study = make_study()
    link = re.search(r"/welcome/[\w/-]+", admin.press("team/", "add", name="ann", role="researcher"))[0]
    admin.press("team/", f"remove {study.memberships.get().pk}")
    assert "not valid" in Client().get(link, follow=True).text
