"""A load's short cuts give what the long ways do."""

import sys

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from eqbench.errors import Refusal
from eqbench.limits import NESTING
from eqbench.studies import readers
from eqbench.studies.hashing import canonical
from eqbench.studies.loading.load import load_files, load_records
from eqbench.studies.models import Rating
from eqbench.studies.readers.formats.json_rows import json_rows
from eqbench.studies.transcripts.messages import canonical_messages, reply_words
from tests.studies.test_large_loads import shrink
from tests.support import item, make_study, score

HEADER = "item,rater,kind,dimension,value\n"
CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code <= 0xDFFF]


def replies(*texts):
    return [{"role": "assistant", "content": text} for text in texts]


@pytest.mark.parametrize("last", [127, None])
def test_every_character_is_encoded_as_hashes_always_were(last):
    messages = replies("".join(CHARACTERS[: last and last + 1]), "", "\\\x7f")
    assert canonical_messages(messages) == canonical(messages)


def test_words_are_parted_by_every_kind_of_space_and_by_nothing_else():
    spaces = [character for character in CHARACTERS if character.isspace()]
    assert {reply_words(replies(f"{space}a{space}{space}é", "", "b")) for space in spaces} == {3}
    assert reply_words(replies("".join(set(CHARACTERS[:0x3100]).difference(spaces)))) == 1


def test_rows_of_one_rating_make_one_record_only_on_request(tmp_path):
    (path := tmp_path / "r.csv").write_text(f"{HEADER}c1,a,human,warmth,2\nc1,a,human,tone,cold\nc1,b,human,warmth,3\n")
    assert [list(one.more) for one in readers.read_files([path], joined=True)] == [[(3, "tone", "cold")], []]
    assert [(one.place.line, one.value, one.more) for one in readers.read(path)] == [
        (2, "2", ()),
        (3, "cold", ()),
        (4, "3", ()),
    ]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("c1,j,judge,warmth,9\n", "line 3: warmth"),
        ("c1,j,judge,,2\n", "line 3: the dimension is empty"),
        ("c1,j,judge,warmth,2\nc1,j,judge,Warmth,3\n", "line 4: .* 3 here and 2 in .*line 3"),
        ("c1,j,judge,warmth,4\n", "line 3: .* 4 here and 1 in the study already"),
    ],
)
def test_a_fault_among_a_ratings_rows_names_its_own_line(tmp_path, monkeypatch, rest, message):
    load_records(study := make_study(), [score("c1", "j", 1, kind="judge")])
    monkeypatch.setattr("eqbench.studies.loading.spool.CONVERSATIONS_PER_BATCH", 0)
    (path := tmp_path / "r.csv").write_text(f"{HEADER}c1,j,judge,tone,cold\n{rest}")
    with pytest.raises(Refusal, match=message):
        load_files(study, [path])


@pytest.mark.django_db
@pytest.mark.parametrize("has_rated", [False, True])
def test_scores_that_cannot_be_refused_are_not_stored_for_a_trial(monkeypatch, has_rated):
    load_records(study := make_study(), [*(item(f"c{n}") for n in range(7)), *[score("c6", "ann", 1)] * has_rated])
    shrink(monkeypatch)
    with CaptureQueriesContext(connection) as queries:
        load_records(study, [score(f"c{n}", "ann", 2) for n in range(6)])
    assert sum("INSERT INTO studies_rating" in query["sql"] for query in queries) == 2
    assert Rating.objects.filter(scores={"warmth": 2}).count() == 6


@pytest.mark.django_db
def test_long_conversations_are_stored_fewer_at_a_time(monkeypatch):
    monkeypatch.setattr("eqbench.studies.loading.spool.CHARACTERS_PER_BATCH", 25_000)
    study = make_study()
    with CaptureQueriesContext(connection) as queries:
        load_records(study, [item(f"c{n}", text=f"{n}" * 10_000) for n in range(6)])
    assert sum("INSERT INTO studies_item" in query["sql"] for query in queries) == 3


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a": ', "}")])
@pytest.mark.parametrize("innermost", ["[]", "{}", '["a", 1.5, null]', '{"a": true}'])
def test_json_is_refused_exactly_one_level_past_the_limit(opening, closing, innermost):
    def nested(levels):
        return list(
            json_rows("a.json", iter([f'{{"a": {opening * (levels - 2)}{innermost}{closing * (levels - 2)}}}']))
        )

    assert len(nested(NESTING)) == 1
    with pytest.raises(Refusal, match="nested too deeply"):
        nested(NESTING + 1)
