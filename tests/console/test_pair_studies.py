import csv
import io
import json
import re
import zipfile

import pytest
from django.contrib.auth.models import User
from django.test import Client

from annotation.crowd.consent import publish_consent
from annotation.models import CrowdSetup, Referral
from annotation.quality.exercises import make_exercise
from eqbench.console.queries.items import search_items
from eqbench.console.queries.monitoring import MONITOR
from eqbench.jobs.models import Job
from eqbench.jobs.running import run_job
from eqbench.reports.gold.aggregation import METHODS
from eqbench.reports.gold.labels import gold_labels
from eqbench.studies.loading.load import load_files, load_records
from eqbench.studies.models import Rating
from tests.crowd import Person
from tests.pairs import pair, pair_study
from tests.support import item, score

pytestmark = pytest.mark.django_db


def truthful(assignment):
    """For whichever side shows the stronger model."""
    a, b = (int(re.search(r"Strength (\d)", json.dumps(assignment[side]))[1]) for side in ("messages", "messages_b"))
    return {"warmth": a - b, "pick": "A" if a > b else "B"}


def test_sides_come_in_random_order_and_everything_downstream_sees_the_stored_one(admin, tmp_path):
    study = pair_study(["m1", "m4"], 21, [pair("m1", "m4", at) for at in range(21)], ratings_per_item=2)
    publish_consent(CrowdSetup.objects.create(study=study, platform="prolific", quota=30), {"en": "Terms"})
    make_exercise(study.items.get(key="m1-m4-20"), "hidden", {"warmth": -3, "pick": "B"})
    for name in "pq":
        person = Person(study, name).ready()
        while not isinstance(held := person.next(), str):
            assert not re.search(r"\bm[14]\b|swapped", json.dumps(held))
            assert person.next()["messages"] == held["messages"]
            person.rate(truthful(held))
            assert person.call("get", f"assignments/{held['id']}/").json()["rating"]["scores"] == truthful(held)
    assert {(one.sides_swapped, one.scores["warmth"], one.scores["pick"]) for one in Rating.objects.all()} == {
        (False, -3, "B"),
        (True, -3, "B"),
    }
    assert (Rating.objects.count(), "straight-lining" in json.dumps(MONITOR.current(study).to_dict())) == (42, False)
    for method in METHODS:
        assert {(one.dimension, one.value) for one in gold_labels(study, method)} == {("warmth", -3), ("pick", "B")}

    for what in ("transcripts", "pairs", "ratings"):
        (tmp_path / f"{what}.jsonl").write_text(admin.read(f"export/{what}.jsonl"))
    copy = pair_study(name="copy")
    load_files(copy, sorted(tmp_path.glob("*.jsonl")))
    again, first = (
        sorted(
            Rating.objects.for_reliability()
            .filter(item__study=one, item__status="regular")
            .values_list("item__key", "item__transcript_b__model", "sides_swapped")
        )
        for one in (copy, study)
    )
    assert (again, len(first)) == (first, 40)


def test_a_search_looks_in_what_was_said_on_either_side_and_nowhere_else():
    study = pair_study(["m1", "m2"], pairs=[pair("m1", "m2"), pair("m3", "m1"), pair("m2", "m3")])
    load_records(study, [item("m3/s0", model="m3", text='I am content:\never "100%" so_so \\o/ 😀')])

    def found(words):
        return sorted(search_items(study, words, "").values_list("key", flat=True))

    for words in ("CONTENT", '"100%"', "so_so", "\\o/", "😀"):
        assert found(words) == ["m2-m3-0", "m3-m1-0"]
    assert found("strength 2") == ["m1-m2-0", "m2-m3-0"]
    assert [found(words) for words in ("assistant", "role", "never", "strength_2", "bad%day", "b.d (", "x" * 8000)] == [
        []
    ] * 7


def test_a_disputed_pair_is_adjudicated_blind_and_released_with_both_sides(admin):
    study = pair_study(["m1", "m4"], pairs=[pair("m1", "m4")], ratings_per_item=2)
    load_records(study, [score("m1-m4-0", "p", 4), score("m1-m4-0", "q", -4)])
    admin.press("gold/", "refer", item="all")
    study.memberships.create(user=(user := User.objects.create(username="adj")), role="adjudicator")
    (adjudicator := Client()).force_login(user)
    page = adjudicator.get(case := f"/studies/pilot/cases/{Referral.objects.get().pk}/").text
    assert [word in page for word in ("Strength 1", "Strength 4", "A +4", "B +4", "m4")] == [True] * 4 + [False]
    adjudicator.post(case, {"action": "rule", "score_warmth": -2})
    [label] = csv.DictReader(admin.read("export/gold.csv").splitlines())
    assert [label[name] for name in ("value", "method", "model", "model_b")] == ["-2", "adjudication", "m1", "m4"]
    admin.press("gold/", "release", method="median")
    for job in Job.objects.all():
        run_job(job.pk)
    with zipfile.ZipFile(io.BytesIO(admin.get("releases/1.zip").getvalue())) as archive:
        everything = b"".join(map(archive.read, archive.namelist())).decode()
    assert all(word in everything for word in ("Strength 1", "Strength 4", '"model_b": "m4"', "adjudication"))
