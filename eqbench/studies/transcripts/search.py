"""Looking for words in stored conversations."""

import json
from typing import Any

from django.db.models import BooleanField, Func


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
        in_a_message = f"SELECT 1 FROM jsonb_array_elements({column}) message WHERE message ->> 'content' ~* %s"
        # The prefix makes the rest plain text. ILIKE takes half as long again.
        return f"EXISTS ({in_a_message})", [f"***={self.words}"]
