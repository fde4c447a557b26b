"""With rotation, each item goes to one judge of the panel."""

from collections import Counter

import pytest
from scipy import stats

from eqbench.studies.models import Rating
from judging.judges.planning import JudgePlan, missing_ratings
from judging.pairing import schedule_pairs
from tests.judging.support import judge, model
from tests.pairs import pair_study
from tests.support import make_study
from tests.turns import turn_study

pytestmark = pytest.mark.django_db


def scheduled_pairs():
    study = pair_study(["m1", "m2", "m3"], 40)
    schedule_pairs(study, 80)
    return study


def shares(study, panel):
    plan = JudgePlan(models=panel, rotate=True)
    return [{missing.item_id for missing in missing_ratings(study, plan, member)} for member in panel]


@pytest.mark.parametrize("size", [2, 3, 4])
@pytest.mark.parametrize("make", [lambda: make_study(120), scheduled_pairs, lambda: turn_study(120, 2)])
def test_each_judge_gets_about_its_share_of_every_kind_of_item(server, make, size):
    study = make()
    turn_of = dict(study.items.values_list("pk", "turn"))
    assigned = shares(study, [model(server, name) for name in "wxyz"[:size]])
    assert sorted(item for share in assigned for item in share) == sorted(turn_of)
    for turn in set(turn_of.values()):
        counts = [sum(turn_of[item] == turn for item in share) for share in assigned]
        assert stats.chisquare(counts).pvalue > 0.001, (turn, counts)


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_judges_earlier_run_without_rotation_takes_no_turns_from_the_other(server, earlier):
    study, panel = turn_study(20, 1), [model(server, name) for name in "xy"]
    others_share = shares(study, panel)[1 - earlier]
    judge(study, panel[earlier])
    assert shares(study, panel)[1 - earlier] == others_share != set()


def test_two_judges_of_one_name_share_the_items(server):
    study = make_study(20)
    first, second = shares(study, [model(server, temperature=0), model(server, temperature=1)])
    assert (first & second, len(first | second)) == (set(), 20)


@pytest.mark.parametrize("make", [lambda: make_study(24), lambda: turn_study(8, 2)])
def test_a_rotation_that_release_0_1_0_began_pays_for_no_item_twice(server, make):
    study, panel = make(), [model(server, name) for name in "xy"]
    items = list(study.items.order_by("position"))
    # It gave each item to the judge whose number was the remainder of its position.
    for number, member in enumerate(panel):
        study.items.update(wanted=0)
        study.items.filter(pk__in=[item.pk for item in items[:12] if item.position % 2 == number]).update(wanted=1)
        run = judge(study, member, only="sample")
        study.runs.filter(pk=run.pk).update(plan=run.plan | {"rotate": True})
    assert judge(study, *panel, rotate=True).done == 12
    assert len(server.requests) == Rating.objects.values("item").distinct().count() == 24
    judge(study, *panel, rotate=True, repeats=2)
    assert set(Counter(Rating.objects.values_list("item", "rater")).values()) == {2}
