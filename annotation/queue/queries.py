"""Each of the queue's queries reads a bounded number of rows, however large the study."""

import json
from datetime import datetime
from uuid import UUID

from annotation.crowd.languages import reads
from annotation.models import Assignment
from annotation.queue.normings import distressing_items
from eqbench.studies.database import sql
from eqbench.studies.models import Rater, Rating

# The OFFSET keeps PostgreSQL to one look-up for each item, where it would compare each with all of the rater's answers.
_ELIGIBLE = """
    SELECT item.id FROM studies_item item
    WHERE item.study_id = %(study)s AND item.has_text AND item.missing > 0 AND NOT EXISTS (
        SELECT 1 FROM studies_rating answer
        WHERE answer.item_id = item.id AND answer.rater_id = %(rater)s AND answer.superseded_at IS NULL
            AND NOT answer.is_partial
        LIMIT 1 OFFSET 0
    )
"""
_IN_A_LANGUAGE = """ AND EXISTS (
    SELECT 1 FROM studies_transcript transcript WHERE transcript.id = item.transcript_id AND ({})
)"""
# Nobody rates a turn once they have read in this round what came after it, or reads on in what they found distressing.
_NOT_READ_PAST = """ AND NOT EXISTS (
    SELECT 1 FROM studies_item other JOIN studies_rating answer ON answer.item_id = other.id
    WHERE other.transcript_id = item.transcript_id AND answer.rater_id = %(rater)s
        AND ((other.position > item.position AND answer.kept_from = 0) OR answer.state = 'distressing')
)"""
# Nor do they meet either side of a distressing pair in another pair.
_FLAGGED_SIDES = """
    SELECT CASE side.number WHEN 1 THEN other.transcript_id ELSE other.transcript_b_id END
    FROM studies_rating answer JOIN studies_item other ON other.id = answer.item_id
    CROSS JOIN (SELECT 1 AS number UNION SELECT 2) side
    WHERE answer.rater_id = %(rater)s AND answer.state = 'distressing'
"""
_NO_FLAGGED_SIDE = (
    f" AND item.transcript_id NOT IN ({_FLAGGED_SIDES}) AND item.transcript_b_id NOT IN ({_FLAGGED_SIDES})"
)
_IN_THE_CONVERSATION = "item.transcript_id = (SELECT transcript_id FROM studies_item WHERE id = %(beside)s)"
_HAS_ROOM = """
    item.missing > (
        SELECT COUNT(*) FROM annotation_assignment lease
        WHERE lease.item_id = item.id AND lease.closed_at IS NULL AND lease.expires_at > %(now)s
    )
"""
# A hold lasts as long as the lease that it follows.
_HAS_ROOM_BESIDE_HOLDS = f"""{_HAS_ROOM} + (
        SELECT COUNT(*) FROM annotation_assignment hold
        WHERE hold.next_item = item.id AND hold.closed_at IS NULL AND hold.expires_at > %(now)s
    )
"""
_SHARES_NO_SIDE = """NOT EXISTS (
    SELECT 1 FROM studies_item other WHERE other.id = %(beside)s AND (
        other.transcript_id IN (item.transcript_id, item.transcript_b_id)
        OR other.transcript_b_id IN (item.transcript_id, item.transcript_b_id)
    )
)"""
# A load may have opened a new draw since the rater's request sealed the last one.
_DRAW_IS_SEALED = "NOT EXISTS (SELECT 1 FROM studies_draw draw WHERE draw.id = item.draw_id AND draw.sealed_at IS NULL)"
_SCORED = """
    rating.rater_id = %(rater)s AND rating.state = 'scored' AND rating.superseded_at IS NULL
    AND rating.purpose NOT IN ('practice', 'retest') AND rating.kept_from = 0
"""


def _eligible(rater: Rater) -> tuple[str, dict[str, int | str]]:
    parameters: dict[str, int | str] = {"study": rater.study_id, "rater": rater.pk}
    eligible = _ELIGIBLE + _NOT_READ_PAST * rater.study.unit.is_part_of_conversation
    eligible += _NO_FLAGGED_SIDE * rater.study.unit.is_comparison
    if avoided := distressing_items(rater):
        eligible += f" AND item.id NOT IN ({sql.id_list(avoided)})"
    if rater.languages is None:
        return eligible, parameters
    patterns = {f"language{at}": f"{code}-%" for at, code in enumerate(rater.languages)}
    tests = [f"REPLACE(LOWER(transcript.language), '_', '-') || '-' LIKE %({name})s" for name in patterns]
    # First, since it is the quickest.
    tests.insert(0, "transcript.language = ''" if reads(rater, "") else "1 = 0")
    return eligible + _IN_A_LANGUAGE.format(" OR ".join(tests)), parameters | patterns


def _assignments(rater: Rater, which: str, **parameters: str) -> list[Assignment]:
    source = f"annotation_assignment WHERE rater_id = %(rater)s AND {which}"
    found = [row for (row,) in sql.instances((Assignment,), source, rater=rater.pk, **parameters)]
    for assignment in found:
        assignment.rater = rater
    return found


def open_assignments(rater: Rater) -> list[Assignment]:
    return _assignments(rater, "closed_at IS NULL ORDER BY expires_at DESC")


def own_assignment(rater: Rater, assignment_id: UUID) -> Assignment:
    for assignment in _assignments(rater, "id = %(id)s", id=assignment_id.hex):
        return assignment
    raise Assignment.DoesNotExist


def current_answer(assignment: Assignment) -> Rating | None:
    source = """
        studies_rating WHERE item_id = %(item)s AND rater_id = %(rater)s AND repeat = %(repeat)s
            AND superseded_at IS NULL AND NOT is_partial
    """
    own = {"item": assignment.item_id, "rater": assignment.rater_id, "repeat": assignment.attempt}
    return next((rating for (rating,) in sql.instances((Rating,), source, **own)), None)


def dimension_keys(item: int) -> list[str]:
    [(keys,)] = sql.rows("SELECT dimension_keys FROM studies_item WHERE id = %(item)s", item=item)
    return list(json.loads(keys))


def _first(rater: Rater, limit: int, condition: str, **values: int | datetime) -> list[int]:
    sql.prefer_an_index_to_sorting()
    eligible, parameters = _eligible(rater)
    query = f"{eligible} AND {condition} AND {_DRAW_IS_SEALED} ORDER BY item.position LIMIT {limit:d}"
    return [item for (item,) in sql.rows(query, **parameters, **values)]


def first_with_room(rater: Rater, now: datetime, limit: int) -> list[int]:
    """Places that others hold in advance are passed over, until no other place is left."""
    return _first(rater, limit, _HAS_ROOM_BESIDE_HOLDS, now=now) or _first(rater, limit, _HAS_ROOM, now=now)


def first_to_hold(rater: Rater, now: datetime, limit: int, beside: int) -> list[int]:
    """Returns items with a place that nobody holds, and with no conversation in common with the item `beside`."""
    return _first(rater, limit, f"{_HAS_ROOM_BESIDE_HOLDS} AND {_SHARES_NO_SIDE}", now=now, beside=beside)


def may_take(rater: Rater, item: int, now: datetime) -> bool:
    eligible, parameters = _eligible(rater)
    query = f"{eligible} AND item.id = %(item)s AND {_HAS_ROOM} AND {_DRAW_IS_SEALED}"
    return bool(sql.rows(query, **parameters, item=item, now=now))


def first_in_conversation(rater: Rater, now: datetime, beside: int) -> int | None:
    """Returns the earliest item with room in the conversation that the item `beside` is from."""
    eligible, parameters = _eligible(rater)
    query = f"{eligible} AND {_IN_THE_CONVERSATION} AND {_HAS_ROOM} ORDER BY item.position LIMIT 1"
    return next((item for (item,) in sql.rows(query, **parameters, now=now, beside=beside)), None)


def has_room(item: int, now: datetime) -> bool:
    return bool(sql.rows(f"SELECT 1 FROM studies_item item WHERE id = %(item)s AND {_HAS_ROOM}", item=item, now=now))


def purpose_of_next_rating(item: int) -> Rating.Purpose:
    [(missing, extra)] = sql.rows("SELECT missing, extra_missing FROM studies_item WHERE id = %(item)s", item=item)
    return Rating.Purpose.REGULAR if missing > extra else Rating.Purpose.EXTRA if extra else Rating.Purpose.SURPLUS


def count_eligible(rater: Rater, limit: int) -> int:
    """Counts the items that need ratings and have none from this rater, held by others or not."""
    eligible, parameters = _eligible(rater)
    query = f"SELECT COUNT(*) FROM ({eligible} ORDER BY item.position LIMIT {limit:d}) eligible"
    return int(sql.rows(query, **parameters)[0][0])


def count_rated(rater: Rater) -> int:
    return int(sql.rows(f"SELECT COUNT(*) FROM studies_rating rating WHERE {_SCORED}", rater=rater.pk)[0][0])


def count_distressing(rater: Rater) -> int:
    query = """
        SELECT COUNT(*) FROM studies_rating
        WHERE rater_id = %(rater)s AND state = 'distressing' AND superseded_at IS NULL AND kept_from = 0
    """
    return int(sql.rows(query, rater=rater.pk)[0][0])


def checks_so_far(rater: Rater, in_hand: Assignment | None) -> tuple[int, int, bool]:
    """Counts their hidden items and answered attention checks, and says whether any hidden item is new to them.

    A check on the assignment `in_hand` counts as answered.
    """
    query = """
        SELECT COUNT(*) FILTER (WHERE use = 'hidden'),
            COUNT(*) FILTER (WHERE attention_answer IS NOT NULL OR id = %(in_hand)s),
            EXISTS (
                SELECT 1 FROM annotation_exercise exercise
                WHERE exercise.study_id = %(study)s AND exercise.use = 'hidden' AND NOT EXISTS (
                    SELECT 1 FROM annotation_assignment WHERE item_id = exercise.item_id AND rater_id = %(rater)s
                )
            )
        FROM annotation_assignment WHERE rater_id = %(rater)s
    """
    with_a_check = in_hand.pk if in_hand and in_hand.attention_check else UUID(int=0)
    [(hidden, answered, has_unseen)] = sql.rows(query, rater=rater.pk, study=rater.study_id, in_hand=with_a_check.hex)
    return hidden, answered, bool(has_unseen)


def correctable(rater: Rater) -> tuple[UUID | None, UUID | None]:
    """Returns the assignment that was rated last, and one whose correction is begun and not saved."""
    query = f"""
        SELECT (
            SELECT id FROM annotation_assignment assignment
            WHERE rater_id = %(rater)s AND closed_at IS NOT NULL
                AND EXISTS (SELECT 1 FROM studies_rating rating WHERE rating.item_id = assignment.item_id AND {_SCORED})
            ORDER BY closed_at DESC LIMIT 1
        ), (SELECT id FROM annotation_assignment WHERE rater_id = %(rater)s AND is_correcting LIMIT 1)
    """
    last, begun = (pk and UUID(str(pk)) for pk in sql.rows(query, rater=rater.pk)[0])
    return last, begun
