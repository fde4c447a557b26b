"""Adds one conversation that was generated here. Unlike a load, it does not read the whole study."""

from eqbench.errors import Refusal
from eqbench.studies.hashing import content_hash
from eqbench.studies.items.tuning_split import extend_split
from eqbench.studies.loading.items import insert_items
from eqbench.studies.models import Text, Transcript
from eqbench.studies.plan.lifecycle import note_change
from eqbench.studies.ratings.storage import recount
from eqbench.studies.transcripts.messages import Message, reply_words
from eqbench.studies.units.base import Conversation


def add_item(
    transcript: Transcript, messages: list[Message], *, dimension_keys: list[str], draw_id: int | None, for_people: bool
) -> None:
    """Stores it so that raters can get it at once. The caller holds the study's lock, and has drawn in advance."""
    study = transcript.study
    if study.transcripts.filter(key=transcript.key).exists():
        raise Refusal(f"A file has brought an item {transcript.key} meanwhile. Give the model another name.")
    transcript.text, _ = Text.objects.get_or_create(digest=content_hash(messages), defaults={"messages": messages})
    transcript.reply_words = reply_words(messages)
    if dimension_keys and not study.unit.is_whole_transcript:
        transcript.details |= {"dimensions": ";".join(dimension_keys)}
    transcript.save()
    if items := study.unit.make_items(study.rubric, Conversation(transcript.key, lambda: messages, dimension_keys)):
        wanted = study.ratings_per_item if for_people else 0
        insert_items(study, ((transcript, item) for item in items), wanted, draw_id)
        recount(list(transcript.items.values_list("pk", flat=True)))
        extend_split(study)
        note_change(study)
