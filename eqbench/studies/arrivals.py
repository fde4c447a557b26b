"""Adding one conversation that was made here. Unlike a load, it does not read the whole study."""

from eqbench.errors import Refusal
from eqbench.studies.hashing import content_hash
from eqbench.studies.lifecycle import note_change
from eqbench.studies.messages import Message, reply_words
from eqbench.studies.models import Text, Transcript
from eqbench.studies.ratings import recount
from eqbench.studies.sampling import queue_position
from eqbench.studies.splitting import extend_split


def add_item(
    transcript: Transcript, messages: list[Message], *, dimension_keys: list[str], draw_id: int | None, for_people: bool
) -> None:
    """Raters can get it at once. The caller holds the study's lock, and has drawn with `draw_in_advance`."""
    study = transcript.study
    if study.transcripts.filter(key=transcript.key).exists():
        raise Refusal(f"A file has brought an item {transcript.key} meanwhile. Give the model another name.")
    transcript.text, _ = Text.objects.get_or_create(digest=content_hash(messages), defaults={"messages": messages})
    transcript.reply_words = reply_words(messages)
    if study.rubric.is_on_pairs:
        # The scheduler makes the items.
        transcript.details |= {"dimensions": ";".join(dimension_keys)} if dimension_keys else {}
        transcript.save()
        return
    transcript.save()
    item = study.items.create(
        key=transcript.key,
        transcript=transcript,
        dimension_keys=dimension_keys,
        draw_id=draw_id,
        wanted=study.ratings_per_item if for_people else 0,
        position=queue_position(study, transcript.key),
    )
    recount([item.pk])
    extend_split(study)
    note_change(study)
