"""The console's API, operation by operation. `test_routes.py` has who may use each."""

import io
import zipfile
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.test import Client
from django.utils import timezone
from drf_spectacular.management.commands.spectacular import Command as SchemaCommand

from annotation.api.views import RaterView
from eqbench.console.models import Token
from eqbench.llm.registry import default_path
from eqbench.reports.releases.lifecycle import write_release
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import Rating
from judging.runs.job import execute_run
from tests.console.callers import Script, transcripts
from tests.crowd import Person, crowd_study
from tests.stand_in import obliging
from tests.support import conversation, make_study, score

pytestmark = pytest.mark.django_db


@pytest.mark.slow
def test_the_schema_is_valid_and_describes_every_operation(client, tmp_path):
    call_command(SchemaCommand(), validate=True, fail_on_warn=True, file=tmp_path / "s.yaml")
    paths, page = client.get("/api/schema.json").json()["paths"], client.get("/api/docs/").text
    assert 'data-schema="/api/schema.json"' in page
    assert sum(map(len, paths.values())) > 70
    assert all(one["description"] and one["security"] for methods in paths.values() for one in methods.values())


def test_a_study_is_made_with_the_pages_defaults_and_set_up_a_field_at_a_time(api):
    rubric = SimpleUploadedFile("r.toml", b'[[dimensions]]\nkey = "a"\nquestion = "A?"\nscale = { min = 1, max = 3 }')
    assert api("post", "/studies/", 201, name="pilot", rubric_file=rubric)["status"] == "draft"
    found = api("get", "")
    assert (found["ratings_per_item"], found["rubric"]["dimensions"][0]["key"]) == (3, "a")
    assert "consent_en: People need a consent text" in api("patch", "setup/", 400, platform="prolific")["detail"]
    assert "No such field" in api("patch", "setup/", 400, qouta=5)["causes"]["qouta"]
    link = api("patch", "setup/", platform="prolific", consent_en="Agree?", signed_urls=True, reward="2.50")[
        "entry_link"
    ]
    assert api("patch", "setup/", quota=5)["detail"] == "Saved the setup: quota 5."
    stored = api("get", "setup/")
    assert [stored[name] for name in ("signed_urls", "reward", "consent_en", "entry_link")] == [
        True,
        "2.50",
        "Agree?",
        link,
    ]
    assert api("post", "setup/entry-link/")["entry_link"] != link
    assert "no conversations" in api("put", "status/", 400, status="open")["detail"]


def test_files_are_tried_then_loaded_and_items_come_in_pages(api):
    study = make_study()
    assert (
        api("post", "files/", files=transcripts(*"abc"), dry_run=True)["counts"]["new_items"],
        study.items.count(),
    ) == (3, 0)
    assert api("post", "files/", 400, files=SimpleUploadedFile("x.jsonl", b"{"))["detail"].startswith("x.jsonl, line 1")
    assert api("post", "files/", files=transcripts(*"abc"))["detail"] == "Loaded 1 file: 3 new items."
    first = api("get", "items/?page_size=2")
    second = api.client.get(first["next"]).json()
    assert ([one["key"] for one in first["results"] + second["results"]], second["next"]) == (list("abc"), None)
    a, b, c = (f"items/{one['id']}/" for one in first["results"] + second["results"])
    assert api("post", f"{a}standing/", action="withdraw")["item"]["standing"] == "withdrawn"
    assert [one["key"] for one in api("get", "items/?show=withdrawn")["results"]] == ["a"]
    mended = api("post", f"{b}mended/", file=transcripts("better"))["item"]
    assert api("get", f"items/{mended['id']}/")["sides"] == [conversation("Reply better")]
    assert "warmth" in api("put", f"{c}answers/", 400, use="hidden", answers={"warmth": 9})["detail"]
    api("put", f"{c}answers/", use="hidden", answers={"warmth": 4})
    assert api("get", c)["known_answers"] == {"use": "hidden", "answers": {"warmth": 4}, "explanation": ""}
    assert api("get", "log/")["results"][0] | {"created_at": ""} == {
        "actor": "owner",
        "action": "Made c a hidden item.",
        "created_at": "",
    }


def test_a_slip_in_a_script_is_refused_and_changes_nothing(api):
    study = crowd_study()
    before, person = study.items.count(), Person(study).ready()
    assert "in the body" in api("post", "files/?dry_run=true", 400, files=transcripts("new"))["causes"]["dry_run"]
    assert "No such field" in api("get", "leaderboard/?tuning=true", 400)["detail"]
    assert "ends in a slash" in api("post", "/studies", 404, name="other")["detail"]
    rating = f"assignments/{person.next()['id']}/rating/"
    misspelt = person.call("put", rating, scores={"warmth": 4, "tone": "Kind"}, coment="Curt")
    assert (list(misspelt.json()["causes"]), study.items.count(), Rating.objects.count()) == (["coment"], before, 0)


def test_decisions_about_a_rater_and_their_pay(api):
    study = crowd_study()
    Person(study).ready().finish()
    found = api("post", "raters/search/", platform_id="P1")
    api("post", "raters/search/", 404, platform_id="P2")
    one = f"raters/{found['id']}/"
    assert [(row["version"], row["agreed"]) for row in api("get", f"{one}consents/")["results"]] == [(1, True)]
    assert (found["status"], found["rated"] > 0) == ("finished", True)
    api("put", f"{one}exclusion/", ground="speed")
    assert [row["excluded_for"] for row in api("get", "raters/")["results"]] == ["speed"]
    api("delete", f"{one}exclusion/")
    api("patch", f"{one}payment/", bonus="1.25")
    assert (api("get", f"{one}payment/"), api("get", "pay/")["approved"]) == ({"payment": "usual", "bonus": "1.25"}, 1)
    assert (api.send("get", "pay/bonuses.txt").text, api("get", "pay/")["bonuses_due"]) == ("p1,1.25\n", 1)
    api("post", "pay/paid/", lines="p1,1.25")
    assert api("get", "pay/")["bonuses_due"] == 0
    api("post", f"{one}continuation/")
    link = api("post", f"{one}link/")["link"]
    assert Client().get(link).status_code == 200
    api("delete", f"{one}link/")
    assert Client().get(link).status_code == 404
    api("post", f"{one}erasure/", 400, confirmed=False)
    api("post", f"{one}erasure/", confirmed=True, with_ratings=True)
    assert [api("get", one)[name] for name in ("status", "rated", "excluded_for")] == ["withdrawn", 0, ""]


def test_models_are_set_up_and_run(api, server):
    make_study(4)
    server.respond = obliging
    try:
        api("put", "/settings/models/", 400, text="[m]\nbase_url = 3")
        api("put", "/settings/models/", text=f'[m]\nbase_url = "{server.url}"')
        assert (server.url in api("get", "/settings/models/")["text"], api("get", "models/")["models"]) == (True, ["m"])
        [estimate] = api("post", "judge/", models=["m"], dry_run=True)["estimates"]
        assert [estimate[name] for name in ("model", "calls", "cost")] == ["m", 4, None]
        api("post", "predict/", 400, models=["m"])
        api("post", "split/", size=1)
        run = api("post", "judge/", models=["m"])["run"]["id"]
        execute_run(run)
        assert [api("get", f"runs/{run}/")[name] for name in ("state", "done")] == ["finished", 4]
        [judge] = api("get", "judges/")["results"]
        shown = api("get", f"prompt/?item=c0&judge={judge['id']}")
        assert ("Reply c0" in str(shown["prompt"]), shown["answers"][0]["state"]) == (True, "scored")
        run = api("post", "generate/", models=["m"], persona_model="m", scenarios="eqbench4", count=1)["run"]["id"]
        api("post", f"runs/{run}/cancellation/")
        assert [one["state"] for one in api("get", "runs/")["results"]] == ["cancelled", "finished"]
        assert api.send("get", "report.json?tuning=true").json()["split"]["shown"] == "tuning"
        api("post", "/studies/", 201, name="live", rubric="attunebench")
        api("patch", chat := "/studies/live/chat/", models=["m"], max_turns=7)
        api("patch", chat, min_turns=2)
        assert [api("get", chat)[name] for name in ("models", "max_turns", "min_turns", "stages")] == [["m"], 7, 2, {}]
    finally:
        default_path().unlink()


def test_a_dispute_is_decided_and_released(api):
    study = make_study(12)
    values = {f"c{n}": [1 + n % 5] * 3 for n in range(12)} | {"c0": [1, 3, 5]}
    load_records(study, [score(key, f"r{at}", one) for key, three in values.items() for at, one in enumerate(three)])
    [dispute] = api("get", "disputes/")["results"]
    assert (dispute["key"], dispute["dimensions"]) == ("c0", ["warmth"])
    api("post", "disputes/", 400, action="refer", items=[dispute["id"] + 1])
    api("post", "disputes/", action="refer", items=[dispute["id"]])
    assert "/welcome/" in api("post", "team/", name="ada", role="adjudicator")["link"]
    ada = Script(User.objects.get(username="ada"))
    case = f"cases/{ada('get', 'cases/')['results'][0]['id']}/"
    assert [one["scores"]["warmth"] for one in ada("get", case)["ratings"]] == [1, 3, 5]
    ada("put", case, scores={"warmth": 2})
    assert ada("get", case)["ruling"] == {"scores": {"warmth": 2}, "comment": ""}
    assert api("post", "releases/", 201, method="mean")["labels"] is None
    assert "being written" in api("get", "releases/1.zip", 202)["detail"]
    write_release(study.releases.get().pk)
    assert api("get", "releases/1/")["labels"] == 12
    assert "<h1>" in api.send("get", "leaderboard.html").text
    with zipfile.ZipFile(io.BytesIO(api.send("get", "releases/1.zip").getvalue())) as release:
        assert any(b"adjudication" in release.read(name) for name in release.namelist() if "labels" in name)
    assert api("get", "report/")["result"]["dimensions"]["warmth"]
    assert api("get", "plan/?hourly_pay=20")["result"] != api("get", "plan/")["result"]
    api("delete", f"team/{api('get', 'team/')['results'][0]['id']}/")
    ada("get", "cases/", 401)


def test_a_token_is_made_on_a_page_and_ends_when_revoked_or_out_of_date(admin):
    make_study()

    def make():
        page = admin.client.post("/tokens/", {"action": "make", "name": "<b>", "study": "pilot", "days": 2}).text
        assert all(text in page for text in ("&lt;b&gt;", "reads pilot, until"))
        return Client(headers={"Authorization": "Bearer " + page.split('id="secret">')[1].split("<")[0]})

    revoked, expired = make(), make()
    assert [one.get("/api/v1/studies/pilot/").status_code for one in (revoked, expired)] == [200, 200]
    admin.client.post("/tokens/", {"action": f"revoke {Token.objects.first().pk}"})
    assert expired.get("/api/v1/studies/").status_code == 200
    Token.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert [one.get("/api/v1/studies/").status_code for one in (revoked, expired, admin.client)] == [401] * 3


def test_past_the_rate_only_that_token_is_told_to_wait(monkeypatch):
    study = crowd_study()
    eager, other = Person(study).ready(), Person(study, "p2").ready()
    monkeypatch.setattr(RaterView, "requests_a_minute", 3)
    answers = [eager.call("get", "progress/") for _ in range(7)]
    waiting = next(one for one in answers if one.status_code == 429)
    assert (answers[0].status_code, 0 < int(waiting["Retry-After"]) <= 60) == (200, True)
    assert other.call("get", "progress/").status_code == 200
