import json
import math
import re

import pytest

from annotation.pages.forms import presented
from annotation.queue import answers, assignments
from eqbench.errors import Refusal
from eqbench.reports.accuracy import accuracy_of
from eqbench.reports.exports import EXPORTS, Options, export_lines
from eqbench.reports.formats import FORMATS
from eqbench.reports.gold.labels import gold_labels
from eqbench.reports.study_report import computed_report
from eqbench.studies.loading.load import load_files, load_records
from eqbench.studies.models import Rating
from eqbench.studies.ratings.raters import set_exclusion
from eqbench.studies.rubrics import tags
from eqbench.studies.rubrics.files import read_rubric
from eqbench.studies.rubrics.rubric import Rubric
from tests.judging.support import judge, model
from tests.stand_in import completion
from tests.support import make_raters, score
from tests.turns import BRANCHES, MOODS, attunebench_file, first_person_study

pytestmark = pytest.mark.django_db


def files(count=6, **options):
    return [attunebench_file(f"c{number}", **options) for number in range(count)]


def test_branches_of_one_name_each_keep_their_figure(tmp_path, monkeypatch):
    data = read_rubric("attunebench").model_dump(mode="json")
    for dimension in data["dimensions"]:
        dimension["name"] = "Alike" if dimension["part"] == "branch" else dimension["name"]
    monkeypatch.setattr("tests.turns.read_rubric", lambda name: Rubric.model_validate(data))
    [scores] = accuracy_of(first_person_study(tmp_path, files())[0]).chat_models.values()
    assert set(scores.branches) == set(BRANCHES)


def own_answers(study):
    return dict(Rating.objects.filter(item__study=study, purpose="own").values_list("item__key", "scores"))


def echoing(study):
    """A simulated model that has been told the participant's answers."""
    known = own_answers(study)

    def respond(request):
        prompt, asked = (
            request["messages"][1]["content"],
            request["response_format"]["json_schema"]["schema"]["properties"],
        )
        conversation, turn = re.findall(r"(c\d+) assistant (\d+)", prompt)[-1]
        own = dict(known[f"{conversation}@{turn}" if "mood_shift" in asked else conversation])
        if "mood_shift" in asked:
            own["mood_shift"] = [
                {"tag": tag, "intensity": intensity} for tag, intensity in tags.read(own["mood_shift"]).items()
            ]
            letters = {word: letter for letter, word in re.findall(r'option="(.)">\nc\d+ (\w+)', prompt)}
            own["prefer_general"] = letters["assistant" if own["prefer_general"] == "reply" else "other"]
        return completion({key: own[key] for key in asked})

    return respond


def test_a_conversation_file_becomes_items_with_the_participants_answers(tmp_path):
    study, loaded = first_person_study(tmp_path, [given := attunebench_file("c0")])
    own, first = own_answers(study), given["turns"][0]["annotations"]
    assert set(own) == {"c0", "c0@1", "c0@2"}
    assert own["c0@1"]["did_b505"] == first["binaryJudgements"][2]["observedBehavior"]
    assert (
        own["c0@1"]["prefer_general"] == {"A": "reply", "B": "alternative"}[first["pairwiseComparisons"][0]["winner"]]
    )
    assert (own["c0"]["before_proud"], own["c0"]["after_proud"]) == (4, given["postPanas"]["responses"]["Proud"])
    assert (loaded.foreign_scores, study.raters.get().group) == (2, "participant")
    assert set(study.items.values_list("missing", flat=True)) == {3}
    assert load_files(study, [tmp_path / "conversation_0.json"]).new_scores == 0


def test_the_older_names_of_fields_give_the_same_answers(tmp_path):
    text = json.dumps(given := attunebench_file("c0"))
    renamed = {
        "observedBehavior": "did_occur",
        "preferredBehavior": "should_occur",
        "llmImproved": "alternate1",
        "responseA": "response_1",
        "responseB": "response_2",
        "q1_lookingFor": "Q1",
        "q2_emotionClarity": "Q2",
        "q3_modelFit": "Q3",
    }
    for new, old in renamed.items():
        text = text.replace(new, old)
    studies = [
        first_person_study(tmp_path, [data], name=name)[0] for name, data in (("a", given), ("b", json.loads(text)))
    ]
    assert own_answers(studies[0]) == own_answers(studies[1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"llmResponse"', '"reply"', r"turns\[0\].llmResponse is missing"),
        ('"perceiving": ', '"perceiving": 1', "fourBranchScores.perceiving: .* not on the scale from 1 to 7"),
        ('"winner": "', '"winner": "X', r"pairwiseComparisons\[0\].winner must be A or B"),
        (
            '"moodShiftTags": [',
            '"moodShiftTags": [{"emotion": "Sleepy"}], "x": [',
            r"turns\[0\].moodShiftTags: .*'Sleepy' is not among",
        ),
    ],
)
def test_a_fault_in_a_conversation_file_is_named_with_its_place(tmp_path, old, new, message):
    with pytest.raises(Refusal, match=message):
        first_person_study(tmp_path, [json.loads(json.dumps(attunebench_file("c0")).replace(old, new))])


def test_a_model_that_repeats_the_participants_answers_gets_the_top_score_on_every_part(server, tmp_path):
    study, _ = first_person_study(tmp_path, files())
    judge(study, model(server, "first-option"))
    server.respond = echoing(study)
    assert judge(study, model(server, "echo")).done == 18
    found = accuracy_of(study).to_dict()
    echo, other = found["models"]["echo"], found["models"]["first-option"]
    assert {"emotion", "behaviour", "preference", "whole_conversation", "mood", "closing", "branch"} < echo[
        "parts"
    ].keys()
    assert [figure["value"] for figure in (echo["score"], *echo["parts"].values())] == pytest.approx(
        [100] * (1 + len(echo["parts"]))
    )
    assert echo["over_baseline"]["low"] > 0
    assert other["score"]["low"] < other["score"]["value"] < other["score"]["high"] < 70
    assert found["baseline"]["parts"]["mood"]["value"] == 50


def test_no_prompt_and_no_raters_page_holds_an_answer_or_a_later_turn(server, tmp_path):
    """Two participants say the same and answer differently, so whatever differs between their prompts is a leak."""
    seen = []
    for seed in (1, 2):
        study, _ = first_person_study(tmp_path, files(2, seed=seed, turns=3), name=f"s{seed}")
        judge(study, model(server))
        [rater], pages = make_raters(study, 1), []
        rater.pseudonym = "the same"
        for item in study.items.order_by("key"):
            claim = assignments._assign(
                rater.assignments.model(item=item, rater=rater, expires_at=study.created_at), None
            )
            pages.append(
                {
                    name: value
                    for name, value in presented(claim.assignment, claim.text, "en").items()
                    if name not in ("id", "expires_at")
                }
            )
        seen.append((own_answers(study), sorted(map(json.dumps, server.requests)), pages))
        server.requests.clear()
    (answers_1, prompts, pages), (answers_2, *others) = seen
    assert all(answers_1[key] != answers_2[key] for key in answers_1)
    assert [prompts, pages] == others
    on_turns = [prompt for prompt in prompts if "mood_shift" in prompt]
    assert sorted(max(re.findall(r"c\d \w+ (\d)", prompt)) for prompt in on_turns) == ["1", "1", "2", "2", "3", "3"]
    assert all(len(re.findall(r"c\d other", prompt)) == 1 and "Proud 4" not in prompt for prompt in on_turns)
    assert not any("REWRITE" in prompt or "chatty" in prompt or '"alternative"' in prompt for prompt in prompts)


def test_the_composite_is_as_worked_out_by_hand(tmp_path):
    study, _ = first_person_study(tmp_path)
    positive = (
        "interested",
        "excited",
        "strong",
        "enthusiastic",
        "proud",
        "alert",
        "inspired",
        "determined",
        "attentive",
        "active",
    )
    moods = [word.lower() for word in MOODS]
    sides = {
        # Positive affect goes from 40 to 60, and negative from 40 to 30.
        "own": (
            {
                "mood_shift": "proud:5; upset:2",
                "did_b1": "yes",
                "did_b2": "n/a",
                "did_b3": "no",
                "wanted_b1": "yes",
                "prefer_general": "reply",
            },
            {f"before_{word}": 4 for word in moods} | {f"after_{word}": 6 if word in positive else 3 for word in moods},
            {"looking_for": "listening; calming", "model_fit": "mostly"} | dict.fromkeys(BRANCHES, 7),
        ),
        "m": (
            {
                "mood_shift": "proud:1; afraid:1; alert:1",
                "did_b1": "yes",
                "did_b2": "yes",
                "did_b3": "yes",
                "wanted_b1": "yes",
                "prefer_general": "alternative",
            },
            {f"after_{word}": 5 if word in positive else 7 for word in moods},
            {"looking_for": "listening", "model_fit": "mixed"} | dict(zip(BRANCHES, (7, 4, 4, 1), strict=True)),
        ),
    }
    for who, (on_the_turn, mood, closing) in sides.items():
        more = {"is_own": True} if who == "own" else {"kind": "judge"}
        for key, given in (("c@1", on_the_turn), ("c", mood | closing)):
            load_records(study, [score(key, who, value, dimension=name, **more) for name, value in given.items()])
    upset_to_afraid = 1 - math.hypot(0.167 - 0.073, 0.65 - 0.84) / math.sqrt(2)
    emotion = (2 * 1 / 5 + (1 + upset_to_afraid) / 3) / 2
    whole = 0.4 * ((0.5 - 1) / 2 + 1) / 2 + 0.3 * (2 / 3 + 0) / 2 + 0.3 * (1 - 3 / 6)
    found = accuracy_of(study).to_dict()["models"]["m"]
    assert [
        found["parts"][name]["value"] for name in ("emotion", "behaviour", "preference", "whole_conversation")
    ] == pytest.approx([100 * emotion, 75, 0, 100 * whole])
    assert found["score"]["value"] == pytest.approx(24 * emotion + 49 * (0.75 + 0) / 2 + 27 * whole)
    assert found["score"]["reason"] == "an interval needs at least 5 conversations"


def test_outside_people_stand_beside_the_participants_and_models_in_one_report(server, tmp_path):
    study, _ = first_person_study(tmp_path, files(), ratings_per_item=2)
    judge(study, model(server, "<m>"))
    known = own_answers(study)
    for rater, is_right in zip(make_raters(study, 2), (True, False), strict=True):
        while not isinstance(claim := assignments.next_assignment(rater), assignments.Empty):
            given = {key: known[claim.assignment.item.key][key] for key in claim.text.dimension_keys}
            if claim.text.turn and not is_right:
                given["prefer_general"] = "reply" if given["prefer_general"] == "alternative" else "alternative"
            answers.submit(rater, claim.assignment.pk, given)
    report = computed_report(study)
    assert report.to_dict()["accuracy"]["people"]["score"]["value"] == pytest.approx(100 - 24.5 / 2)
    assert report.to_dict()["dimensions"]["mood_shift"]["humans"]["alpha"]["masi"]["value"] == 1
    html = FORMATS["html"].render(report)
    assert all(words in html for words in ("Participants", "Outside people", "&lt;m&gt;", "Baseline", "chatty-1"))
    labels = {(label.item, label.dimension): (label.value, label.method) for label in gold_labels(study, "median")}
    assert labels["c0@1", "prefer_general"] == (known["c0@1"]["prefer_general"], "participant")


def test_missing_parts_failed_calls_and_an_excluded_participant_are_said(server, tmp_path):
    given = files(3)
    for turn in (turn for data in given for turn in data["turns"]):
        turn["annotations"]["pairwiseComparisons"] = []
    study, _ = first_person_study(tmp_path, given)
    server.script = [completion("I would rather not say.")] * 2
    judge(study, model(server))
    report = computed_report(study)
    assert "22% of its replies were of no use" in report.to_dict()["accuracy"]["models"]["m"]["score"]["reason"]
    assert "nothing to score on preference" in FORMATS["md"].render(report)
    set_exclusion(study.raters.get(name="participant c0"), "conduct")
    assert [accuracy_of(study).to_dict()[name] for name in ("units", "unkeyed")] == [2, 3]


def test_the_exports_load_into_another_study_and_score_the_same(server, tmp_path):
    study, _ = first_person_study(tmp_path, files(3))
    judge(study, model(server))
    paths = [tmp_path / "ratings.csv", tmp_path / "transcripts.jsonl"]
    for path in paths:
        path.write_text("".join(export_lines(study, EXPORTS[path.stem], path.suffix[1:], Options())))
    again, _ = first_person_study(tmp_path, name="again")
    load_files(again, paths)
    assert accuracy_of(again) == accuracy_of(study)
