"""Loads what a participant leaves in a conversation as items and ratings, and erases the rest."""

from collections.abc import Mapping

from django.db import transaction

from annotation.chat.models import Chat
from annotation.chat.questions import mask_model_name
from annotation.chat.removal import OWN_ROLES, Passage, Review, review
from annotation.crowd.workflow import workflow_of
from annotation.models import Participant
from eqbench.phrases import PhrasedRefusal
from eqbench.studies.database import sql
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import Rating
from eqbench.studies.readers.records import ItemRecord, Place, ScoreRecord
from eqbench.studies.rubrics.dimension import Score
from eqbench.studies.transcripts.messages import Message
from eqbench.studies.transcripts.shown import shown_text

REMOVED = "removed"
_ROLES = {"message": "user", "reply": "assistant", "alternative": "alternative", "rewrite": "rewrite"}


def _passages(chat: Chat) -> list[Passage]:
    """Returns all the text, with the model's name masked, since a mask must not hide what is shared."""
    written = [
        Passage(f"{field}_{turn.number}", turn.number, role, text)
        for turn in chat.turns.all()
        for field, role in _ROLES.items()
        if (text := getattr(turn, field))
    ]
    messages = [Message(role="user" if part.role in OWN_ROLES else part.role, content=part.text) for part in written]
    masked = zip(written, mask_model_name(chat, messages), strict=True)
    return [passage._replace(text=message["content"]) for passage, message in masked]


def review_of(chat: Chat) -> Review:
    """Returns the text that the draft leaves. The participant is shown this, and this is what is shared."""
    return review(_passages(chat), chat.draft_scores, chat.draft_comment)


def checked_removals(chat: Chat, scores: Mapping[str, object]) -> dict[str, Score]:
    known = {passage.key for passage in _passages(chat)}
    if odd := [key for key, value in scores.items() if key not in known or value != REMOVED]:
        raise PhrasedRefusal("not_a_removal", key=repr(odd[0][:64]), value=REMOVED)
    return dict.fromkeys(scores, REMOVED)


def share(chat: Chat, removals: dict[str, Score], words: str) -> None:
    """Loads the conversation into the study, whose lock the caller holds.

    The removals and words add to the draft's. A client that has not seen the draft must not undo any of it.
    """
    chat.set_draft({"scores": chat.draft_scores | removals, "comment": f"{chat.draft_comment}\n{words}"})
    rater, place, shared = chat.rater, Place("the conversation", 0), review_of(chat).passages
    key, study, removed = rater.pseudonym.replace("rater", "chat"), rater.study, chat.draft_scores
    messages = [
        Message(role=passage.role, content=passage.text)
        for passage in shared
        if passage.role in ("user", "assistant") or (passage.role == "alternative" and not passage.is_removed)
    ]
    rewrites = {part.turn: part.text for part in shared if part.role == "rewrite" and not part.is_removed}
    answers: dict[int | None, dict[str, Score]] = {None: chat.answers}
    for turn in chat.turns.all():
        has_alternative = f"alternative_{turn.number}" not in removed
        if f"reply_{turn.number}" not in removed:
            answers[turn.number] = {
                name: score
                for name, score in turn.answers.items()
                if has_alternative or not study.rubric.dimension(name).picks_option
            }
    scores = (
        ScoreRecord(
            place, key, rater.name, "human", name, score, comment=rewrites.get(turn or 0, ""), turn=turn, is_own=True
        )
        for turn, own in answers.items()
        for name, score in own.items()
    )
    load_records(study, [ItemRecord(place, key, messages, chat.model, "", chat.language, rater.simulated, {}), *scores])
    for pk, item in rater.ratings.values_list("pk", "item"):
        Rating.objects.filter(pk=pk).update(rubric_hash=study.rubric.digest, text_hash=shown_text(study, item).digest)
    close(chat, Chat.Stage.SHARED)


def close(chat: Chat, stage: Chat.Stage) -> None:
    """Deletes the private copy and marks the participant as finished, whether they shared it or not."""
    chat.turns.all().delete()
    chat.answers, chat.last_request, chat.versioned_list = {}, "", ""
    chat.move_to(stage)
    transaction.on_commit(sql.empty_the_write_ahead_log, robust=True)
    if workflow := workflow_of(chat.rater):
        left_early = "" if stage == Chat.Stage.SHARED else Participant.LeftEarly.UNSHARED
        workflow.end(Participant.Outcome.FINISHED, left_early)
