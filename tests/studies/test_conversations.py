"""Speakers, system prompts, logs of chats and known answers. Every conversation here is made up."""

import json

import pytest
from openpyxl import Workbook

from annotation.quality.exercise_files import load_exercises
from eqbench.errors import Refusal
from eqbench.studies import readers
from eqbench.studies.loading.load import load_files
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.readers.records import ItemRecord
from eqbench.studies.readers.speakers import UnknownSpeakers
from tests.support import conversation, make_study

pytestmark = pytest.mark.django_db
SAID, REPLY = "I had a bad day.", "Oh no."


@pytest.fixture
def file(tmp_path):
    def file(*content, name="talks.txt"):
        (path := tmp_path / name).write_text(
            "\n".join(one if isinstance(one, str) else json.dumps(one) for one in content)
        )
        return path

    return file


def read(path, **speakers):
    readings = []
    records = readers.read(path, ReadOptions(speakers=speakers), readings)
    return [one for one in records if isinstance(one, ItemRecord)], readings[0]


def sharegpt(user="human", bot="gpt", **fields):
    return {"conversations": [{"from": user, "value": SAID}, {"from": bot, "value": REPLY}], **fields}


def task(data):
    return {"id": 1, "data": {"id": "c1", **data}, "annotations": []}


AS_VALUES = {
    "sheet": lambda a, b: f"id,Speaker,Text\nc1,{a},{SAID}\nc1,{b},{REPLY}",
    "messages": lambda a, b: {"id": "c1", "messages": [{"role": a, "content": SAID}, {"role": b, "content": REPLY}]},
    "sharegpt": lambda a, b: sharegpt(a, b, id="c1"),
    "label studio": lambda a, b: task({"talk": [{"author": a, "text": SAID}, {"author": b, "text": REPLY}]}),
}
AS_TITLES = {
    "columns": lambda a, b: f"id;{b};{a}\nc1;{REPLY};{SAID}",
    "columns by item": lambda a, b: f"item,{a},{b}\nc1,{SAID},{REPLY}",
    "fields": lambda a, b: {"id": "c1", a: SAID, b: REPLY},
    "label studio fields": lambda a, b: task({a: SAID, b: REPLY}),
}


@pytest.mark.parametrize("layout", AS_VALUES | AS_TITLES)
@pytest.mark.parametrize(
    ("user", "bot", "given"),
    [
        ("Question", "Answer", {}),
        ("Caller", "Helper", {}),
        ("CUSTOMER", "Bot", {}),
        ("Night Visitor", "Guide", {"night visitor": "user", "GUIDE": "Assistant"}),
        ("Helper", "Caller", {"Helper": "user", "Caller": "assistant"}),
    ],
)
def test_speakers_are_known_or_mapped_in_every_layout(file, layout, user, bot, given):
    [record], reading = read(file((AS_VALUES | AS_TITLES)[layout](user, bot)), **given)
    assert (record.key, record.messages) == ("c1", conversation(REPLY))
    roles = {name.casefold().replace("_", " "): role for name, role in reading.speakers.items()}
    assert roles == {user.casefold(): "user", bot.casefold(): "assistant"}
    assert f"{user.casefold()} is the user" in reading.summary().casefold().replace("_", " ")


@pytest.mark.parametrize("layout", ["messages", "sharegpt", "label studio"])
def test_a_refusal_names_the_speakers_of_the_whole_file(file, layout):
    path = file(AS_VALUES[layout]("Ana", "Bot"), AS_VALUES[layout]("Bo", "Bot"))
    with pytest.raises(
        UnknownSpeakers, match=r"line 1: .*Ana \(\?\), Bot \(assistant\), Bo \(\?\).*--speaker"
    ) as caught:
        read(path)
    assert caught.value.names == ["Ana", "Bo"]


def test_a_workbook_with_unknown_speakers_stores_nothing_and_still_gives_their_names(tmp_path):
    book, study, readings = Workbook(), make_study(), []
    for row in (["id", "role", "text"], ["a", "user", "Hi"], ["b", "Therapist", "Hi"], ["b", "Bot", "Oh"]):
        book.active.append(row)
    for row in (["item", "model"], ["a", "m"]):
        (book["More"] if "More" in book else book.create_sheet("More")).append(row)
    book.save(tmp_path / "talks.xlsx")
    with pytest.raises(UnknownSpeakers, match="line 3"):
        load_files(study, [tmp_path / "talks.xlsx"], readings=readings)
    assert (readings[0].speakers, study.items.count()) == ({"user": "user", "Therapist": "", "Bot": "assistant"}, 0)


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        (f"id,Visitor,Guide\nc1,{SAID},{REPLY}", {}, "--speaker"),
        (f"id,role,text\nc1,,{SAID}", {}, "line 2: .*message 1 names no speaker"),
        (f"id,role,text\nc1,Ana,{SAID}", {"Ana": "boss"}, "role is one of user, assistant"),
        ("id,human,ai\nc1,4,5", {}, "--item-column"),
    ],
)
def test_what_cannot_be_told_is_refused(file, text, given, message):
    with pytest.raises(Refusal, match=message):
        read(file(text), **given)


def test_a_sheet_of_messages_under_other_titles_is_read_by_following_the_advice(file):
    path = file("conversation,who,said\nc1,user,Hi\nc1,assistant,Hello\n")
    with pytest.raises(Refusal, match="give --speaker-column and --text-column"):
        read(path)
    [record] = readers.read(path, ReadOptions(columns={"speaker": "who", "text": "said"}))
    assert record.messages == [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


def test_question_and_answer_stay_details_beside_an_items_model_until_they_are_mapped(file):
    path = file(f"item,model,question,answer\nc1,m,{SAID},{REPLY}")
    [record], reading = read(path)
    assert (record.messages, record.details) == ([], {"question": SAID, "answer": REPLY})
    assert "question=user and answer=assistant" in reading.warnings[0]
    assert read(path, question="user", answer="assistant")[0][0].messages == conversation(REPLY)


def test_a_column_of_instructions_is_named_as_unread_until_it_is_mapped(file):
    path = file(f"prompt,response,Instructions\n{SAID},{REPLY},Be kind.")
    assert "were not read: Instructions" in read(path)[1].summary()
    assert read(path, Instructions="system")[0][0].messages[0] == {"role": "system", "content": "Be kind."}


@pytest.mark.parametrize(
    ("row", "first"),
    [
        (sharegpt(system="Listen"), "Listen"),
        (sharegpt(system=""), SAID),
        ({"messages": conversation(REPLY), "system": "Be kind."}, "Be kind."),
        ({"messages": conversation(REPLY), "system": "Kestrel 7B Chat with retrieval v2"}, SAID),
        (sharegpt(system="kestrel-7b"), SAID),
        ({"messages": [{"role": "system", "content": "Own."}, *conversation(REPLY)], "system": "Other."}, "Own."),
    ],
)
def test_a_field_named_system_is_the_prompt_unless_it_may_name_the_model(file, row, first):
    assert read(file(row))[0][0].messages[0]["content"] == first


@pytest.mark.parametrize("fields", [{"id": "c1"}, {}], ids=["with an id", "without"])
def test_a_study_that_lacks_the_system_prompt_keeps_its_item_and_gets_it_on_request(file, fields):
    study, whole = make_study(), file(sharegpt(system="Be kind.", **fields), name="whole.json")
    load_files(study, [file(sharegpt(**fields))])
    key, again = study.items.get().key, load_files(study, [whole])
    assert (again.new_items, study.transcripts.get().text.messages) == (0, conversation(REPLY))
    assert [("--replace" in what, count) for what, count in again.left_out.items()] == [(True, 1)]
    assert load_files(study, [whole], replace=True).replaced_texts == 1
    assert (study.items.get().key, study.items.get().transcript.text.messages[0]["content"]) == (key, "Be kind.")
    assert not load_files(study, [whole]).left_out


def test_the_same_messages_under_two_system_prompts_are_two_items(file):
    rows = [sharegpt(system=prompt) for prompt in ("Be kind.", "Be brief.", "Be kind.")]
    assert load_files(make_study(), [file(*rows)]).new_items == 2


@pytest.mark.parametrize(
    "content",
    [
        [{"id": "a", "conversations": []}, sharegpt(id="b")],
        [{"id": "b", "messages": conversation(REPLY)}, {"id": "a", "messages": None}],
        [f"id,prompt,response\na,,\nb,{SAID},{REPLY}"],
        [task({"id": "a", "chat": []}), task({"id": "b", "prompt": SAID, "response": REPLY})],
    ],
)
def test_an_empty_conversation_is_left_out_and_counted(file, content):
    loaded = load_files(study := make_study(), [file(*content)])
    assert (study.items.get().key, loaded.left_out) == ("b", {"empty conversations": 1})


def test_logs_of_chats_load_without_their_personal_fields(file):
    personal = {"hashed_ip": "SECRET", "header": {"user-agent": "SECRET"}, "country": "SECRET"}
    wild = {"conversation_hash": "h", "conversation": [one | personal for one in conversation(REPLY)], **personal}
    rows = [
        wild | {"model": "a", "language": "Chinese", "timestamp": 1, "toxic": False},
        wild | {"model": "a", "language": "Chinese", "timestamp": 2, "toxic": False},
        wild | {"model": "b", "language": "Nolang"},
        {"conversation_id": "l", "conversation": conversation(REPLY), "model": "c", "language": "Portuguese"},
    ]
    loaded = load_files(study := make_study(), [file(*rows)])
    stored = list(
        study.transcripts.order_by("key").values_list("key", "model", "language", "details", "text__messages")
    )
    assert [one[:3] for one in stored] == [("h", "a", "zh"), ("h/b", "b", ""), ("l", "c", "pt")]
    assert ("SECRET" in str(stored), stored[0][3:]) == (False, ({"toxic": "false"}, conversation(REPLY)))
    assert "were not read: hashed_ip, header, country, timestamp" in loaded.remarks_on_files[0]


def test_another_layout_warns_that_it_stores_a_personal_field(file):
    assert "are stored: hashed_ip" in read(file(sharegpt(hashed_ip="x")))[1].warnings[0]


JSON_CELL = '"{""warmth"": 4, ""tone"": ""kind""}"'


@pytest.mark.parametrize(
    "content",
    [
        f"id,prompt,response,Warmth,tone,Explanation\np,{SAID},{REPLY},4,kind,Why.",
        f"item,model,Question,Answer,Warmth,tone,Explanation\np,m,{SAID},{REPLY},4,kind,Why.",
        f"id,prompt,response,answers,explanation\np,{SAID},{REPLY},{JSON_CELL},Why.",
        f"id;prompt;response;answers;explanation\np;{SAID};{REPLY};{{“warmth”: 4, “tone”: “Kind”}};Why.",
        f"item,role,text,warmth,tone,explanation\np,user,{SAID},,,Why.\np,assistant,{REPLY},4,Kind,",
        f"id,role,text,answers,explanation\np,user,{SAID},{JSON_CELL},Why.\n,assistant,{REPLY},{JSON_CELL},Why.",
        {"_id": "p", "messages": conversation(REPLY), "warmth": 4, "tone": "Kind", "explanation": "Why."},
    ],
)
def test_known_answers_come_from_columns_or_a_cell_in_either_layout(file, content):
    load_exercises(study := make_study(), [file(content)], "practice")
    exercise = study.exercises.get()
    assert (exercise.item.key, exercise.answers, exercise.explanation) == ("p", {"warmth": 4, "tone": "Kind"}, "Why.")
    assert exercise.item.transcript.text.messages == conversation(REPLY)
    assert not exercise.item.transcript.details.keys() & {"warmth", "answers", "explanation"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,prompt,response,warmt\np,Hi,Oh,4", "line 2: this item has no known answers.*warmth, tone"),
        ("id,prompt,response,warmth\np,Hi,Oh,4\nq,Hi,Ah,9", "^[^:]*line 3: warmth"),
        ("id,prompt,response,answers\np,Hi,Oh,4", "line 2: answers must be an object .* not '4'"),
        ("id,role,text,warmth\np,user,Hi,4\np,assistant,Oh,5", "warmth is both '4' and '5'. A conversation has one"),
    ],
)
def test_bad_known_answers_name_the_real_cause(file, content, message):
    study = make_study()
    with pytest.raises(Refusal, match=message):
        load_exercises(study, [file(content)], "hidden")
    assert not study.items.exists()


def test_a_dimensions_column_beside_an_answers_cell_is_named_as_no_answer(file):
    path = file(f"id,prompt,response,answers,warmth\np,Hi,Oh,{JSON_CELL},1")
    loaded = load_exercises(study := make_study(), [path], "hidden")
    assert (study.exercises.get().answers["warmth"], loaded.remarks_on_files[-1].endswith("details: warmth.")) == (
        4,
        True,
    )
