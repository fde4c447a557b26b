"""Checks on text that comes from outside, so that whatever is stored can be shown and exported."""

import re
import unicodedata
from collections.abc import Container, Iterable
from functools import lru_cache

from django.conf.locale import LANG_INFO

from eqbench.errors import SHOWN_CHARACTERS, Refusal, shortened
from eqbench.phrases import Phrased

MAX_NAME_LENGTH = 255
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
# What a terminal would obey, or could not write: controls but for tabs and new lines, and changes of direction.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
_OF_A_NEGATIVE = re.compile(r"(?i)^(\s*(?:p|prob|probability)[ _.(\[]+)-(?=\d)")
_CODE_OF_LANGUAGE = {
    str(names[field]).casefold(): code
    for code, names in LANG_INFO.items()
    for field in ("name", "name_local")
    if field in names
}


def quoted(value: object) -> str:
    """Quotes a value for a message: shortened, and with anything unprintable escaped."""
    return shortened(repr(value[:SHOWN_CHARACTERS] if isinstance(value, str) else value))


def listed(names: Iterable[object], most: int = 12) -> str:
    return str(phrased_list(names, most))


def phrased_list(names: Iterable[object], most: int) -> Phrased | str:
    """Lists names for a message, each shortened, and counts those past the first few."""
    every = list(names)
    shown = ", ".join(shortened(str(name)) for name in every[:most])
    return Phrased("and_more", shown=shown, count=len(every) - most) if len(every) > most else shown


def bounded(text: str, what: str, limit: int) -> str:
    if len(text) > limit:
        raise Refusal(f"{what} {quoted(text)} has {len(text):,} characters, and the limit is {limit:,}.")
    return text


def printable(text: str) -> str:
    """Spells out the characters that a terminal would take for commands."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """Returns the form in which "Advice giving" and "advice_giving" are the same."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


@lru_cache(maxsize=1024)
def column_name(title: str) -> str:
    """Folds a column's title, but keeps the probability of -1 apart from that of 1."""
    return folded(_OF_A_NEGATIVE.sub(r"\1minus_", title))


def language_tag(given: str) -> str:
    """Turns a language's name into its code, and "pt BR" into pt-BR."""
    return _CODE_OF_LANGUAGE.get(given.casefold()) or "-".join(given.split())


def language_code(language: str) -> str:
    """Returns the language without its region, such as es for es-MX."""
    return folded(language).partition("_")[0]


def language_name(code: str) -> str:
    """Returns the language's name in English, or else its code."""
    return str(LANG_INFO.get(code, {}).get("name", code))


def is_storable(text: str) -> bool:
    try:
        return "\x00" not in text and (text.isascii() or bool(text.encode()))
    except UnicodeEncodeError:
        return False


def storable(text: str, what: str) -> str:
    if not is_storable(text) and (found := _UNSTORABLE.search(text)):
        code = f"\\u{ord(found[0]):04x}"
        cause = "a NUL character" if found[0] == "\x00" else "half an emoji, or another lone surrogate"
        before = text[max(0, found.start() - 25) : found.start()]
        raise Refusal(f"{what} holds {cause} ({code}) after {before!r}. Complete or remove it.")
    return text


def identifier(value: object, what: str) -> str:
    """Returns an id or a name as one trimmed line, which is empty where none is given."""
    if value is None:
        return ""
    # pandas writes whole numbers so in JSON, once a column has a gap. Past 2**53, they have lost digits.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise Refusal(f"{what} must be text or a whole number, not {quoted(value)}.")
    return _name(str(value), what)


# A file of ratings repeats a few names on every row.
@lru_cache(maxsize=4096)
def _name(text: str, what: str) -> str:
    # What is far too long is cut first, since a long run of accents takes minutes to normalise.
    cut = text.strip()[: 10 * MAX_NAME_LENGTH]
    name = unicodedata.normalize("NFC", storable(cut, what)).replace("\N{NO-BREAK SPACE}", " ")
    if _CONTROL.search(name):
        raise Refusal(f"{what} {quoted(name)} holds a line break or another control character.")
    if len(name) > MAX_NAME_LENGTH:
        raise Refusal(f"{what} {quoted(name)} is longer than {MAX_NAME_LENGTH} characters.")
    return name


def required_identifier(value: object, what: str) -> str:
    """Returns an id that rows are matched by. A spreadsheet's error there would make many of them one."""
    if not (name := identifier(value, what)):
        raise Refusal(f"{what} is empty.")
    if name in _SPREADSHEET_ERRORS:
        raise Refusal(f"{what} is {name}, which is a spreadsheet's error. Correct the formula.")
    return name


def refuse_respelled_number(subject: str, name: str, names: Container[str]) -> None:
    """Refuses 7.0 beside 7. pandas writes ids so once a column has a gap, and they would then match nothing."""
    if (digits := name.removesuffix(".0")).isdecimal():
        number = unicodedata.normalize("NFKC", digits)
        for other in (number, f"{number}.0"):
            if other != name and other in names:
                raise Refusal(f"{subject} is the same number as {other}. Spell them alike, or rename one.")


def parse_flag(value: object, what: str) -> bool:
    word = str(value or "").strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0", ""):
        raise Refusal(f"{what} must be true or false, not {quoted(value)}.")
    return word in ("true", "yes", "1")
