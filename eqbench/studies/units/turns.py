"""The items of a study of turns: one for each reply, and one for any questions on the whole conversation."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from eqbench.errors import Refusal
from eqbench.studies.items.sampling import queue_position
from eqbench.studies.loading.facts import Claims
from eqbench.studies.models import Item, Rating, Study, Transcript
from eqbench.studies.ratings.storage import CHUNK, chunks
from eqbench.studies.transcripts.messages import Message, replies_in
from eqbench.studies.units.keys import MAX_TURN, conversation_and_turn, turn_key

_PLACES = 2**16


def turns_asked(study: Study, transcript: Transcript, messages: list[Message]) -> list[int | None]:
    """None stands for the whole conversation."""
    turns = [*range(1, min(len(replies_in(messages)), MAX_TURN) + 1), None]
    return [turn for turn in turns if study.rubric.keys_on(turn, _subset(transcript))]


def item_for(study: Study, transcript: Transcript, messages: list[Message], turn: int | None, wanted: int) -> Item:
    """Unsaved. A conversation's items stand together in the queue, in order, and the whole comes last."""
    keys, replies = study.rubric.keys_on(turn, _subset(transcript)), replies_in(messages)
    return Item(
        study=study,
        key=turn_key(transcript.key, turn),
        transcript=transcript,
        turn=turn,
        turn_words=len(messages[replies[turn - 1]]["content"].split()) if turn and messages else None,
        dimension_keys=keys or study.rubric.keys_on(turn),
        status=Item.Status.REGULAR if keys else Item.Status.WITHDRAWN,
        wanted=wanted,
        position=queue_position(study, transcript.key) // _PLACES * _PLACES + (turn or _PLACES - 1),
    )


def _subset(transcript: Transcript) -> list[str]:
    return [key for key in transcript.details.get("dimensions", "").split(";") if key]


def store_turns(
    study: Study, claimed: Mapping[str, Claims], rated: Collection[str], changed: Collection[str], wanted: int
) -> tuple[list[str], list[str]]:
    """The keys of the new items, and of those whose conversation is among the `changed`."""
    stored = {item.key: item for item in Item.objects.filter(transcript__in=study.transcripts.filter(key__in=claimed))}
    known: dict[str, set[int | None]] = defaultdict(set)
    for conversation, turn in map(conversation_and_turn, {*stored, *rated}):
        known[conversation].add(turn)
    affected = {*changed, *(conversation_and_turn(key)[0] for key in rated if key not in stored)}
    new, updated = [], []
    for transcript, messages in _with_messages(study, affected):
        turns, replies, claims = known[transcript.key], len(replies_in(messages)), claimed[transcript.key]
        # A first-person study asks only what the participant answered.
        turns |= set(turns_asked(study, transcript, messages) if messages and not study.rubric.is_first_person else ())
        if messages and (last := max(filter(None, turns), default=0)) > replies:
            raise claims.place.refusal(f"turn {last} of {transcript.key} is rated, and its last turn is {replies}.")
        if messages and not turns and not study.rubric.is_first_person:
            raise claims.place.refusal(f"{transcript.key} has no reply to rate.")
        for item in (item_for(study, transcript, messages, turn, wanted) for turn in turns):
            if not (old := stored.get(item.key)):
                new.append(item)
            elif transcript.key in changed:
                old.turn_words = item.turn_words
                if not study.rubric.is_first_person:
                    old.dimension_keys = item.dimension_keys
                    old.status = item.status if old.status == Item.Status.REGULAR else old.status
                updated.append(old)
    Item.objects.bulk_create(sorted(new, key=lambda item: item.position), batch_size=CHUNK)
    Item.objects.bulk_update(updated, ["turn_words", "dimension_keys", "status"], batch_size=100)
    return [item.key for item in new], [item.key for item in updated]


def _with_messages(study: Study, keys: Collection[str]) -> Iterator[tuple[Transcript, list[Message]]]:
    transcripts = study.transcripts.filter(key__in=keys).select_related("text").order_by("key")
    return ((one, one.text.messages if one.text else []) for one in transcripts)


def ask_what_was_answered(study: Study, item_ids: list[int]) -> None:
    """Others predict a participant's answers, so they get the same questions. The mood before is given to them."""
    predicted = [one.key for one in study.rubric.dimensions if one.part != "mood_before"]
    for ids in chunks(item_ids):
        own = Rating.objects.scored().filter(item__in=ids, purpose=Rating.Purpose.OWN)
        seen = set()
        for pk, key, scores in own.values_list("item", "item__key", "scores"):
            if pk in seen:
                raise Refusal(f"Two people have the purpose own on {key}, and only one had the conversation.")
            seen.add(pk)
            keys = [key for key in predicted if key in scores]
            Item.objects.filter(pk=pk).update(**{"dimension_keys": keys} if keys else {"status": Item.Status.WITHDRAWN})
