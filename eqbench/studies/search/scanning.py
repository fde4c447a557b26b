"""What it means that an item matches. This reads every text, and the index must give the same answers."""

import json
from typing import Any

from django.db import connection
from django.db.models import BooleanField, Func, Q
from django.db.models.functions import Collate, Lower
from django.db.models.lookups import Contains

from eqbench.studies.models import Study

NAMES = ("key", "transcript__model", "transcript_b__model", "transcript__scenario", "transcript__language")


def matches(study: Study, words: str) -> Q:
    named = ((f"{field}__icontains", words) for field in NAMES)
    return Q(*named, *(Mentions(f"{side}__text__messages", words) for side in study.unit.sides), _connector=Q.OR)


def spelled_with(letters: str) -> Q:
    """Whether a `Word` has the letters, compared as `Mentions` compares them."""
    if connection.vendor == "sqlite":
        return Q(spelling__icontains=letters)
    if letters.isascii():
        # It finds the same words as the pattern, in about half the time.
        return Q(Contains(Lower(Collate("spelling", "C")), letters.lower()))
    # The prefix makes the rest plain text.
    return Q(spelling__iregex=f"***={letters}")


class Mentions(Func):
    """Whether a message's content has the words, in any letter case. SQLite folds only that of ASCII letters."""

    output_field = BooleanField()

    def __init__(self, messages: str, words: str) -> None:
        super().__init__(messages)
        self.words = words

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        column, _parameters = compiler.compile(self.source_expressions[0])
        # A look at the JSON as it is stored spares parsing most of it, but would also match its keys and escapes.
        spellings = json.dumps(self.words)[1:-1], self.words
        stored, plain = (f"%{connection.ops.prep_for_like_query(spelling)}%" for spelling in spellings)
        like = r"LIKE %s ESCAPE '\'"
        in_a_message = f"SELECT 1 FROM json_tree({column}) part WHERE part.key = 'content' AND part.atom {like}"
        return f"({column} {like} AND EXISTS ({in_a_message}))", [stored, plain]

    def as_postgresql(self, compiler: Any, connection: Any, **_: Any) -> Any:
        column, _parameters = compiler.compile(self.source_expressions[0])
        # A path stops at the first message that has them, and copies none. Its flags mean any case, and plain text.
        path = f'$[*].content ? (@ like_regex {json.dumps(self.words, ensure_ascii=False)} flag "iq")'
        return f"jsonb_path_exists({column}, %s::jsonpath)", [path]
