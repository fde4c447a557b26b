import re
import uuid

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from annotation.crowd.links import invite_raters
from annotation.models import Link
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import Rating
from tests.support import ANSWER, item, make_study, score

pytestmark = pytest.mark.django_db


class RaterClient(Client):
    def __init__(self, study):
        self.study, (self.rater, self.token) = study, invite_raters(study, 1)[0]
        super().__init__(headers={"Authorization": f"Bearer {self.token}"})

    def next(self):
        return self.post(f"/api/v1/studies/{self.study.name}/assignments/")

    def send(self, assignment, what, body):
        method = self.patch if what == "draft" else self.put
        return method(f"/api/v1/assignments/{assignment}/{what}/", body, content_type="application/json")


def test_the_cycle_with_a_draft_and_a_double_submit():
    client = RaterClient(make_study(2))
    first = client.next()
    assignment = first.json()["id"]
    assert client.send(assignment, "draft", {"scores": {"warmth": 2}, "comment": "hm"}).status_code == 200
    again = client.next()
    assert (first.status_code, again.status_code, again.json()["id"]) == (201, 200, assignment)
    assert again.json()["draft"] == {"scores": {"warmth": 2}, "comment": "hm"}

    assert [client.send(assignment, "rating", {"scores": ANSWER}).status_code for _ in range(2)] == [200, 200]
    assert client.send(assignment, "draft", {"scores": {"warmth": 1}}).status_code == 200
    assert Rating.objects.get().scores == ANSWER
    following = client.next().json()
    assert following["draft"]["scores"] == {}
    assert following["progress"] == {"rated": 1, "left": 1, "correctable": assignment}


def test_nothing_to_rate_says_whether_to_come_back():
    study = make_study(1, ratings_per_item=1)
    holder, other = RaterClient(study), RaterClient(study)
    assignment = holder.next().json()["id"]
    held = other.next()
    holder.send(assignment, "rating", {"scores": ANSWER})
    done = other.next()
    assert (held.status_code, held["Queue-State"], held["Retry-After"]) == (204, "wait", "15")
    assert (done.status_code, done["Queue-State"], done.has_header("Retry-After")) == (204, "finished", False)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"scores": ANSWER | {"warmth": 9}}, "not on the scale from 1 to 5"),
        ({"scores": ANSWER | {"warmth": None}}, "warmth"),
        ({"scores": ANSWER | {"tone": "warm"}}, "not one of the choices"),
        ({"scores": ANSWER | {"\ud83d": 1}}, "unknown"),
        ({"scores": {"warmth": 3}}, "no score for tone"),
        ({"scores": [1, 2]}, "Expected a dictionary"),
        ({"scores": ANSWER, "comment": "\ud83d"}, "Surrogate"),
        ({"scores": ANSWER, "comment": "\x00"}, "Null"),
        ({"scores": ANSWER, "comment": "x" * 5001}, "5000"),
        ({}, "required"),
        ([], "Expected a dictionary"),
        ('{"scores": {"warmth": NaN}}', "JSON"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_rating_is_refused_and_the_draft_kept(body, message):
    client = RaterClient(make_study(1))
    assignment = client.next().json()["id"]
    client.send(assignment, "draft", {"scores": {"warmth": 2}})
    response = client.send(assignment, "rating", body)
    assert (response.status_code, Rating.objects.count()) == (400, 0)
    assert message in response.text
    assert client.next().json()["draft"]["scores"] == {"warmth": 2}


def test_a_token_reaches_its_own_work_only():
    study = make_study(1)
    owner, other, outsider = RaterClient(study), RaterClient(study), RaterClient(make_study(1, name="other"))
    assignment = owner.next().json()["id"]
    for client in (other, outsider):
        assert client.get(f"/api/v1/assignments/{assignment}/").status_code == 404
        for what in ("draft", "rating", "skip", "lease"):
            assert client.send(assignment, what, {} if what == "skip" else {"scores": ANSWER}).status_code == 404
    assert outsider.post("/api/v1/studies/pilot/assignments/").status_code == 404
    assert owner.send(uuid.uuid4(), "rating", {"scores": ANSWER}).status_code == 404
    assert owner.get("/studies/pilot/").status_code == owner.get("/studies/pilot/export/gold.csv").status_code == 302
    assert not Rating.objects.exists()


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Bearer ñ", "Basic abc"])
def test_without_a_valid_token_there_is_no_entry(client, header):
    make_study(1)
    assert client.post("/api/v1/studies/pilot/assignments/", headers={"Authorization": header}).status_code == 401


def test_a_stored_hash_does_not_sign_anyone_in(client):
    token = RaterClient(make_study(1)).token
    assert client.get(f"/rate/{token}/").status_code == 200
    assert client.get(f"/rate/{Link.objects.get().token_hash}/").status_code == 404


def test_no_response_gives_away_a_model_a_judge_or_another_rater():
    study = make_study(name="secret-study")
    key = "secret-model-7b__q1"
    load_records(
        study,
        [
            item(key, model="secret-model-7b", scenario="secret-scene", text="I am Secret-Model-7B.", note="secret"),
            score(key, "secret-judge", 3.14159, kind="judge", comment="secret reason"),
            score(key, "secret-person", 1, comment="secret remark"),
        ],
    )
    peer, client = RaterClient(study), RaterClient(study)
    peer.send(peer.next().json()["id"], "rating", {"scores": ANSWER | {"tone": "n/a"}, "comment": "secret too"})
    claim = client.next()
    assignment = claim.json()["id"]
    responses = [
        client.get(f"/rate/{client.token}/"),
        claim,
        *(client.send(assignment, what, {"scores": ANSWER}) for what in ("lease", "draft", "rating", "skip")),
        client.get(f"/api/v1/assignments/{assignment}/"),
        client.get("/api/v1/progress/"),
        client.options("/api/v1/assignments/"),
        client.next(),
    ]
    for response in responses:
        everything = response.serialize().decode()
        assert not re.search(rf'(?i)secret|3\.14159|"tone":"n/a"|{peer.rater.name}', everything)
        assert "no-store" in response["Cache-Control"]
    assert uuid.UUID(assignment).version == 4


def test_the_cycle_makes_the_same_queries_in_a_larger_study():
    def queries(study):
        client = RaterClient(study)
        with CaptureQueriesContext(connection) as captured:
            client.send(client.next().json()["id"], "rating", {"scores": ANSWER})
        return len(captured)

    assert queries(make_study(1)) == queries(make_study(100, name="larger"))
