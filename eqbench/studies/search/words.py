"""Cuts a text, or a search, into words. If a text has a search, each word of the search is within a word of the text.

The ranges are spelled out, since what is stored must not depend on Python's version of Unicode.
"""

import re

# Punctuation but for apostrophes, symbols, and scripts that have no spaces. Each of these is a word by itself.
_ALONE = (
    r"!-&(-/:-@\[-`{-\xbf\u0e00-\u109f\u1780-\u17ff\u2000-\u2018\u201a-\u2bff\u2e00-\ua63f\uf900-\ufaff\ufe00-\uffff"
    r"\U0001f000-\U0010ffff"
)
_UNSTORABLE = r"\x00\ud800-\udfff"
_WORD = re.compile(rf"[^\s{_ALONE}{_UNSTORABLE}]+|[^\s{_UNSTORABLE}]")
# A longer run is stored in parts of twice this length, which overlap by half.
LONGEST = 32


def words_of_text(text: str) -> set[str]:
    # Most words are repeated, and splitting is far quicker than the pattern.
    words = set(_WORD.findall(" ".join(set(text.split()))))
    for run in [word for word in words if len(word) > 2 * LONGEST]:
        words.remove(run)
        words.update(run[start : start + 2 * LONGEST] for start in range(0, len(run), LONGEST))
    return words


def words_of_search(search: str) -> list[str]:
    """Returns the longest first, since those are in the fewest texts."""
    return sorted({word[:LONGEST] for word in _WORD.findall(search)}, key=lambda word: (-len(word), word))
