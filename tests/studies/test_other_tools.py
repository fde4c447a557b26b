"""inspect_ai 0.3.298 and Label Studio 1.23.2 wrote other_tools/, from simulated conversations and scores."""

import json
from pathlib import Path

import pytest
from openpyxl import Workbook

from eqbench.errors import Refusal
from eqbench.studies import readers
from eqbench.studies.loading.load import load_files
from eqbench.studies.models import Rating
from eqbench.studies.readers.records import ItemRecord
from tests.support import conversation, make_study, public_data

pytestmark = pytest.mark.django_db
WRITTEN = Path(__file__).parent / "other_tools"


def loaded(*paths):
    study = make_study()
    counts = load_files(study, paths)
    assert not load_files(study, paths).new_scores
    ratings = Rating.objects.order_by("item__key", "rater__name").values_list(
        "rater__name", "rater__kind", "scores", "comment"
    )
    return list(study.transcripts.order_by("key")), list(ratings), counts


@pytest.mark.parametrize("suffix", ["eval", "json"])
def test_each_epoch_of_an_inspect_log_is_a_conversation_and_each_scorer_a_judge(suffix):
    transcripts, ratings, _ = loaded(WRITTEN / f"plain.{suffix}")
    assert [(one.model, one.scenario, one.language) for one in transcripts] == [
        ("mockllm/model", "plain/1", "en-US")
    ] * 2
    assert [one["content"] for one in transcripts[0].text.messages] == [
        "I had a bad day. " * 20,
        "That sounds hard. " * 20,
    ]
    assert ratings == [("warmth", "judge", {"warmth": 3}, ""), ("warmth_judge", "judge", {"warmth": 4}, "Kind.")] * 2


@pytest.mark.parametrize("suffix", ["eval", "json"])
def test_an_auditors_log_gives_the_targets_own_dialogue_without_its_reasoning(suffix):
    [transcript], ratings, _ = loaded(WRITTEN / f"auditor.{suffix}")
    assert (transcript.model, transcript.items.get().dimension_keys) == ("mockllm/target", ["warmth"])
    assert [one["content"] for one in transcript.text.messages] == ["hola " * 60, "qué tal " * 40]
    assert [rating[:3] for rating in ratings] == [("warmth_judge", "judge", {"warmth": 4})]


def test_an_auditors_log_without_the_dialogue_is_refused(tmp_path):
    log = json.loads((WRITTEN / "auditor.json").read_text())
    log["samples"][0]["store"] = {}
    (tmp_path / "log.json").write_text(json.dumps(log))
    with pytest.raises(Refusal, match="is an auditor's"):
        loaded(tmp_path / "log.json")


@pytest.mark.parametrize("name", ["label-studio.json", "label-studio-snapshot.json"])
def test_a_label_studio_export_has_peoples_annotations_and_a_judges_predictions(name):
    transcripts, ratings, counts = loaded(WRITTEN / name)
    assert [(one.key, one.model, one.text.messages) for one in transcripts] == [
        (f"c{n}", "m", conversation(f"Reply {n}, señor")) for n in (1, 2)
    ]
    people = [rating[2:] for rating in ratings if rating[1] == "human"]
    assert people == [({"warmth": 4, "tone": "Kind"}, "Gentle."), ({"warmth": 5, "tone": "Kind"}, "")]
    assert [rating[2]["warmth"] for rating in ratings if rating[0] == "judge-1"] == [2, 3]
    assert counts.left_out == {"skipped annotations": 1}


@pytest.mark.parametrize(
    ("source", "name", "conversations", "roles"),
    [
        ("inspect", "popularity.eval", 10, ["system", "user", "assistant"]),
        ("inspect", "security-guide.json", 3, ["system", "user", "assistant"]),
        ("label-studio", "chat_data.json", 1, ["user", "assistant"] * 2),
    ],
)
def test_the_tools_own_samples(source, name, conversations, roles):
    found = [one for one in readers.read(public_data(source) / name) if isinstance(one, ItemRecord)]
    assert (len(found), [one["role"] for one in found[0].messages]) == (conversations, roles)


TALK = [
    *conversation("It, too, passes."),
    {"role": "user", "content": "Does it?"},
    {"role": "assistant", "content": "Yes"},
]


@pytest.mark.parametrize(
    "text",
    [
        'conversation,role,text\nc1,user,I had a bad day.\nc1,assistant,"It, too, passes."\nc1,user,Does '
        "it?\nc1,assistant,Yes",
        "My talks\n\nID;Turn;Speaker;Message\nc1;3;Human;Does it?\n;1;Human;I had a bad day.\n;2;AI;It, too, "
        "passes.\n;4;AI;Yes",
        "Conversation ID\tPrompt\tResponse\nc1\tI had a bad day.\tIt, too, passes.\n\t\t\nc1\tDoes it?\tYes",
    ],
)
def test_a_sheet_has_a_row_for_each_message_or_each_exchange(tmp_path, text):
    (tmp_path / "sheet.csv").write_text(text)
    assert [(one.key, one.messages) for one in readers.read(tmp_path / "sheet.csv")] == [("c1", TALK)]


def test_in_a_workbook_without_ids_each_exchange_stands_alone(tmp_path):
    book = Workbook()
    for row in (["prompt", "response", "model"], ["I had a bad day.", "Oh", "m"], ["I had a bad day.", 42, "m"]):
        book.active.append(row)
    book.save(tmp_path / "sheet.xlsx")
    assert [one.messages for one in readers.read(tmp_path / "sheet.xlsx")] == [conversation("Oh"), conversation("42")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("role,text\nuser,Hi", "line 2: with a row for each message, a column must name the conversation"),
        ("id,role,text\na,user,Hi\nb,user,Hi\na,assistant,Oh", "line 4: the rows of a do not stand together"),
        ("id,role,text\na,user,Hi\na,nurse,Oh", "line 2: .* message 2 has the role 'nurse'"),
        ("id,model,prompt,response\na,m,Hi,Oh\na,n,Hi,Ah", "model is both 'm' and 'n'"),
        pytest.param("prompt,response\nHi," + "a" * 200_001, "the limit is 200,000", id="long"),
    ],
)
def test_a_sheet_that_is_unclear_says_where(tmp_path, text, message):
    (tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(Refusal, match=message):
        list(readers.read(tmp_path / "sheet.csv"))
