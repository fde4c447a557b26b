import json
import re
from collections import Counter

import pytest

from annotation.pages.forms import presented
from annotation.queue import answers, assignments
from eqbench.errors import Refusal
from eqbench.llm.messages import BadReply
from eqbench.reports.accuracy import accuracy_of
from eqbench.reports.formats import FORMATS
from eqbench.reports.study_report import computed_report
from eqbench.studies.designs.answer_key import FIRST_PASS, REVISED, key_in, sample_tests
from eqbench.studies.loading.load import load_files, load_records
from eqbench.studies.plan.lifecycle import create_study
from eqbench.studies.rubrics.files import read_rubric
from judging.judges.emotion_replies import read_emotions
from tests.installation import write_jsonl
from tests.judging.support import judge, model
from tests.stand_in import completion
from tests.support import make_raters, make_study, public_data, score

pytestmark = pytest.mark.django_db
STORY = {"story": "Ida hid the key in the jar. Bo moved it to the box.", "question": "Where will Ida look?"}
EMOTIONS = ("Angry", "Calm", "Glad", "Sad")


def keyed(*files, rubric="multiple-choice", name="pilot"):
    study = create_study(name, read_rubric(rubric), seed=1)
    load_files(study, [sample_tests().get(file, file) for file in files])
    return study


def knowing(study, share=1):
    """A simulated model that finds the right option wherever it stands, on this share of the questions."""
    right = {}
    for at, transcript in enumerate(study.transcripts.order_by("key")):
        question, *options = (message["content"] for message in transcript.text.messages)
        place = "ABCDEFGH".index(key_in(transcript.details)["answer"])
        right[question] = options[place if at < share * study.transcripts.count() else place - 1]

    def respond(request):
        prompt = request["messages"][1]["content"]
        wanted = next(option for question, option in right.items() if f">\n{question}\n<" in prompt)
        return completion(
            {"answer": {text: letter for letter, text in re.findall(r'option="(.)">\n(.*)\n', prompt)}[wanted]}
        )

    return respond


def test_the_v2_formula_gives_the_published_score_from_the_results_file_in_either_order():
    files = [public_data("eqbench-v2") / name for name in ("questions.json", "Qwen-72B-Chat_results.json")]
    for name, order in (("a", files), ("b", files[::-1])):
        study = keyed(order[0], rubric="eqbench-v2", name=name)
        load_files(study, order[1:])
        found = accuracy_of(study).to_dict()["models"]["Qwen/Qwen-72B-Chat"]
        assert (round(found["score"]["value"], 1), found["items"], found["pass"]) == (80.7, 171, "first")


def test_a_run_that_gets_the_published_raw_replies_gives_the_published_score(server):
    folder = public_data("eqbench-v2")
    questions = json.loads((folder / "questions.json").read_text())
    raw = json.loads((folder / "Qwen-72B-Chat_results.json").read_text())["raw_results"]["1"]["raw_inference"]
    replies = {question["prompt"]: raw[key] for key, question in questions.items()}
    server.respond = lambda request: completion(
        f"First pass scores:\n{replies[request['messages'][0]['content']]}\nRevised scores:"
    )
    judge(study := keyed(folder / "questions.json", rubric="eqbench-v2"), model(server))
    assert round(accuracy_of(study).to_dict()["models"]["m"]["score"]["value"], 1) == 80.7
    assert not any("<score>" in transcript.text.messages[0]["content"] for transcript in study.transcripts.all())


@pytest.mark.parametrize(
    ("reply", "prompt", "read"),
    [
        ("Sad: 4\nGlad: 3\nCalm: 2\nAngry: 1", "", FIRST_PASS),
        ("**sad:** 4\n**Glad**: 3.5\nCalm: 2\nAngry: 1", "", FIRST_PASS),
        ("First pass scores:\n{0}\nCritique: fine\nRevised scores:\n{0}", "Revised scores:", FIRST_PASS + REVISED),
        ("First pass scores:\nSad: 4\nRevised scores:\n{0}", "Revised scores:", REVISED),
        ("{0}", "Revised scores:", ()),
        ("{0}\nBored: 2", "", ()),
        ("Sad: 11\nGlad: 3\nCalm: 2\nAngry: 1", "", ()),
    ],
)
def test_a_v2_reply_is_read_only_where_it_scores_just_the_four_emotions(reply, prompt, read):
    reply = reply.format("Angry: 1\nCalm: 2\nGlad: 3\nSad: 4")
    if read:
        assert read_emotions(reply, prompt, EMOTIONS) == {key: int(key[-1]) for key in read}
    else:
        with pytest.raises(BadReply, match="four emotions"):
            read_emotions(reply, prompt, EMOTIONS)


@pytest.mark.parametrize(
    ("first", "revised", "outcome"), [(12, 12, "revised"), (12, 11, "first"), (10, 0, "first"), (9, 0, None)]
)
def test_v2_counts_a_better_revision_that_is_as_readable_and_fails_a_run_under_five_sixths(first, revised, outcome):
    study, records = keyed("sample:emotions", rubric="eqbench-v2"), []
    for at, transcript in enumerate(study.transcripts.all()):
        given = {"emotion_1": "failed"} | (dict.fromkeys(FIRST_PASS, 0) if at < first else {})
        given |= dict(zip(REVISED, key_in(transcript.details).values(), strict=True)) if at < revised else {}
        records += [score(transcript.key, "m", value, kind="judge", dimension=key) for key, value in given.items()]
    load_records(study, records)
    found = accuracy_of(study).to_dict()["models"]["m"]
    if outcome:
        assert (found["pass"], found["score"]["value"] == 100) == (outcome, outcome == "revised")
    else:
        assert found["score"] == {"value": None, "reason": "25% of its replies were of no use, and the limit is 17%"}


@pytest.mark.slow
def test_options_are_shuffled_so_that_knowing_scores_and_a_favourite_place_does_not(server, tmp_path):
    rows = [
        {"context": f"Story {at}.", "question": "Why?", "answerA": "so", "answerB": "no", "answerC": "oh", "label": 1}
        for at in range(90)
    ]
    study = keyed(write_jsonl(tmp_path / "q.jsonl", rows))
    judge(study, model(server, "always-first"))
    server.respond = knowing(study, 0.8)
    judge(study, model(server, "knowing"), repeats=2)
    found = accuracy_of(study).to_dict()
    assert found["baseline"]["score"]["value"] == pytest.approx(100 / 3)
    assert (
        found["models"]["always-first"]["over_baseline"]["low"]
        < 0
        < found["models"]["always-first"]["over_baseline"]["high"]
    )
    assert [found["models"]["knowing"][name]["value"] for name in ("score", "share_of_room")] == pytest.approx([80, 70])
    assert not any("Story" in request["messages"][0]["content"] for request in server.requests)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.jsonl",
            json.dumps(
                {
                    "context": STORY["story"],
                    "question": STORY["question"],
                    "answerA": "box",
                    "answerB": "jar",
                    "label": "2",
                }
            ),
        ),
        ("a.jsonl", json.dumps(STORY | {"answerA": "box", "answerB": "jar", "correct": "B"})),
        ("a.json", json.dumps([STORY | {"options": ["box", "jar"], "answer": "Jar"}])),
        ("a.jsonl", json.dumps(STORY | {"choices": ["box", "jar"], "answer_index": 1})),
        (
            "a.jsonl",
            json.dumps(STORY | {"OPTION-A": "box", "OPTION-B": "jar", "OPTION-C": float("nan"), "ANSWER": "b"}),
        ),
        ("a.csv", "story,question,cands,answer\n{story},{question},\"['box', 'jar']\",jar\n".format(**STORY)),
        (
            "a.csv",
            "My test\n\nStory;Question;Option A;Option B;Option C;Answer\n{story};{question};box;jar;;2\n".format(
                **STORY
            ),
        ),
    ],
)
def test_each_layout_gives_the_same_question(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    question = keyed(tmp_path / name).transcripts.get()
    assert [message["content"] for message in question.text.messages] == [
        "{story}\n\n{question}".format(**STORY),
        "box",
        "jar",
    ]
    assert key_in(question.details) == {"answer": "B"}


def test_social_iqas_labels_may_come_apart_and_until_then_nothing_is_scored(tmp_path):
    rows = [STORY | {"question": f"Q{at}?", "answerA": "a", "answerB": "b", "answerC": "c"} for at in range(3)]
    study = keyed(write_jsonl(tmp_path / "dev.jsonl", rows))
    assert (accuracy_of(study).to_dict()["unkeyed"], accuracy_of(study).to_dict()["baseline"]) == (3, None)
    (labels := tmp_path / "dev-labels.lst").write_text("3\r\n1\r\n2\r\n\r\n")
    load_files(study, [labels])
    assert [key_in(transcript.details)["answer"] for transcript in study.transcripts.order_by("key")] == ["C", "A", "B"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"options": ["box", "jar"], "answer": 1}, "line 1: the answer '1' names no single option.*answer_index"),
        ({"options": ["box", "jar"], "answer": "C"}, "names no single option"),
        ({"answerA": "box", "answerB": "jar", "label": 0}, "its number from 1"),
        ({"answerA": "box", "answerC": "jar", "label": "A"}, "no gap"),
        ({"options": ["box"], "answer": "box"}, "needs 2 to 8 options"),
        ({"options": "box or jar", "answer": "box"}, "options must be a list"),
        ({"messages": [{"role": "user", "content": "Hi"}]}, "the study is a test"),
    ],
)
def test_a_question_that_cannot_be_scored_is_refused(tmp_path, row, message):
    with pytest.raises(Refusal, match=message):
        keyed(write_jsonl(tmp_path / "q.jsonl", [STORY | row]))


def test_a_test_in_the_wrong_kind_of_study_names_the_rubric_that_it_needs():
    for study, sample, needed in (
        (make_study(), "social", "multiple-choice"),
        (keyed(name="b"), "emotions", "eqbench-v2"),
    ):
        with pytest.raises(Refusal, match=f"needs a study with the rubric {needed}"):
            load_files(study, [sample_tests()[f"sample:{sample}"]])


def test_people_get_their_own_orders_and_no_key_and_show_up_a_doubtful_one(tmp_path):
    rows = [
        STORY | {"id": f"q{at}", "options": ["box", "jar", "<b>bag</b>"], "answer": "jar" if at else "box"}
        for at in range(4)
    ]
    study, orders = keyed(write_jsonl(tmp_path / "q.jsonl", rows)), Counter()
    study.items.update(wanted=12, missing=12)
    for rater in make_raters(study, 12):
        while not isinstance(claim := assignments.next_assignment(rater), assignments.Empty):
            shown = presented(claim.assignment, claim.text, "en")
            orders[tuple(shown["dimensions"][0]["choices"])] += 1
            assert "answers" not in json.dumps(shown, default=str)
            assert "<b>bag" not in shown["form_html"]
            with pytest.raises(Refusal, match="not one of the choices"):
                answers.submit(rater, claim.assignment.pk, {"answer": "D"})
            answers.submit(rater, claim.assignment.pk, {"answer": "B"})
    assert len(orders) >= 4
    report = computed_report(study)
    assert report.to_dict()["accuracy"]["people"]["score"]["value"] == 75
    [doubt] = report.to_dict()["accuracy"]["doubtful_keys"]
    assert (doubt["item"], doubt["key"], doubt["people"]) == ("q0", "box", "jar (12)")
    assert all("Doubtful keys" in FORMATS[name].render(report) for name in ("html", "md", "tex"))


def test_people_far_from_an_emotions_key_make_it_doubtful():
    study = keyed("sample:emotions", rubric="eqbench-v2")
    keys = {transcript.key: key_in(transcript.details) for transcript in study.transcripts.all()}
    keys["sample-2"]["emotion_3"] = (keys["sample-2"]["emotion_3"] + 5) % 10
    load_records(
        study,
        [
            score(item, who, value, dimension=key)
            for item, own in keys.items()
            for key, value in own.items()
            for who in "ab"
        ],
    )
    assert [doubt["item"] for doubt in accuracy_of(study).to_dict()["doubtful_keys"]] == ["sample-2"]


@pytest.mark.parametrize(("sample", "size"), [("emotions", 12), ("social", 24), ("false-belief", 24)])
def test_each_sample_loads_with_its_key_and_is_marked_as_simulated(sample, size):
    report = computed_report(
        keyed(f"sample:{sample}", rubric="eqbench-v2" if sample == "emotions" else "multiple-choice")
    )
    assert report.to_dict()["accuracy"]["items"] == size
    assert f"a model wrote {size} items" in FORMATS["md"].render(report)
