"""The random draw of items for people to rate, and the random order of the queue.

Both come from hashes of the study's seed and the items' ids, so the order of loading changes neither.
"""

import hashlib
from collections import defaultdict
from collections.abc import Container, Mapping

from django.db.models import Q
from django.utils import timezone

from eqbench.studies.database import sql
from eqbench.studies.models import Draw, Item, Study
from eqbench.studies.ratings.storage import chunks, recount
from eqbench.thresholds import MIN_SCENARIOS


def random_number(seed: int, purpose: str, name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed}:{purpose}:{name}".encode()).digest()[:8]) >> 1


def queue_position(study: Study, item_key: str) -> int:
    return random_number(study.seed, "queue", item_key)


def in_random_order(scenario_of: Mapping[str, str], seed: int) -> list[str]:
    """Shuffles the scenarios, and the items within each. Any two items keep their order whatever the others are."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key in sorted(scenario_of, key=lambda key: random_number(seed, "item", key)):
        groups[("scenario", scenario_of[key]) if scenario_of[key] else ("alone", key)].append(key)
    return [key for group in sorted(groups, key=lambda group: random_number(seed, *group)) for key in groups[group]]


def choose(
    scenario_of: Mapping[str, str], size: int, seed: int, *, spread: bool = False
) -> tuple[list[str], Draw.Method]:
    """Chooses `size` of the items at random, or all of them where there are no more."""
    in_order = in_random_order(scenario_of, seed)
    if len(set(scenario_of.values()) - {""}) >= MIN_SCENARIOS and not spread:
        # Every model's conversation in a scenario is rated, so models are compared like for like.
        return in_order[:size], Draw.Method.WHOLE_SCENARIOS
    # A few whole scenarios would stand for the rest badly. Even steps from a random start give each
    # item the same chance, and each scenario its share.
    total, size = len(in_order), min(size, len(in_order))
    start = random_number(seed, "start", "") % max(1, total)
    return [in_order[(start + step * total) // size] for step in range(size)], Draw.Method.ACROSS_SCENARIOS


def drawn_by(study: Study) -> str:
    """Returns the field of an item that a draw goes by. A conversation's turns are drawn together."""
    return "transcript__key" if study.unit.is_part_of_conversation else "key"


def draw_sample(study: Study, leaving_out: Container[int] = ()) -> None:
    """Draws from the present batch: the items with text that are in no sealed draw.

    Until it is sealed, the draw is made again after each load, so files may come in any order.
    """
    if study.human_sample is None:
        return
    draw = study.draws.select_for_update(no_key=True).filter(sealed_at=None).first()
    in_no_sealed_draw = Q(draw=None) | Q(draw=draw)
    batch = study.items.regular().filter(in_no_sealed_draw, has_text=True)
    rows = [
        row for row in batch.values_list(drawn_by(study), "transcript__scenario", "pk") if row[2] not in leaving_out
    ]
    if not rows:
        if draw:
            draw.items.update(draw=None, wanted=0)
            draw.delete()
        return
    # A scenario holds so many pairs that whole ones would leave most scenarios out.
    scenario_of = {key: scenario for key, scenario, _ in rows}
    keys, method = choose(scenario_of, study.human_sample, study.seed, spread=study.unit.is_comparison)
    chosen, everything = set(keys), [pk for *_, pk in rows]
    draw = draw or Draw(study=study)
    draw.method, draw.population, draw.size, draw.drawn_at = method, len(scenario_of), len(chosen), timezone.now()
    draw.save()
    place_in_draw(study, draw, everything, [pk for key, _, pk in rows if key in chosen])


def place_in_draw(study: Study, draw: Draw, everything: list[int], chosen: list[int]) -> None:
    for ids in chunks(everything):
        Item.objects.filter(pk__in=ids).update(draw=draw, wanted=0)
    for ids in chunks(chosen):
        Item.objects.filter(pk__in=ids).update(wanted=study.ratings_per_item)
    recount(everything)


def draw_in_advance(study: Study, scenario_of: Mapping[str, str]) -> tuple[Draw | None, set[str]]:
    """Draws from a batch that will arrive item by item. Returns the sealed draw, and the keys that people rate."""
    if study.human_sample is None or not scenario_of:
        return None, set(scenario_of)
    chosen, method = choose(scenario_of, study.human_sample, study.seed)
    now = timezone.now()
    draw = study.draws.create(method=method, population=len(scenario_of), size=len(chosen), drawn_at=now, sealed_at=now)
    return draw, set(chosen)


def seal_draw(study: Study) -> None:
    """Fixes the draw for good. Items loaded after this form the next batch."""
    # Each request for an item comes here, and nearly always finds nothing to seal.
    unsealed = "SELECT 1 FROM studies_draw WHERE study_id = %(study)s AND sealed_at IS NULL"
    if study.human_sample is not None and sql.rows(unsealed, study=study.pk):
        study.draws.filter(sealed_at=None).update(sealed_at=timezone.now())
