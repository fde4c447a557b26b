"""A set of tags as a score. It is stored as text, such as "proud:3; upset:5", so every file can hold it."""

import re
from collections.abc import Mapping

NONE = "none"
# A set is one bit a tag in a float, which holds 53.
MAX_TAGS = 50
SEPARATORS = re.compile("[,;|]")

Tags = dict[str, int | None]


def written(tags: Mapping[str, int | None]) -> str:
    return "; ".join(tag if intensity is None else f"{tag}:{intensity}" for tag, intensity in tags.items()) or NONE


def read(score: object) -> Tags:
    """Returns the tags of a stored score, each with its intensity if it has one."""
    return {str(tag): None if intensity is None else int(str(intensity)) for tag, intensity in entries(score)}


def entries(value: object) -> list[tuple[object, object]]:
    """Returns the unchecked tags and intensities in a text, a list or a table of intensities."""
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, str):
        value = [] if value.strip().casefold() == NONE else [part for part in SEPARATORS.split(value) if part.strip()]
    return [_entry(entry) for entry in (value if isinstance(value, list) else [value])]


def _entry(given: object) -> tuple[object, object]:
    if isinstance(given, dict):
        return given.get("tag"), given.get("intensity")
    if not isinstance(given, str):
        return given, None
    tag, _, intensity = given.partition(":")
    return tag.strip(), intensity.strip() or None
