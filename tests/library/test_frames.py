"""A data frame, however it is held, gives what the same ratings give in a file."""

import json
import re
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

import eqbench
from eqbench.console.management.audit import _parser
from eqbench.library.keywords import AuditKeywords
from eqbench.library.wording import for_python
from tests.support import conversation

WIDE = {"item": [1, 2, 3, 4], "ann": [1, 2, 3, 3], "bo": [1, 3, None, 2], "gpt": [2, 2, 3, 1]}
WORDS = ["Seldom", "At times", "Mostly"]


def wide(**changed):
    return pd.DataFrame(WIDE | changed)


def long():
    return wide().melt("item", var_name="rater")


def hash_of(ratings, **keywords):
    return eqbench.audit(ratings, **{"judge": "gpt"} | keywords).to_dict()["data_hash"]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    path = tmp_path_factory.mktemp("ratings") / "ratings.csv"
    path.write_text("item,ann,bo,gpt\n1,1,1,2\n2,2,3,2\n3,3,,3\n4,3,2,1\n")
    return hash_of(path)


def in_words(categories=WORDS):
    words = [None if pd.isna(value) else WORDS[int(value) - 1] for value in long()["value"]]
    return long().assign(value=pd.Categorical(words, categories, ordered=True))


FRAMES = {
    "NaN": wide,
    "NA": lambda: wide().convert_dtypes(),
    "None among objects": lambda: wide(bo=pd.Series([1, 3.0, None, np.int64(2)], dtype=object)),
    "Arrow types": lambda: wide().convert_dtypes(dtype_backend="pyarrow"),
    "ids as floats": lambda: wide().astype({"item": float, "ann": "float32"}),
    "a named index": lambda: wide().set_index("item"),
    "an index that is a column too": lambda: wide().set_index("item", drop=False),
    "shuffled": lambda: wide().iloc[[2, 0, 3, 1]],
    "a MultiIndex": lambda: long().set_index(["item", "rater"]),
    "a pivot": lambda: long().pivot(index="item", columns="rater"),
    "a pivot, reset": lambda: long().pivot(index="item", columns="rater").reset_index(),
    "categories": lambda: long().astype("category"),
    "ordered words": in_words,
    "ordered raters": lambda: long().astype({"rater": pd.CategoricalDtype(["bo", "gpt", "ann"], ordered=True)}),
    "two frames": lambda: [long()[:5], pl.from_pandas(long()[5:])],
    "Polars": lambda: pl.DataFrame(WIDE),
    "Polars NaN": lambda: pl.DataFrame(WIDE | {"bo": [1.0, 3.0, float("nan"), 2.0]}),
    "Polars decimals": lambda: pl.DataFrame(WIDE).cast(pl.Decimal(5, 2)),
    "lazy": lambda: pl.LazyFrame(WIDE),
    "an Enum": lambda: pl.from_pandas(in_words()).cast({"value": pl.Enum(WORDS)}),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_gives_the_files_ratings(name, expected):
    assert hash_of(FRAMES[name]()) == expected


def test_the_users_frame_is_left_as_it_was():
    frame = wide().set_index("item")
    hash_of(frame)
    pd.testing.assert_frame_equal(frame, wide().set_index("item"))


def test_columns_raters_and_codes_may_be_numbers():
    frame = pd.DataFrame(np.array([[1, 1, 1, 2], [2, 2, -99, 2], [3, 3, 3, 1]]))
    report = eqbench.audit(frame, item_column=0, judge=3, missing=-99.0).to_dict()
    assert (list(report["judges"]), report["counts"]) == (["3"], {"items": 3, "people": 2, "judges": 1})
    assert report["data_hash"] == hash_of(frame.replace(-99, None), item_column="0", judge="3")


def test_ordered_categories_give_the_unused_points_and_the_report_says_so():
    report = eqbench.audit(in_words([*WORDS, "Ever"]), judge="gpt")
    assert report.to_dict()["data_hash"] == hash_of(wide(), scale=(1, 4))
    assert "ordered categories of 'value', lowest first: Seldom, At times, Mostly, Ever." in report.notes[-1]
    assert hash_of(in_words(), scale=WORDS[::-1]) == hash_of(long().assign(value=4 - long()["value"]))


def test_orders_that_differ_are_refused():
    frame = wide(ann=pd.Categorical([*"abab"], [*"ab"], ordered=True), bo=pd.Categorical([*"abab"], [*"ba"], True))
    with pytest.raises(eqbench.Refusal, match="'ann' and 'bo' are ordered categoricals with different categories"):
        hash_of(frame)


def test_only_the_order_of_the_chosen_dimension_counts():
    frame = in_words().rename(columns={"value": "warmth"})
    with_another = frame.assign(pace=pd.Categorical(["slow"] * 12, ["slow", "fast"], ordered=True))
    assert hash_of(with_another, dimension="warmth") == hash_of(frame)


def test_booleans_are_two_answers_and_on_a_scale_are_0_and_1():
    numbers = pd.DataFrame({"item": [1, 2, 3], "ann": [1, 0, 1], "bo": [1, 0, 0], "gpt": [0, 0, 1]})
    booleans = numbers.astype(dict.fromkeys(["ann", "bo", "gpt"], bool))
    mixed = numbers.astype({"gpt": bool})
    assert hash_of(booleans, scale=(0, 1)) == hash_of(mixed, scale=(0, 1)) == hash_of(numbers)
    assert "With scale=(0, 1), booleans are" in refusal_of(mixed, judge="gpt")
    assert hash_of(booleans) == hash_of(booleans.astype(str).replace({"True": "true", "False": "false"}))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, lambda rows: pl.DataFrame(rows).to_pandas()])
def test_messages_in_a_list_column_are_a_transcript(make, tmp_path):
    talks = [{"id": number, "model": f"m{number % 2}", "messages": conversation("é " * number)} for number in (1, 2, 3)]
    (path := tmp_path / "talks.jsonl").write_text("".join(json.dumps(talk) + "\n" for talk in talks))
    reports = [eqbench.audit(wide()[:3], items=items, judge="gpt").to_dict() for items in (make(talks), path)]
    assert reports[0] | {"assumptions": []} == reports[1] | {"assumptions": []}
    assert reports[0]["models"] == ["m0", "m1"]


def test_scores_in_a_struct_column_are_dimensions():
    flat = long().rename(columns={"value": "warmth"})
    nested = pl.from_pandas(flat).select("item", "rater", scores=pl.struct("warmth"))
    assert hash_of(nested) == hash_of(flat)


def test_text_arrives_as_it_is():
    names = ["'=1+1", 'a,"b";c', "-1", "007"]
    report = eqbench.audit(pd.DataFrame({"item": "x", "rater": [*names, "ann"], "value": 1}), judge=names)
    assert sorted(report.to_dict()["judges"]) == sorted(names)


def refusal_of(*arguments, **keywords):
    with pytest.raises(eqbench.Refusal) as caught:
        eqbench.audit(*arguments, **keywords)
    assert not re.search(rf"--[a-z]|\bline \d|{re.escape(tempfile.gettempdir())}", str(caught.value)), caught.value
    return str(caught.value)


def test_a_refusal_names_the_row_and_the_keyword():
    frame = long().assign(comment="two\nlines\r\nor three")
    frame.loc[9, "value"] = 99
    assert re.match(r"ratings, row 9: .*99.*missing=", refusal_of(frame, judge="gpt", scale=(1, 3)))
    assert refusal_of(frame[4:], judge="gpt", scale=(1, 3)).startswith("ratings, row 5 (index 9): ")
    assert refusal_of([wide(), pl.from_pandas(frame)], judge="gpt", scale=(1, 3)).startswith("ratings[1], row 9: ")
    assert refusal_of(wide(), judge="gtp").startswith("judge='gtp': ")
    no_items = refusal_of(wide().rename(columns={"item": "thing"}), judge="gpt")
    assert re.match(r"ratings: no column is named item, only 'thing', 'ann', 'bo', 'gpt'\. .*item_column=", no_items)


def test_both_rows_of_a_conflict_are_named():
    twice = pd.concat([long(), long()[8:9].assign(value=3)], ignore_index=True)
    assert re.findall(r"row \d+", refusal_of(twice, judge="gpt")) == ["row 12", "row 8"]


def test_a_bad_transcript_names_its_row_among_the_items():
    talks = pl.DataFrame({"id": [1, 2], "messages": [conversation("Hello"), [{"role": "user", "content": "a\x00"}]]})
    assert refusal_of(wide(), items=talks, judge="gpt").startswith("items, row 1: ")


@pytest.mark.parametrize(
    ("ratings", "keywords", "words"),
    [
        (wide()[:0], {}, "ratings: the data frame is empty"),
        ([], {}, "There are no ratings"),
        (WIDE, {}, "a path, a data frame or a list of those, and not dict"),
        (wide()["ann"], {}, "and not Series"),
        (np.zeros((3, 3)), {}, "and not ndarray"),
        (wide().set_axis(["item", 1, "1", "gpt"], axis=1), {}, "the column '1' occurs twice"),
        (wide().set_index(pd.Index([*"abcd"])).drop(columns="item"), {}, 'rename_axis("item")'),
        (long().assign(other=1).pivot(index="item", columns="rater"), {}, "Use stack()"),
        (wide(item=pd.Series(["a", "b\ud83d", "c", "d"], dtype=object)), {}, "ratings, row 1: a cell holds half"),
        (wide(), {"scale": (5, 1)}, "scale=(5, 1): Give the lowest and highest"),
        (wide(), {"scale": 5}, "as in (1, 5)"),
        (wide(), {"scale": (0.5, 3)}, "whole numbers"),
        (wide(), {"scale": (1, 3), "choices": ["a", "b"]}, "only one of scale=, choices= and rubric="),
        (wide(), {"choices": ["a"]}, "two or more"),
        (wide(), {"margin": "wide"}, "margin='wide': Give a number"),
        (wide(), {"margin": 7}, "from 0 to 1"),
        (wide(), {"ignore_case": "no"}, "True or False"),
        (wide(), {"no_judges": True}, "not both"),
    ],
)
def test_wrong_input_is_refused_in_words(ratings, keywords, words):
    assert words in refusal_of(ratings, judge="gpt", **keywords)


def test_a_misspelt_keyword_is_named():
    with pytest.raises(TypeError, match=r"'judges'\. Did you mean 'judge'"):
        eqbench.audit(wide(), judges=["gpt"])


def test_a_doubt_is_a_warning_and_shows_with_the_result():
    with pytest.warns(UserWarning, match="pass blank_is_failure=True") as caught:
        report = eqbench.audit(wide(), judge="bo")
    assert caught[0].filename == __file__
    assert "blank_is_failure=True" in report._repr_html_()
    assert "--blank-is-failure" not in report._repr_html_()
    with pytest.warns(UserWarning, match="'item' has floats too large"):
        hash_of(wide(item=[1e17, 2e17, 3e17, 4e17]))


def test_a_note_is_a_warning_for_what_it_says_and_not_for_the_keywords_that_it_names(recwarn):
    ratings = pd.DataFrame({"item": ["a", "b", "c"], "ann": [1, 2, 3], "bo": [2, 2, 3]})
    assert "scale=" in " ".join(eqbench.audit(ratings, no_judges=True).notes)
    assert not recwarn.list
    report = eqbench.audit(ratings.rename(columns={"bo": "ann."}), no_judges=True)
    assert [str(each.message) for each in recwarn] == [
        "'ann.' and 'ann' were read as two raters. If they are one, correct the file."
    ]
    assert {type(line) for line in [*report.notes, *report.to_dict()["assumptions"]]} == {str}


def test_no_copy_of_a_frame_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert str(tmp_path) not in json.dumps(eqbench.audit(wide(), judge="gpt").to_dict())
    refusal_of(wide(), judge="nobody")
    assert list(tmp_path.iterdir()) == []


def test_every_flag_of_the_command_but_for_its_output_is_a_keyword():
    flags = {flag[2:].replace("-", "_") for flag in _parser()._option_string_actions if flag.startswith("--")}
    output = {"help", "json", "markdown", "latex", "html", "full_html", "paper", "fail_unless"}
    assert flags - output == {"items", *AuditKeywords.__annotations__}


@pytest.mark.parametrize(
    ("terminal", "python"),
    [
        ("Pass --ignore-column 'my --judge', or rename it.", "Pass ignore_column='my --judge', or rename it."),
        ("If so, pass --missing -99.", "If so, pass missing=-99."),
        ("Give --choices, or pass --missing none.", "Give choices=, or pass missing='none'."),
        ('Give --scale "No,Yes" or --scale 1-5.', "Give scale=\"No,Yes\" or scale='1-5'."),
        ("Pass --ignore-case if the judge's name is one.", "Pass ignore_case=True if the judge's name is one."),
        ("3 of the items are in no --items file.", "3 of the items are in no items= file."),
        ('"eqbench tune x --judge y" and --unknown stay.', '"eqbench tune x --judge y" and --unknown stay.'),
    ],
)
def test_a_flag_becomes_its_keyword(terminal, python):
    assert for_python(terminal) == python
