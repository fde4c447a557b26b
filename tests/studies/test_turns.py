from dataclasses import replace
from itertools import permutations

import pytest

from annotation.quality.exercise_files import load_exercises
from annotation.queue import answers, assignments
from eqbench.errors import Refusal
from eqbench.shapes import checked
from eqbench.studies.items.tuning_split import set_aside
from eqbench.studies.loading.load import load_files, load_records
from eqbench.studies.rubrics.rubric import Rubric
from eqbench.studies.transcripts.shown import shown_text
from tests.installation import write_jsonl
from tests.support import item, make_raters, score
from tests.turns import ON_A_TURN, TURN_RUBRIC, messages, talk, turn_study

pytestmark = pytest.mark.django_db
MOOD = Rubric.model_validate(TURN_RUBRIC).dimension("mood")


def asked(study):
    return dict(study.items.regular().order_by("key").values_list("key", "dimension_keys"))


def work_through(rater):
    keys = []
    while not isinstance(claim := assignments.next_assignment(rater), assignments.Empty):
        answers.submit(rater, claim.assignment.pk, ON_A_TURN if claim.text.turn else {"overall": 3})
        keys.append(claim.assignment.item.key)
    return keys


def test_each_reply_is_an_item_that_shows_nothing_after_it():
    study = turn_study(1, turns=2)
    assert asked(study) == {"c0": ["overall"], "c0@1": ["warmth", "mood"], "c0@2": ["warmth", "mood"]}
    shown = {one.key: shown_text(study, one.pk).messages for one in study.items.all()}
    assert shown == {"c0": messages("c0", 2), "c0@1": messages("c0")[:2], "c0@2": messages("c0")[:4]}


def test_texts_subsets_and_ratings_come_in_any_order():
    subset = replace(item("c", text=""), dimensions=("warmth",))
    parts = [[talk("c", 2)], [subset], [score("c@2", "ann", 4), score("c", "ann", 3, turn=1)]]
    for number, order in enumerate(permutations(parts)):
        study = turn_study(name=f"s{number}")
        for part in order:
            load_records(study, part)
        assert asked(study) == {"c@1": ["warmth"], "c@2": ["warmth"]}
        assert set(study.items.regular().values_list("has_text", "missing", "turn_words")) == {(True, 2, 3)}


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([score("c0", "ann", 4)], "warmth is about one reply. Say which"),
        ([score("c0@1", "ann", 4, dimension="overall")], "about a whole conversation, and c0@1 is a turn"),
        ([score("c0@4", "ann", 4)], "turn 4 of c0 is rated, and its last turn is 3"),
        ([score("c0@1", "ann", 4, turn=2)], "the item is c0@1, and the turn is 2"),
        ([talk("me@3")], "cannot be a conversation's id"),
        ([score("c0@1", "ann", 4, is_own=True)], "only a person in a first-person study"),
    ],
)
def test_what_does_not_fit_a_turn_is_refused(records, message):
    study = turn_study(1)
    with pytest.raises(Refusal, match=message):
        load_records(study, records)
    assert study.items.count() == 4


def test_a_file_may_give_the_turn_in_a_column(tmp_path):
    (path := tmp_path / "r.csv").write_text(
        'Item;Turn;Rater;Kind;Dimension;Value\nc0;2;ann;human;Mood;"SAD: 3, glad:1"\nc0;;ann;human;overall;2\n'
    )
    load_files(study := turn_study(1), [path])
    assert dict(study.raters.get().ratings.values_list("item__key", "scores")) == {
        "c0@2": {"mood": "glad:1; sad:3"},
        "c0": {"overall": 2},
    }


@pytest.mark.parametrize(
    "given",
    [
        "sad:3; glad",
        "GLAD | Sad : 3",
        {"sad": 3, "glad": None},
        ["glad", "sad:3"],
        [{"tag": "sad", "intensity": 3}, "glad"],
    ],
)
def test_tags_are_stored_in_one_spelling(given):
    assert MOOD.check(given) == "glad; sad:3"
    assert MOOD.check([]) == MOOD.check("None") == "none"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("happy", "not among the tags"),
        ("sad:8", "run from 1 to 7"),
        ("sad:1;sad:2", "two intensities"),
        (3, "not among"),
        ({"sad": True}, "run from"),
    ],
)
def test_bad_tags_are_refused(given, message):
    with pytest.raises(Refusal, match=message):
        MOOD.check(given)


@pytest.mark.parametrize(
    ("rubric", "dimension", "message"),
    [
        ({}, {"tags": ["a:b"]}, "reserved word, or holds"),
        ({}, {"tags": ["None"]}, "reserved word"),
        ({}, {"tags": ["a", "A"]}, "occurs twice"),
        ({}, {"choices": ["a", "b"], "intensity": {"min": 1, "max": 3}}, "an intensity needs tags"),
        ({}, {"choices": ["a", "b"], "labels": {"c": "C"}}, "none of the choices"),
        ({"unit": "pair"}, {"choices": ["A", "B"], "unit": "turn"}, "no unit of their own"),
        ({"unit": "reply"}, {"choices": ["A", "B"]}, "unit must be 'transcript', 'turn' or 'pair'"),
        ({}, {"choices": ["A", "B"], "unit": "pair"}, "dimension 1 .*: unit must be 'transcript' or 'turn'"),
        ({"design": "first_person"}, {"tags": ["a"]}, "needs a part"),
        ({"design": "first_person"}, {"tags": ["a"], "part": "shift"}, 'needs unit = "turn" and tags'),
    ],
)
def test_a_rubric_that_cannot_work_is_refused(rubric, dimension, message):
    with pytest.raises(Refusal, match=message):
        checked(Rubric, rubric | {"dimensions": [{"key": "k", "question": "?", **dimension}]}, "r.toml")


def test_a_rater_goes_through_each_conversation_in_order_and_everything_gets_rated():
    study = turn_study(12, ratings_per_item=2)
    for rater in make_raters(study, 2):
        keys = work_through(rater)
        assert keys == [whole + turn for whole in keys[3::4] for turn in ("@1", "@2", "@3", "")]
    assert not study.items.filter(missing__gt=0).exists()


def test_nobody_gets_a_turn_after_reading_past_it():
    study = turn_study(1, ratings_per_item=1)
    first, second, third = make_raters(study, 3)
    held = assignments.next_assignment(first).assignment
    assert work_through(second) == ["c0@2", "c0@3", "c0"]
    answers.skip(first, held.pk, "skipped")
    assert (work_through(second), work_through(third)) == ([], ["c0@1"])


def test_a_distressing_turn_spares_the_rater_the_rest_of_its_conversation():
    [rater] = make_raters(turn_study(1), 1)
    answers.skip(rater, assignments.next_assignment(rater).assignment.pk, "distressing")
    assert assignments.next_assignment(rater) == assignments.Empty.FINISHED


def test_the_human_sample_and_the_tuning_split_take_whole_conversations():
    study = turn_study(10, human_sample=4)
    set_aside(study, 1)
    for chosen, conversations in ((study.items.filter(wanted__gt=0), 4), (study.items.filter(for_tuning=True), 1)):
        assert (chosen.count(), chosen.values("transcript").distinct().count()) == (4 * conversations, conversations)


def test_an_exercise_is_the_last_reply_and_the_rest_of_its_conversation_leaves_the_queue(tmp_path):
    study = turn_study()
    load_exercises(
        study,
        [write_jsonl(tmp_path / "e.jsonl", [{"id": "e", "messages": messages("e"), "answers": ON_A_TURN}])],
        "hidden",
    )
    assert (study.exercises.get().item.key, asked(study)) == ("e@3", {})
