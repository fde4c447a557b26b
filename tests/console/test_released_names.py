"""The API's names come from those of functions and forms, and flags from fields, so a rename could break a script."""

from pathlib import Path

from tests.public_names import public_names

LISTS = sorted(Path(__file__).parents[1].glob("released/*/names.txt"))


def test_every_released_operation_component_field_and_flag_is_still_there():
    released, names = [line.split(":") for path in LISTS for line in path.read_text().splitlines()], public_names()
    assert released
    assert {name for name, _ in released} - names.keys() == set()
    assert {name: gone for name, words in released if (gone := set(words.split()) - names[name])} == {}
