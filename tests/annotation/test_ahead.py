"""The item that is held to follow the present one."""

import random
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from annotation.crowd.consent import publish_consent
from annotation.crowd.links import revoke_links
from annotation.crowd.withdrawal import withdraw
from annotation.models import Assignment, CrowdSetup
from annotation.quality.exercises import make_exercise
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.selections import set_aside
from eqbench.studies.models import Item, Rating, Text
from eqbench.studies.plan.opening import set_status
from eqbench.studies.ratings.raters import set_exclusion
from tests.annotation.test_queue import wait
from tests.crowd import Person, crowd_study
from tests.pairs import pair, pair_study
from tests.rounds.support import Admin, tokens
from tests.rounds.test_links import call
from tests.support import ANSWER, make_study
from tests.turns import turn_study

pytestmark = pytest.mark.django_db


class Page:
    """Sends what the rater's page sends."""

    def __init__(self, token, scores=ANSWER):
        self.token, self.scores = token, scores
        self.shown = self.call("post", "assignments/").json()
        self.held = self.hold()

    def call(self, method, path, **body):
        return call(self.token, method, path, **body)

    def put(self, what, **body):
        return self.call("put", f"assignments/{self.shown['id']}/{what}/", **body)

    def hold(self):
        response = self.put("next")
        return None if response.status_code == 204 else response.json()

    def submit(self, seconds_ago=0, **body):
        checks = {each["key"]: 1 for each in self.shown["dimensions"] if each["key"] == "_extra"}
        shown = {"id": self.held["id"], "seconds_ago": seconds_ago}
        return self.put("rating", **{"scores": self.scores | checks, "next": shown} | body)

    def move_on(self, seconds_ago=0):
        if leased := self.submit(seconds_ago).json()["next"]:
            self.shown, self.held = self.held, leased["next"]
        return leased


def page_in(study, **options):
    return Page(*tokens(study, 1), **options)


def paid_page(study, name="p1"):
    return Page(Person(study, name).ready().link.split("/")[2])


def held_item():
    return Item.objects.get(pk=Assignment.objects.exclude(next_item=None).get().next_item)


def test_the_held_item_is_leased_as_it_was_shown_and_a_repeat_changes_nothing():
    page = page_in(make_study(5))
    assert page.hold() == page.held
    first, again = page.submit().json(), page.submit().json()
    assert first == again
    assert first["next"]["progress"] == {"rated": 1, "left": 4, "correctable": page.shown["id"]}
    in_hand = page.call("post", "assignments/").json()
    assert {key: in_hand[key] for key in page.held} == page.held | {"expires_at": in_hand["expires_at"]}
    assert (Rating.objects.count(), Assignment.objects.count()) == (1, 2)


def test_a_client_that_does_not_ask_is_held_nothing():
    [token] = tokens(make_study(5), 1)
    shown = call(token, "post", "assignments/").json()
    answer = call(token, "put", f"assignments/{shown['id']}/rating/", scores=ANSWER).json()
    assert (answer.keys(), Assignment.objects.get().next_item) == ({"state", "scores", "comment", "surplus"}, None)


def test_a_refused_rating_leases_nothing_and_keeps_the_hold():
    page = page_in(make_study(5))
    assert [page.submit(**body).status_code for body in ({"scores": {}}, {"version": 7})] == [400, 409]
    assert Assignment.objects.count() == 1
    assert page.move_on()


def test_others_pass_over_a_hold_until_nothing_else_is_left():
    study = make_study(3, ratings_per_item=1)
    first = page_in(study)
    second, third = page_in(study), page_in(study)
    assert second.shown["messages"] != first.held["messages"] == third.shown["messages"]
    assert (second.held, third.held, first.hold(), first.move_on()) == (None, None, None, None)
    assert Rating.objects.get().purpose == "regular"


def test_a_hold_ends_with_the_lease_that_it_follows():
    study = make_study(2, ratings_per_item=1)
    away = page_in(study)
    wait(21)
    assert away.hold() is None
    assert page_in(study).held


def test_time_counts_from_when_each_item_was_shown():
    page = page_in(make_study(5))
    Assignment.objects.update(seen_at=F("seen_at") - timedelta(seconds=100))
    ids = [page.shown["id"]]
    # No second counts twice, whatever a client says.
    ids += [page.move_on(seconds_ago)["id"] for seconds_ago in (30, 9999)]
    rows = [Assignment.objects.get(pk=pk) for pk in ids]
    assert [row.active_seconds for row in rows] == pytest.approx([70, 30, 0], abs=10)
    assert (timezone.now() - rows[1].created_at).total_seconds() == pytest.approx(30, abs=10)


CHANGES = {
    "paused": lambda study: set_status(study, "paused"),
    "closed": lambda study: set_status(study, "closed"),
    "excluded": lambda study: set_exclusion(study.raters.get(), "other"),
    "new consent": lambda study: publish_consent(study.crowd_setup, {"en": "Other terms"}),
    "lower quota": lambda study: study.participants.update(quota=1),
    "set aside": lambda study: set_aside(Actor(None, print, print), study, [held_item()]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_what_changes_meanwhile_is_checked_before_the_item_is_sent_again_or_leased(change):
    page = paid_page(study := crowd_study())
    CHANGES[change](study)
    assert (page.hold(), page.move_on()) == (None, None)
    assert (Rating.objects.count(), Assignment.objects.count()) == (1, 1)


@pytest.mark.parametrize(
    ("model", "change"),
    [(Text, {"messages": [{"role": "assistant", "content": "Other"}]}), (CrowdSetup, {"attention_every": 1})],
)
def test_an_item_is_not_leased_if_it_would_differ_from_what_was_shown(model, change):
    page = paid_page(crowd_study())
    model.objects.update(**change)
    assert page.move_on() is None


@pytest.mark.parametrize("leave", [revoke_links, lambda rater: withdraw(rater, with_ratings=False)])
def test_someone_who_has_left_gets_nothing_and_holds_nothing(leave):
    page = paid_page(study := crowd_study(2, ratings_per_item=1))
    leave(study.raters.get())
    assert [page.put("next").status_code, page.submit().status_code] == [401, 401]
    assert paid_page(study, "p2").held


def test_nothing_is_held_beyond_the_quota():
    page = paid_page(crowd_study(quota=2))
    assert page.move_on()
    assert (page.held, page.hold()) == (None, None)


def test_nothing_is_held_in_practice_or_the_qualification():
    person = Person(crowd_study(exercises=["practice", "qualification"])).ready()
    for is_held in (False, False, True):
        assert bool(Page(person.link.split("/")[2]).held) == is_held
        person.rate()


def test_no_turn_is_held():
    assert page_in(turn_study(2)).held is None


def test_nothing_is_held_in_a_round_that_the_link_is_about_to_leave():
    page = page_in(study := make_study(5))
    assert page.move_on()
    Admin().revise(study)
    set_status(study, "open")
    assert (page.hold(), page.move_on()) == (None, None)


def test_checks_fall_where_they_would_with_no_hold_and_none_makes_the_page_wait():
    study = crowd_study(20, ["hidden"] * 4, quota=12, hidden_every=3, attention_every=4)
    page = paid_page(study)
    for _ in range(11):
        assert page.held.keys() == page.shown.keys() - {"progress"}
        assert page.move_on()
    given = Assignment.objects.order_by("created_at").values_list("use", "attention_check")
    ahead = list(given)
    Rating.objects.all().delete()
    Assignment.objects.all().delete()
    for _ in range(12):
        page.shown = page.call("post", "assignments/").json()
        page.put("rating", scores=ANSWER | {"_extra": 1} if len(page.shown["dimensions"]) == 3 else ANSWER)
    assert ahead == list(given.all())
    assert [sum(map(bool, column)) for column in zip(*ahead, strict=True)] == [4, 3]


def test_a_held_pair_has_no_side_of_the_present_one_and_keeps_its_order():
    random.seed(0)
    pairs = [pair(a, b, at) for at in range(8) for a, b in (("m1", "m2"), ("m1", "m3"), ("m2", "m3"))]
    study, scores = pair_study(["m1", "m2", "m3"], 8, pairs), {"warmth": 1, "pick": "A"}
    CrowdSetup.objects.create(study=study, hidden_every=2)
    for hidden in study.items.order_by("key")[:6]:
        make_exercise(hidden, "hidden", scores, "")
    [token] = tokens(study, 1)
    study.raters.update(languages=["en"])
    page = Page(token, scores)
    for _ in range(14):
        assert page.move_on()
        assert page.call("get", f"assignments/{page.shown['id']}/").json()["messages"] == page.shown["messages"]
    scenarios = list(Assignment.objects.order_by("created_at").values_list("item__transcript__scenario", flat=True))
    assert all(map(str.__ne__, scenarios, scenarios[1:]))
    assert Assignment.objects.filter(use="hidden").count() >= 5


@pytest.mark.parametrize("is_leased", [False, True])
def test_a_held_item_can_be_flagged_before_or_after_its_lease(is_leased):
    page = page_in(make_study(2))
    item = held_item()
    if is_leased:
        page.submit()
    assert [page.put("next/flag", comment="No").status_code for _ in range(2)] == [204, 204]
    assert page.move_on() is None
    assert Rating.objects.values_list("state", "comment").get(item=item) == ("distressing", "No")
    assert page.call("post", "assignments/").headers["Queue-State"] == "finished"
