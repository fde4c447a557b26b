"""Adding one conversation that was made here. Unlike a load, it does not read the whole study."""

from eqbench.errors import Refusal
from eqbench.studies.hashing import content_hash
from eqbench.studies.items.sampling import queue_position
from eqbench.studies.items.tuning_split import extend_split
from eqbench.studies.models import Item, Text, Transcript
from eqbench.studies.plan.lifecycle import note_change
from eqbench.studies.ratings.storage import recount
from eqbench.studies.transcripts.messages import Message, reply_words
from eqbench.studies.units.turns import item_for, turns_asked


def add_item(
    transcript: Transcript, messages: list[Message], *, dimension_keys: list[str], draw_id: int | None, for_people: bool
) -> None:
    """Raters can get it at once. The caller holds the study's lock, and has drawn with `draw_in_advance`."""
    study = transcript.study
    if study.transcripts.filter(key=transcript.key).exists():
        raise Refusal(f"A file has brought an item {transcript.key} meanwhile. Give the model another name.")
    transcript.text, _ = Text.objects.get_or_create(digest=content_hash(messages), defaults={"messages": messages})
    transcript.reply_words = reply_words(messages)
    if dimension_keys and (study.rubric.is_on_pairs or study.rubric.has_turns):
        transcript.details |= {"dimensions": ";".join(dimension_keys)}
    transcript.save()
    if study.rubric.is_on_pairs:
        # The scheduler makes the items.
        return
    wanted = study.ratings_per_item if for_people else 0
    if study.rubric.has_turns:
        items = [item_for(study, transcript, messages, one, wanted) for one in turns_asked(study, transcript, messages)]
    else:
        place = {"key": transcript.key, "position": queue_position(study, transcript.key)}
        items = [Item(study=study, transcript=transcript, dimension_keys=dimension_keys, wanted=wanted, **place)]
    for item in items:
        item.draw_id = draw_id
    recount([item.pk for item in Item.objects.bulk_create(items)])
    extend_split(study)
    note_change(study)
