"""The admin's actions, through the pages."""

import json
import re
from datetime import timedelta
from decimal import Decimal

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.test import Client

from annotation.models import CrowdSetup, Referral
from eqbench.console.actions.setup import SetupForm
from eqbench.console.queries.monitoring import MONITOR
from eqbench.jobs.models import Job
from eqbench.jobs.running import run_job
from eqbench.llm.registry import default_path
from eqbench.reports.gold.labels import gold_labels
from eqbench.reports.study_report import study_report
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import QUEUED, Study
from tests.crowd import WRONG, Person, crowd_study
from tests.support import ANSWER, conversation, item, make_study, score

pytestmark = pytest.mark.django_db


def jsonl(*records, name="t.jsonl"):
    return SimpleUploadedFile(name, "".join(json.dumps(one) + "\n" for one in records).encode())


def upload(admin, *files, **purpose):
    preview = admin.press("upload/", "preview", files=list(files), **purpose)
    batch = re.search(r'name="batch" value="([^"]+)"', preview)
    return preview, batch and (lambda: admin.press("upload/", "load", batch=batch[1], **purpose))


def test_a_study_from_an_uploaded_rubric_starts_as_a_draft(admin):
    def create(text):
        fields = {"name": "pilot", "rubric": "empathy", "ratings_per_item": 2, "lease_minutes": 5}
        return admin.client.post(
            "/new/", fields | {"rubric_file": SimpleUploadedFile("mine.toml", text)}, follow=True
        ).text

    assert ">mine.toml: dimension 1 (a): question is missing." in create(b'[[dimensions]]\nkey = "a"')
    assert "Before you open it" in create(b'[[dimensions]]\nkey = "a"\nquestion = "?"\nchoices = ["x", "y"]')
    assert "no conversations" in admin.press("overview/", "open")
    assert (Study.objects.get().status, Study.objects.get().rubric.dimensions[0].key) == ("draft", "a")


def test_an_upload_is_previewed_before_it_is_loaded_and_its_errors_name_the_users_file(admin):
    study, good = make_study(), {"id": "c1", "model": "kestrel-7b", "messages": conversation("I am kestrel-7b <b>")}
    page, load = upload(admin, jsonl(good), jsonl(good | {"id": "c2"}, {"messages": 1}, name="bad.jsonl"))
    assert (">bad.jsonl, line 2: messages must be a list" in page, load) == (True, None)
    page, load = upload(
        admin, jsonl(good), SimpleUploadedFile("r.csv", b"item;rater;kind;dimension;value\nc9;a;human;warmth;3")
    )
    assert all(text in page for text in ("2 new items", "1 new score", "I am [name hidden] &lt;b&gt;"))
    assert study.items.count() == 0
    loaded = load()
    assert all(text in loaded for text in ("Loaded 2 files", "not queued: 1 item"))
    assert (study.items.count(), "no longer here" in load()) == (2, True)


def test_exercises_are_uploaded_with_their_answers(admin):
    study, record = make_study(1, human_sample=1), {"id": "e", "messages": conversation("Hi")}
    for more, message in (
        ({}, "answers must be an object"),
        ({"answers": {"warmth": 9}}, "not on the scale"),
        ({"answers": ANSWER}, "explanation"),
    ):
        assert re.search(f"t.jsonl, line 1: .*{message}", upload(admin, jsonl(record | more), use="practice")[0])
    upload(admin, jsonl(record | {"answers": {"Warmth": "4"}}), use="hidden")[1]()
    assert (study.exercises.get().answers, study.items.get(QUEUED).key) == ({"warmth": 4}, "c0")


def test_editing_an_exercise_does_not_disturb_whoever_has_it_open(admin):
    study = crowd_study(exercises=["qualification"])
    person = Person(study).ready()
    held = person.next()
    admin.press(f"items/{study.exercises.get().item_id}/", "exercise", use="qualification", score_warmth=5)
    assert (person.next()["id"], person.next()["stage"]) == (held["id"], held["stage"])
    load_records(study, [item("otra", language="es")])
    assert "reads only Español" in admin.read("overview/")


def save_setup(admin, study, **changes):
    form = SetupForm(instance=CrowdSetup.objects.filter(study=study).first() or CrowdSetup())
    fields = {field.name: field.value() for field in form if field.value() not in (None, False) or field.value() == 0}
    return admin.press("setup/", "save", **fields | changes)


def test_the_setup_is_checked_versioned_and_logged(admin):
    study = make_study(1)
    assert "need a consent text" in save_setup(admin, study, platform="prolific")
    assert "must differ" in save_setup(admin, study, finished_code="A", no_consent_code="A")
    assert "valid URL" in save_setup(admin, study, finished_url="javascript:alert(1)")
    assert "?PROLIFIC_PID={{%PROLIFIC_PID%}}&amp;STUDY_ID" in save_setup(
        admin, study, platform="prolific", consent_en="A\nB"
    )
    assert "Saved the setup: quota 9." in save_setup(admin, study, quota=9, consent_en="A\r\nB")
    assert "consent version 2" in save_setup(admin, study, consent_es="C")
    key = CrowdSetup.objects.get().entry_key
    assert key not in admin.press("setup/", "new_link")


def test_excluding_is_reversible_requeues_leaves_pay_alone_and_shows_in_the_report(admin):
    study = crowd_study(3, ratings_per_item=2)
    Person(study, "good").ready().finish()
    Person(study, "careless").ready().finish(WRONG)
    page = f"raters/{study.participants.get(platform_id='careless').rater_id}/"
    assert "valid choice" in admin.press(page, "exclude", ground="disagrees with the judge")
    admin.press(page, "exclude", ground="speed")
    assert (study.items.filter(QUEUED).count(), admin.read("pay/approvals.txt")) == (3, "good\ncareless\n")
    Person(study, "second").ready().finish()
    report = study_report(study)
    assert (report.to_dict()["dimensions"]["warmth"]["humans"]["scores"], report.to_dict()["provisional"]) == (6, False)
    assert report.to_dict()["exclusions"]["with_them"]["warmth"]["alpha"]["value"] == pytest.approx(-1 / 3)
    assert all(text in admin.read() for text in ("With and without", "exclude 1 rater (1 for rating too fast"))
    assert [len(admin.read(f"export/{what}.jsonl").splitlines()) for what in ("ratings", "left-out")] == [12, 6]
    admin.press(page, "reinstate")
    assert (
        study_report(study).to_dict()["dimensions"]["warmth"]["humans"]["scores"],
        study_report(study).to_dict()["exclusions"],
    ) == (
        9,
        None,
    )


def test_the_overview_warns_early_and_the_table_flags_the_careless(admin):
    study = make_study(12)
    load_records(
        study,
        [score(f"c{n}", who, 1 + (n * step) % 5) for n in range(12) for who, step in (("a", 1), ("b", 4), ("c", 0))],
    )
    page = admin.read("overview/")
    assert ("People disagree on <b>Warmth" in page, "on <b>Tone" in page, "1 rater is flagged" in page) == (
        True,
        False,
        True,
    )
    assert re.findall(r">(\w)</a>.*?(straight-lining|</td>)", admin.read("raters/"), re.S)[0] == (
        "c",
        "straight-lining",
    )


def test_pay_against_the_minimum_and_bonuses_that_are_not_paid_twice(admin):
    study = crowd_study(9, reward=Decimal("3.00"), currency="GBP")
    for name, minutes in (("a", 20), ("b", 40), ("c", 300)):
        Person(study, name).ready().finish()
        study.participants.filter(platform_id=name).update(started_at=F("ended_at") - timedelta(minutes=minutes))
    Person(study, "dropout")
    for name in ("idle1", "idle2"):
        Person(study, name)
    study.participants.filter(platform_id__startswith="idle").update(
        outcome="finished", ended_at=F("started_at"), payment="hold"
    )
    assert all(text in admin.read("pay/") for text in (">4.50<", ">6.00<", "by 1.00 to reach it"))
    assert ">9.00<" in admin.read("overview/")
    CrowdSetup.objects.update(bonus_for_all=1)
    rater_of = dict(study.participants.values_list("platform_id", "rater"))
    admin.press(f"raters/{rater_of['a']}/", "pay", payment="usual", bonus="0.25")
    admin.press(f"raters/{rater_of['c']}/", "pay", payment="hold", bonus=0)
    assert (admin.read("pay/approvals.txt"), admin.read("pay/bonuses.txt")) == ("a\nb\n", "a,1.25\nb,1.00\n")
    admin.press("pay/", "paid", lines="a,1.00\r\n")
    admin.press("pay/", "paid", lines="a,0.25")
    assert ("Line 1 is not" in admin.press("pay/", "paid", lines="a,1.25"), admin.read("pay/bonuses.txt")) == (
        True,
        "b,1.00\n",
    )
    assert "Their pay" in admin.press("raters/", "find", platform_id="B")


def test_items_are_searched_and_a_flagged_one_is_withdrawn_and_restored(admin):
    study = crowd_study(0)
    load_records(study, [item("one", text="¡Qué pena!"), item("two", model="kestrel")])

    def found(query):
        return re.findall(r'items/\d+/">(\w+)', admin.read(f"items/?{query}"))

    assert (found("q=Qué pena"), found("q=KEST"), found("q=%25"), found("q=%00&show=x")) == (
        ["one"],
        ["two"],
        [],
        ["one", "two"],
    )
    Person(study).ready().skip("broken")
    [flagged], holder = found("show=flagged"), Person(study, "p2").ready()
    while f"{flagged}" != study.items.get(assignments=holder.next()["id"]).key:
        holder.rate()
    page = f"items/{study.items.get(key=flagged).pk}/"
    admin.press(page, "withdraw")
    holder.finish()
    assert (found("show=flagged"), found("show=withdrawn"), study_report(study).to_dict()["counts"]["items"]) == (
        [],
        [flagged],
        1,
    )
    assert study.items.get(key=flagged).ratings.scored().count() == 0
    admin.press(page, "restore")
    assert study.items.get(key=flagged).missing == 3


def test_a_replacement_takes_the_items_place_in_the_sample(admin):
    study = make_study(human_sample=2)
    load_records(study, [item(f"c{n}", model="ab"[n % 2], scenario="s") for n in range(10)])
    old = study.items.filter(QUEUED).first()
    before = sorted(study.items.filter(QUEUED).values_list("transcript__model", flat=True))
    admin.press(f"items/{old.pk}/", "replace")
    assert sorted(study.items.filter(QUEUED).exclude(pk=old.pk).values_list("transcript__model", flat=True)) == before
    old = study.items.filter(QUEUED).first()
    assert "one transcript" in admin.press(f"items/{old.pk}/", "correct", file=jsonl({"item": "x", "model": "m"}))
    admin.press(f"items/{old.pk}/", "correct", file=jsonl({"messages": conversation("Corrected")}))
    new = study.items.get(key=f"{old.key}~2")
    assert (new.missing, new.transcript.model, new.draw, study.draws.count()) == (3, old.transcript.model, old.draw, 1)
    assert study.items.filter(QUEUED).count() == 2


def test_extra_ratings_and_a_ruling_change_the_label_and_not_the_agreement(admin):
    study = crowd_study(0, ratings_per_item=2)
    load_records(study, [item("torn/kestrel", model="kestrel", text="Hm"), item("calm")])
    scores = [("torn/kestrel", "Ann", 1), ("torn/kestrel", "Bo", 5), ("calm", "Ann", 2), ("calm", "Bo", 3)]
    load_records(
        study,
        [score(*one, comment="Too <sweet>") for one in scores]
        + [score("torn/kestrel", "oracle", 2, kind="judge", comment="JUDGE")],
    )
    humans = study_report(study).to_dict()["dimensions"]["warmth"]["humans"]
    assert "Disputed items: 1" in admin.read("gold/")
    admin.press("gold/", "refer", item="all")
    admin.press("gold/", "extra", item=study.items.get(key="torn/kestrel").pk)
    assert study_report(study).to_dict()["provisional"] is False
    for name in "xyz":
        Person(study, name).ready().finish()

    def label():
        return next(one for one in gold_labels(study, "median") if one[:2] == ("torn/kestrel", "warmth"))

    assert (label().value, label().n_ratings) == (4, 4)
    assert study.participants.get(platform_id="x").rater.pseudonym in MONITOR.current(study).to_dict()["raters"]
    study.memberships.create(user=(user := User.objects.create(username="adj")), role="adjudicator")
    adjudicator, case = Client(), f"/studies/pilot/cases/{Referral.objects.get().pk}/"
    adjudicator.force_login(user)
    page = adjudicator.get(case).text
    assert [word in page for word in ("Too &lt;sweet", "Person 4", "JUDGE", "oracle", "kestrel", "Ann")] == [
        True
    ] * 2 + [False] * 4
    for ruling in (5, 3):
        adjudicator.post(case, {"action": "rule", "score_warmth": ruling})
    assert (label().value, label().method, Referral.objects.get().decided_at is not None) == (3, "adjudication", True)
    assert study_report(study).to_dict()["dimensions"]["warmth"]["humans"] == humans


def test_runs_are_estimated_started_and_cancelled_with_the_owners_models(admin, server, settings, tmp_path):
    settings.HOME, study = tmp_path, make_study()
    assert "No model is set up" in admin.read("runs/")
    assert "models.toml, model m: api_key is not" in admin.client.post("/models/", {"text": '[m]\napi_key = "x"'}).text
    assert not default_path().exists()
    admin.client.post("/models/", {"text": f'[m]\r\nbase_url = "{server.url}"'})
    talk = {"generate-models": "m", "generate-scenarios": "eqbench3", "generate-count": 2}
    assert ("no price given" in admin.press("runs/", "estimate generate", **talk), study.runs.count()) == (True, 0)
    admin.press("runs/", "generate", **talk)
    run_job(Job.objects.get().pk)
    assert "2 of 2 conversations" in admin.read("runs/")
    judging = {"judge-models": "m", "judge-repeats": 1, "judge-guidance": "Be fair."}
    assert "needs prices" in admin.press("runs/", "judge", **judging, **{"judge-budget": 1})
    admin.press("runs/", "judge", **judging)
    assert "Cancelled run" in admin.press("runs/", f"cancel {study.runs.get(kind='judge').pk}")
