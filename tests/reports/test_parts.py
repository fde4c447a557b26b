"""Only the parts of a result whose inputs changed are computed again, and the result is that of a fresh start."""

import random
from collections import ChainMap, Counter
from itertools import combinations

import pytest

from annotation.queue import answers
from annotation.queue.assignments import next_assignment
from eqbench.reports import cache
from eqbench.reports.leaderboard.study import LEADERBOARD, leaderboard
from eqbench.reports.models import CacheEntry
from eqbench.reports.parts import Parts
from eqbench.reports.study_report import PSEUDONYMOUS, computed_report, study_report
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import Rater, Rating, Study
from eqbench.studies.plan.lifecycle import note_change
from eqbench.studies.ratings.raters import erase, set_exclusion
from tests.pairs import pair, pair_study
from tests.reports.ranked import Ranked
from tests.reports.support import leaves
from tests.support import RUBRIC, item, make_raters, score
from tests.turns import talk, turn_study

pytestmark = pytest.mark.django_db
TAGS = {"key": "mood", "question": "Which moods?", "tags": ["glad", "sad"], "intensity": {"min": 1, "max": 5}}


class Happenings:
    """What can happen to a study of any kind."""

    def anyone(self, kind):
        return self.random.choice(self.study.raters.filter(kind=kind, calibrated_from=[]).order_by("pk"))

    def exclusion(self):
        rater = self.anyone("human")
        set_exclusion(rater, None if rater.excluded_for else Rater.ExclusionReason.SPEED)

    def hidden_judge(self):
        judge = self.anyone("judge")
        self.edit(self.study.raters.filter(pk=judge.pk), hidden=not judge.hidden)

    def moved_rater(self):
        self.edit(self.study.raters.filter(pk=self.anyone("human").pk), group=self.random.choice(["expert", "crowd"]))

    def calibration(self):
        self.study.raters.get_or_create(name="j2 calibrated", kind="judge", calibrated_from=["j2"])
        note_change(self.study)

    def edit(self, rows, **fields):
        rows.update(**fields)
        note_change(self.study)

    def renamed_rater(self):
        name = f"a{self.random.random()}"
        self.edit(self.study.raters.filter(pk=self.anyone("human").pk), name=name, pseudonym=name[:12])

    def other_analysis(self):
        plan = {"crowd": not self.study.crowd, "epsilon": 0.15, "threshold_data": {"min_items": 10, "margin": 0.2}}
        self.edit(Study.objects.all(), **plan)

    def other_reference(self):
        self.edit(Study.objects.all(), reference_group="expert")

    def check(self, kinds):
        for kind in kinds:
            getattr(self, kind)()
            for cached, compute in ((PSEUDONYMOUS, computed_report), (LEADERBOARD, leaderboard)):
                kept, fresh = cached.current(self.study), compute(self.study)
                assert leaves(kept.to_dict()) == pytest.approx(leaves(fresh.to_dict()), abs=1e-9), kind


class Changes(Happenings):
    """A study of transcripts with three kinds of dimension, and the things that can happen to it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.ranked = Ranked(3, 11, rubric={"dimensions": [*RUBRIC["dimensions"], TAGS]}, ratings_per_item=5)
        self.study = self.ranked.study
        for name in ("ann", "bob", "j1", "j2"):
            self.rate_all(name)

    def answer(self):
        mood = {tag: self.random.randint(1, 5) for tag in TAGS["tags"][: self.random.randint(1, 2)]}
        return {"warmth": self.random.randint(1, 5), "tone": self.random.choice(["Kind", "cold", "n/a"]), "mood": mood}

    def rate_all(self, name, keys=None, **more):
        self.ranked.rate(name, items=keys, **more)
        kind, keys = "judge" if name[0] == "j" else "human", keys or self.ranked.quality
        given = ((key, *each) for key in keys for each in self.answer().items() if each[0] != "warmth")
        load_records(self.study, [score(key, name, value, kind=kind, dimension=on, **more) for key, on, value in given])

    def some_items(self):
        return self.random.sample(sorted(self.ranked.quality), self.random.choice([5, 31, 33]))

    def at_work(self):
        [rater] = make_raters(self.study, 1)
        return rater, next_assignment(rater).assignment.pk

    def one_rating(self):
        answers.submit(*self.at_work(), self.answer())

    def skip(self):
        answers.skip(*self.at_work(), Rating.State.SKIPPED)

    def new_judge(self):
        self.rate_all(f"j{self.random.random()}", self.some_items())

    def new_group(self):
        self.rate_all(f"p{self.random.random()}", self.some_items(), group="expert")

    def repeat(self):
        self.ranked.rate("j1", items=self.some_items(), repeat=self.random.randint(1, 999))

    def one_score_replaced(self):
        (dimension, value), name = self.random.choice(list(self.answer().items())), self.random.choice(["bob", "j2"])
        record = score(
            self.some_items()[0], name, value, kind="judge" if name == "j2" else "human", dimension=dimension
        )
        load_records(self.study, [record], replace=True)

    def new_item(self):
        load_records(self.study, [item(f"a{self.random.random()}", model=self.random.choice(["", "m0"]))])

    def new_details(self):
        load_records(self.study, [item(self.some_items()[0], model="m1", scenario="s99")], replace=True)


class OfAnotherUnit(Happenings):
    """A study of pairs or of turns."""

    def __init__(self, unit, seed):
        self.random, self.is_on_pairs = random.Random(seed), unit == "pair"
        if self.is_on_pairs:
            pairs = [pair(a, b, at) for a, b in combinations(["m1", "m2", "m3"], 2) for at in range(11)]
            self.study, self.keys = pair_study(["m1", "m2", "m3"], 11, pairs), [each.key for each in pairs]
        else:
            self.study, self.keys = turn_study(), [f"c{at}@{turn}" for at in range(33) for turn in (1, 2)]
            load_records(self.study, [talk(f"c{at}", 2, model=f"m{at % 3}") for at in range(33)])
        for name in ("ann", "bob", "j1", "j2"):
            self.rate(name, self.keys)

    def answer(self, key):
        number, choice = self.random.randint, self.random.choice
        if self.is_on_pairs:
            return {(key, "warmth"): number(-5, 5), (key, "pick"): choice(["A", "tie", "B"])}
        mood = {choice(["glad", "sad"]): number(1, 7)}
        return {(key, "warmth"): number(1, 5), (key, "mood"): mood, (key.partition("@")[0], "overall"): number(1, 5)}

    def rate(self, name, keys, **more):
        kind, given = "judge" if name[0] == "j" else "human", ChainMap(*map(self.answer, keys))
        records = [score(key, name, value, kind=kind, dimension=on, **more) for (key, on), value in given.items()]
        load_records(self.study, records, replace=True)

    def one_rating(self):
        self.rate("cy", self.random.sample(self.keys, 1))

    def one_score_replaced(self):
        self.rate("j2", self.random.sample(self.keys, 1))

    def new_judge(self):
        self.rate("j0", self.keys[:31])

    def new_group(self):
        self.rate("dee", self.keys, group="expert")
        self.rate("eve", self.keys, group="expert")

    def repeat(self):
        self.rate("j1", self.keys[:9], **{"sides_swapped": True} if self.is_on_pairs else {"repeat": 1})


KINDS = [
    *("one_rating", "skip", "new_judge", "new_group", "repeat", "one_score_replaced", "new_item", "new_details"),
    *("exclusion", "hidden_judge", "moved_rater", "calibration"),
]


@pytest.mark.parametrize("seed", [0])
def test_after_any_changes_the_results_are_those_of_a_fresh_start(seed):
    changes = Changes(seed)
    changes.check(["skip", *changes.random.sample(KINDS, len(KINDS))])


@pytest.mark.parametrize(
    ("unit", "kinds"),
    [
        ("pair", ["calibration", "repeat", "one_score_replaced", "renamed_rater", "other_analysis"]),
        ("turn", ["new_group", "one_rating", "new_judge", "other_reference", "hidden_judge"]),
    ],
)
def test_so_are_those_on_pairs_and_turns_and_after_a_change_of_the_plan(unit, kinds):
    OfAnotherUnit(unit, seed=0).check(kinds)


@pytest.fixture
def computed_again(monkeypatch):
    """Returns a function that refreshes a result, and counts the parts that it computed."""
    made = []
    monkeypatch.setattr(cache, "Parts", lambda earlier: made.append(Parts(earlier)) or made[-1])

    def refresh(cached, study):
        made.clear()
        cached.current(study)
        return sum((parts.computed for parts in made), Counter())

    return refresh


def test_each_change_redoes_only_what_it_touches(computed_again):
    changes = Changes(0)

    def after(change):
        change()
        return [computed_again(cached, changes.study) for cached in (PSEUDONYMOUS, LEADERBOARD)]

    assert after(lambda: None)[0]["people"] == 3
    assert after(lambda: answers.save_draft(*changes.at_work(), {"warmth": 1})) == after(changes.skip) == [{}, {}]

    report, board = after(lambda: changes.ranked.rate("j0"))
    # It scored one dimension. There it changes the panel too, and it has no scores on the other two.
    assert (report["people"], report["judge"], report["pair of judges"], report["breakdown by model"]) == (0, 4, 2, 1)
    assert (board["people's ranking"], board["ranking"]) == (0, 2)

    report, _ = after(changes.one_rating)
    assert (report["people"], report["pair of judges"], report["all judges"], report["repeats"]) == (3, 0, 0, 0)

    report, _ = after(lambda: load_records(changes.study, [score("m0-s00", "cy", "cold", dimension="tone")]))
    assert (report["people"], report["order"]) == (1, 0)


def test_parts_that_are_no_longer_used_are_dropped_and_an_erasure_takes_them_all():
    def stored():
        return [cache._unpacked(parts) for parts in CacheEntry.objects.values_list("parts", flat=True)]

    ranked = Ranked(3, 11).by_people(2).rate("Ann Example").rate("j")
    study_report(ranked.study)
    [before] = stored()
    ranked.rate("cy", items=["m0-s00"])
    study_report(ranked.study)
    [after] = stored()
    assert (len(after), after.keys() == before.keys(), "Ann Example" in repr(after)) == (len(before), False, True)
    erase(ranked.study.raters.get(name="Ann Example"), with_ratings=False)
    assert stored() == []


def test_parts_that_this_installation_did_not_sign_are_not_loaded(settings, computed_again):
    study = Ranked(3, 11).by_people(2).study
    PSEUDONYMOUS.current(study)
    note_change(study)
    settings.SECRET_KEY = "another installation's"
    assert computed_again(PSEUDONYMOUS, study)["people"] == 1
