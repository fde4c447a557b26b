import pytest

from eqbench.errors import Refusal
from eqbench.studies.rubrics.files import read_rubric
from eqbench.studies.rubrics.rubric import Rubric
from tests.support import ANSWER, RUBRIC

QUESTION = '[[dimensions]]\nkey = "warmth"\nquestion = "How warm?"\n'
SCALE = "scale = { min = 1, max = 5 }\n"


def read(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    return read_rubric(str(tmp_path / "mine.toml"))


def test_empathy_has_six_anchored_scales():
    dimensions = read_rubric("empathy").dimensions
    assert len(dimensions) == 6
    assert all(dimension.anchors.keys() == {"1", "3", "5"} for dimension in dimensions)


def test_the_hash_follows_the_content_not_the_layout(tmp_path):
    plain = read(tmp_path, QUESTION + SCALE).digest
    assert read(tmp_path, f'\ufeff# mine\nunit = "transcript"\n\n{QUESTION}{SCALE}').digest == plain
    assert read(tmp_path, QUESTION.replace("How", "So") + SCALE).digest != plain
    # Stored ratings hold this value, so no later version may change it.
    assert plain == "09214173186db0e8da75d4c93a9e8c460a6953b1d215f346c4cbd2cd47ebf1bf"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "dimensions is missing"),
        ("unit = \n", r"not valid TOML.*line 1"),
        (QUESTION, r"dimension 1 \(warmth\): give either a scale or choices"),
        (QUESTION + SCALE + 'choices = ["a", "b"]', "either a scale or choices"),
        (QUESTION + "scale = { min = 5, max = 1 }", "scale: max must be over min"),
        (QUESTION + 'scale = "1-5"', "scale must be a table"),
        (QUESTION + 'choices = ["a", "A"]', "the choice 'a' occurs twice"),
        (QUESTION + 'choices = ["a", "N/A"]', "set not_applicable"),
        (QUESTION + SCALE + 'anchors = { 9 = "x" }', "anchor '9' is not on the scale from 1 to 5"),
        (QUESTION.replace("question", "qestion") + SCALE, "qestion is not a known setting"),
        (QUESTION.replace("warmth", "a b") + SCALE, "key must start with a letter"),
        ((QUESTION + SCALE) * 2, "the key 'warmth' occurs twice"),
    ],
)
def test_a_bad_rubric_names_the_place_and_the_cause(tmp_path, text, message):
    with pytest.raises(Refusal, match=f"mine.toml: .*{message}"):
        read(tmp_path, text)


def test_an_unknown_name_lists_the_built_in_rubrics():
    with pytest.raises(Refusal, match=r"built-in rubric: .*empathy"):
        read_rubric("empaty")


@pytest.mark.parametrize("value", [0, 6, 2.5, "3", True, None, [3], float("nan"), float("inf"), 10**400, "n/a"])
def test_a_person_gives_whole_numbers_on_the_scale(value):
    with pytest.raises(Refusal, match="warmth"):
        Rubric.model_validate(RUBRIC).check(ANSWER | {"warmth": value})
