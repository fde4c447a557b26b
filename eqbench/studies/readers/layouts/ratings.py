"""Ratings, one score a row, as in ratings.csv and in what `export ratings` writes."""

from eqbench.errors import Refusal
from eqbench.studies.readers.records import Row, ScoreRecord
from eqbench.studies.readers.values import parse_kind, parse_repeat, parse_turn
from eqbench.studies.text import storable

COLUMNS = ("item", "rater", "kind", "dimension", "value")
OWN = "own"
OTHER_PURPOSES = ("extra", "practice", "check", "adjudication")


def recognises(row: Row) -> bool:
    return "rater" in row.fields or "dimension" in row.fields


def read(row: Row) -> ScoreRecord:
    if missing := [column for column in COLUMNS if column not in row.fields]:
        raise Refusal(
            f"ratings have one score a row, under {', '.join(COLUMNS)}; here {', '.join(missing)} "
            f"{'is' if len(missing) == 1 else 'are'} missing."
        )
    if (purpose := str(row.fields.get("purpose", "")).strip().casefold()) in OTHER_PURPOSES:
        raise Refusal(
            f"the purpose is {purpose}, and only regular and surplus ratings can be loaded. Remove such rows."
        )
    return ScoreRecord(
        place=row.place,
        item=row.required_name("item"),
        rater=row.required_name("rater"),
        kind=parse_kind(row.required_name("kind")),
        dimension=row.required_name("dimension"),
        value=row.fields["value"],
        repeat=parse_repeat(row.name("repeat")),
        group=row.name("group"),
        comment=storable(str(row.fields.get("comment") or ""), "the comment"),
        simulated=row.flag("simulated"),
        sides_swapped=row.flag("sides_swapped"),
        turn=parse_turn(row.name("turn")),
        is_own=purpose == OWN,
    )
