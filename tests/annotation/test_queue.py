import random
from collections import Counter, defaultdict
from datetime import timedelta

import pytest
from django.db import IntegrityError, connection
from django.db.models import F
from django.utils import timezone

from annotation.models import Assignment
from annotation.queue import ahead, answers, assignments
from annotation.queue.assignments import Empty, next_assignment
from eqbench.studies.hashing import content_hash
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import Item, Rating
from tests.support import ANSWER, conversation, make_raters, make_study, score

pytestmark = pytest.mark.django_db


def take(rater):
    return next_assignment(rater).assignment


def rate(rater):
    return answers.submit(rater, take(rater).pk, ANSWER)


def wait(minutes):
    Assignment.objects.update(expires_at=F("expires_at") - timedelta(minutes=minutes))


def test_whatever_people_do_each_item_ends_with_exactly_the_wanted_ratings():
    rng = random.Random(0)
    raters = make_raters(make_study(15), 12)
    held = {}
    while raters:
        rater = rng.choice(raters)
        if rng.random() < 0.1:
            wait(21)
        if rater in held:
            assignment = held.pop(rater)
            if rng.random() < 0.1:
                answers.skip(rater, assignment, Rating.State.SKIPPED)
            else:
                answers.submit(rater, assignment, ANSWER)
        elif (claim := next_assignment(rater)) is Empty.FINISHED:
            raters.remove(rater)
        elif claim is not Empty.HELD_BY_OTHERS:
            held[rater] = claim.assignment.pk
    regular = Rating.objects.filter(state="scored", purpose="regular")
    assert Counter(regular.values_list("item__key", flat=True)) == {f"c{n}": 3 for n in range(15)}
    assert Rating.objects.filter(purpose="surplus").exists()


@pytest.mark.parametrize("lapses", [0, 0.1])
def test_so_it_does_when_they_hold_the_next_item_in_two_tabs_and_send_things_twice(lapses):
    rng, moves = random.Random(0), Counter()
    random.seed(0)
    # Each tab has the item that it shows, and perhaps the one to follow.
    tabs = {(rater, tab): (None, None) for rater in make_raters(make_study(15), 8) for tab in range(2)}
    while tabs:
        rater, _ = tab = rng.choice(list(tabs))
        (shown, held), draw = tabs[tab], rng.random()
        if rng.random() < lapses:
            wait(21)
        if not shown:
            if (claim := next_assignment(rater)) is Empty.FINISHED:
                del tabs[tab]
            elif claim is not Empty.HELD_BY_OTHERS:
                tabs[tab] = claim, None
        elif not held and draw < 0.7:
            tabs[tab] = shown, ahead.hold_next(rater, shown.assignment.pk)
        elif not held:
            answers.submit(rater, shown.assignment.pk, ANSWER)
            tabs[tab] = None, None
        else:
            request = rater, shown.assignment.pk, {"scores": ANSWER}, held.assignment.pk, timezone.now()
            *_, moved = (ahead.submit_and_move_on(*request) for _ in range(1 + (draw < 0.3)))
            tabs[tab] = moved.leased, moved.held
            moves[bool(moved.leased)] += 1
        leases = Counter(Assignment.objects.leased(timezone.now()).values_list("item", flat=True))
        assert lapses or all(leases[item] <= missing for item, missing in Item.objects.values_list("pk", "missing"))
    regular = Rating.objects.filter(purpose="regular")
    assert Counter(regular.values_list("item__key", flat=True)) == {f"c{n}": 3 for n in range(15)}
    assert lapses or Rating.objects.count() == Assignment.objects.count() == 45
    assert min(moves[True], moves[False]) > 3


def test_held_by_others_differs_from_finished():
    first, second = make_raters(make_study(1, ratings_per_item=1), 2)
    assignment = take(first)
    assert next_assignment(second) is Empty.HELD_BY_OTHERS
    answers.submit(first, assignment.pk, ANSWER)
    assert next_assignment(first) is next_assignment(second) is Empty.FINISHED


@pytest.mark.parametrize(
    "activity",
    [answers.note_activity, lambda rater, pk: answers.save_draft(rater, pk, {}), lambda rater, pk: take(rater)],
)
def test_a_lease_expires_unless_activity_renews_it(activity):
    first, second = make_raters(make_study(1, ratings_per_item=1), 2)
    assignment = take(first)
    wait(15)
    activity(first, assignment.pk)
    wait(15)
    assert next_assignment(second) is Empty.HELD_BY_OTHERS
    wait(6)
    assert take(second).item == assignment.item


def test_activity_does_not_take_back_a_place_that_another_holds():
    first, second = make_raters(make_study(1, ratings_per_item=1), 2)
    lapsed = take(first)
    wait(21)
    take(second)
    answers.note_activity(first, lapsed.pk)
    assert Assignment.objects.leased(timezone.now()).get().rater == second
    assert next_assignment(first) is Empty.HELD_BY_OTHERS


@pytest.mark.parametrize("minutes_away", [0, 600])
def test_a_rater_who_comes_back_gets_the_same_item(minutes_away):
    [rater] = make_raters(make_study(40), 1)
    assignment = take(rater)
    wait(minutes_away)
    claim = next_assignment(rater)
    assert (claim.assignment, claim.is_new) == (assignment, False)
    assert claim.assignment.expires_at > timezone.now()


def test_late_work_on_a_filled_item_is_kept_and_credited_as_surplus():
    late, prompt = make_raters(make_study(1, ratings_per_item=1), 2)
    answers.save_draft(late, take(late).pk, {"warmth": 2}, "half done")
    wait(21)
    assert rate(prompt).purpose == "regular"
    resumed = take(late)
    assert (resumed.draft_scores, resumed.draft_comment) == ({"warmth": 2}, "half done")
    assert answers.submit(late, resumed.pk, ANSWER).purpose == "surplus"
    assert assignments.progress(late).rated == 1
    assert answers.submit(late, resumed.pk, ANSWER | {"warmth": 1}).purpose == "surplus"


def test_late_work_on_an_unfilled_item_is_regular():
    [rater] = make_raters(make_study(1), 1)
    assignment = take(rater)
    wait(600)
    assert answers.submit(rater, assignment.pk, ANSWER).purpose == "regular"


@pytest.mark.parametrize("reason", answers.SKIP_REASONS)
def test_a_skipped_item_goes_to_others_and_never_back(reason):
    first, second = make_raters(make_study(1, ratings_per_item=1), 2)
    skipped = answers.skip(first, take(first).pk, reason)
    assert (skipped.state, skipped.scores, assignments.progress(first).rated) == (reason, {}, 0)
    assert next_assignment(first) is Empty.FINISHED
    assert rate(second).purpose == "regular"


def test_a_correction_supersedes_and_only_the_last_rating_takes_one():
    [rater] = make_raters(make_study(3, ratings_per_item=1), 1)
    older = take(rater)
    answers.submit(rater, older.pk, ANSWER)
    last = take(rater)
    original = answers.submit(rater, last.pk, ANSWER)
    answers.skip(rater, take(rater).pk, Rating.State.SKIPPED)
    corrected = answers.submit(rater, last.pk, ANSWER | {"warmth": 1})
    original.refresh_from_db()
    assert (original.scores, original.superseded_at is None) == (ANSWER, False)
    assert (corrected.purpose, Rating.objects.current().get(item=last.item)) == ("regular", corrected)
    with pytest.raises(answers.AlreadyAnswered, match="only your last"):
        answers.submit(rater, older.pk, ANSWER | {"warmth": 1})
    with pytest.raises(answers.AlreadyAnswered, match="cannot be skipped"):
        answers.skip(rater, last.pk, Rating.State.SKIPPED)


def test_the_database_refuses_a_second_current_rating():
    [rater] = make_raters(make_study(1), 1)
    rating = rate(rater)
    with pytest.raises(IntegrityError):
        Rating.objects.create(item=rating.item, rater=rater, scores=ANSWER)


def test_a_rating_keeps_hashes_of_the_rubric_and_the_text_shown():
    study = make_study(1)
    [rater] = make_raters(study, 1)
    rating = rate(rater)
    assert (rating.rubric_hash, rating.text_hash) == (study.rubric.digest, content_hash(conversation("Reply c0")))


def test_imported_ratings_take_places():
    study = make_study(1)
    load_records(study, [score("c0", "r1", 3), score("c0", "r2", 3), score("c0", "j", 3, kind="judge")])
    first, second = make_raters(study, 2)
    take(first)
    assert next_assignment(second) is Empty.HELD_BY_OTHERS


def test_only_the_draw_is_rated_and_rating_seals_it():
    study = make_study(30, human_sample=5)
    drawn = set(study.items.filter(wanted=3))
    [rater] = make_raters(study, 1)
    assert {rate(rater).item for _ in range(5)} == drawn
    assert next_assignment(rater) is Empty.FINISHED
    assert study.draws.get().sealed_at


def test_items_get_finished_and_co_raters_vary():
    random.seed(0)
    raters = make_raters(make_study(400), 12)
    raters_of = defaultdict(set)
    for _ in range(15):
        for rater in raters:
            raters_of[rate(rater).item_id].add(rater.pk)
    finished = [frozenset(people) for people in raters_of.values() if len(people) == 3]
    assert len(raters_of) - len(finished) <= 36
    assert len(set(finished)) > 0.7 * len(finished) > 25


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It counts the steps of SQLite's machine")
def test_the_queue_does_not_read_all_of_a_raters_answers_for_each_item():
    study = make_study(600, ratings_per_item=1)
    newcomer, veteran = make_raters(study, 2)
    load_records(study, [score(f"c{n}", veteran.name, 3) for n in range(200)])
    steps = Counter()
    for rater in (newcomer, veteran):
        connection.connection.set_progress_handler(lambda rater=rater: steps.update([rater]), 100)
        assignments.progress(rater)
    connection.connection.set_progress_handler(None, 0)
    assert 0 < steps[veteran] < 2 * steps[newcomer]
