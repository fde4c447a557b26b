import pytest

from docs.examples import generate
from tests.browser.conftest import browser  # noqa: F401
from tests.docs.tutorial import follow, matches


@pytest.mark.slow
def test_the_commands_print_what_the_page_shows(tmp_path, browser):  # noqa: F811
    pictured = []
    for step, printed in follow(tmp_path, browser, lambda name, page: pictured.append(name)):
        assert matches(step.shown, printed), f"$ {step.command}\nThe page shows:\n{step.shown}It printed:\n{printed}"
    assert pictured == ["rate", "report"]
    assert len((tmp_path / "eqbench-tutorial/gold.csv").read_text().splitlines()) == 1 + 60 * 2


@pytest.mark.parametrize(
    ("shown", "printed", "is_match"),
    [
        ("a\n...\nd\n", "a\nb\nc\nd  \n", True),
        ("link ...\n", "link 123\n", True),
        ("link ...\n", "link 123\nmore\n", False),
        ("alpha 0.75\n...\n", "alpha 0.74\nmore\n", False),
        ("", "a warning\n", False),
    ],
)
def test_only_an_ellipsis_leaves_output_unchecked(shown, printed, is_match):
    assert matches(shown, printed) == is_match


def test_the_example_files_are_what_their_script_writes(tmp_path, monkeypatch):
    shipped = {path.name: path.read_bytes() for path in generate.HERE.glob("*.csv")}
    monkeypatch.setattr(generate, "HERE", tmp_path)
    generate.main()
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == shipped
