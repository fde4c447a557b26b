"""Takes a participant through their conversation. Every change is made under the rater's lock."""

import random
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from annotation.chat import replies, sharing
from annotation.chat.models import Chat, Turn
from annotation.chat.questions import BLIND_CHOICES, form_for
from annotation.chat.removal import with_entries
from annotation.chat.setup import ChatPlan, chat_setup_of
from annotation.crowd.languages import setup_of
from annotation.queue.answers import AlreadyAnswered
from eqbench.jobs.running import enqueue
from eqbench.phrases import PhrasedRefusal
from eqbench.studies.database import sql
from eqbench.studies.hashing import content_hash
from eqbench.studies.models import Rater, Study
from eqbench.studies.plan.lifecycle import lock_study
from eqbench.studies.ratings.raters import lock_rater
from eqbench.studies.rubrics.dimension import Score
from eqbench.studies.text import storable

Stage = Chat.Stage
FORGET_JOB = "forget chat"
RETENTION = timedelta(days=7)
LONG_WAIT = timedelta(seconds=45)


def chat_of(rater: Rater) -> Chat | None:
    if chat := Chat.objects.filter(rater=rater).first():
        # Their study and its rubric are loaded already.
        chat.rater = rater
    return chat


@transaction.atomic
def start_chat(rater: Rater, language: str) -> Chat | None:
    """Starts a chat with a random one of the least used models. Returns None if the study is taking nobody."""
    study = rater.study
    lock_study(study)
    if chat := chat_of(rater):
        return chat
    setup, crowd = chat_setup_of(study), setup_of(study)
    if not (setup and crowd and crowd.consent_id) or setup.is_spent or study.status != Study.Status.OPEN:
        return None
    plan = ChatPlan.model_validate(setup.plan)
    uses = Counter(Chat.objects.filter(rater__study=study).values_list("model", flat=True))
    model = min(plan.models, key=lambda model: (uses[model.name], random.random()))
    own = plan.model_copy(update={"models": (model,)}).model_dump(mode="json")
    chat = Chat.objects.create(rater=rater, model=model.name, plan=own, language=language)
    enqueue(FORGET_JOB, chat.pk, after=RETENTION)
    return chat


def forget_unfinished(chat_id: int) -> None:
    """Deletes an unfinished chat, since nobody agreed to its being kept."""
    Chat.objects.filter(pk=chat_id).exclude(stage__in=Chat.ENDED).delete()
    transaction.on_commit(sql.empty_the_write_ahead_log, robust=True)


def reply_failed(chat: Chat, turns: list[Turn]) -> bool:
    return bool(turns) and not turns[-1].reply and chat.stage != Stage.WAIT


def may_end(chat: Chat, turns: list[Turn]) -> bool:
    """A chat may end once it has enough turns, or when the model is slow or failing."""
    if chat.stage == Stage.WAIT:
        return timezone.now() - turns[-1].sent_at > LONG_WAIT
    return chat.stage == Stage.WRITE and (reply_failed(chat, turns) or len(turns) >= chat.plan["min_turns"])


def _locked(rater: Rater) -> Chat:
    lock_rater(rater)
    return Chat.objects.select_related("rater__study").get(rater=rater)


def _checked(chat: Chat, scores: Mapping[str, object], *, partial: bool) -> dict[str, Score]:
    if chat.stage == Stage.REVIEW:
        return sharing.checked_removals(chat, scores)
    asked = {dimension.key: dimension for dimension in form_for(chat).dimensions}
    if stray := scores.keys() - asked.keys():
        raise PhrasedRefusal("not_asked", key=repr(min(stray)[:64]))
    if not partial and (missing := [key for key in asked if key not in scores]):
        raise PhrasedRefusal("no_answer_for", keys=", ".join(missing))
    return {key: asked[key].check(score) for key, score in scores.items()}


@transaction.atomic
def save_draft(
    rater: Rater, step: int, scores: Mapping[str, object], comment: str | None = None, version: int | None = None
) -> Chat | None:
    """Updates the draft. Returns None once the step is over."""
    if not (chat := _locked(rater)).is_at(step):
        return None
    if chat.stage == Stage.REVIEW and comment is not None:
        if version is None:
            # This client may never have seen the names that another listed, so it cannot take them off the list.
            comment = with_entries(comment, chat.versioned_list)
        else:
            chat.versioned_list = storable(comment, "The text")
    chat.update_draft(scores, comment, lambda given: _checked(chat, given, partial=True), version)
    chat.save(update_fields=[*chat.DRAFT_FIELDS, "versioned_list"])
    return chat


@transaction.atomic
def take_step(
    rater: Rater, step: int, action: str, scores: Mapping[str, object], comment: str, version: int | None = None
) -> Chat:
    """Applies `action`, which is next, end or withdraw. The same request again changes nothing."""
    if Chat.objects.filter(rater=rater, stage=Stage.REVIEW).exists():
        lock_study(rater.study)
    chat, request = _locked(rater), content_hash([step, action, scores, comment])
    if request == chat.last_request:
        return chat
    if not chat.is_at(step):
        raise AlreadyAnswered("moved_on")
    # Withdrawing erases whatever another tab has changed, so there is nothing to catch up with.
    chat.advance_version(None if action == "withdraw" else version)
    chat.last_request, turns = request, list(chat.turns.all())
    if action == "withdraw" and chat.stage == Stage.REVIEW:
        sharing.close(chat, Stage.WITHDRAWN)
    elif action == "end" and may_end(chat, turns):
        replies.end_conversation(chat)
    elif action != "next" or chat.stage == Stage.WAIT:
        raise PhrasedRefusal("not_at_this_step", action=action)
    else:
        _advance(chat, turns, _checked(chat, scores, partial=False), storable(comment, "The text").strip())
    return chat


def _advance(chat: Chat, turns: list[Turn], scores: dict[str, Score], text: str) -> None:
    if chat.stage == Stage.WRITE:
        _send(chat, turns, text)
    elif chat.stage == Stage.REVIEW:
        sharing.share(chat, scores, text)
    elif chat.stage in (Stage.MOOD, Stage.CLOSING):
        chat.answers |= scores
        chat.move_to(Stage.WRITE if chat.stage == Stage.MOOD else Stage.REVIEW)
    elif chat.stage == Stage.CHOOSE:
        turn, rubric = turns[-1], chat.rater.study.rubric
        for key, shown in scores.items():
            index = BLIND_CHOICES.index(str(shown)) ^ turn.is_alternative_first
            turn.answers[key] = rubric.dimension(key).choices[index]
        turn.save(update_fields=["answers"])
        chat.move_to(Stage.ANNOTATE)
    else:
        turn = turns[-1]
        turn.answers, turn.rewrite = turn.answers | scores, text
        turn.save(update_fields=["answers", "rewrite"])
        chat.move_to(Stage.CLOSING if turn.number >= chat.plan["max_turns"] else Stage.WRITE)


def _send(chat: Chat, turns: list[Turn], message: str) -> None:
    if not message:
        raise PhrasedRefusal("empty_message")
    # A new row in place of one that got no reply, and so a new job, whatever became of the old one.
    chat.turns.filter(reply="").delete()
    number = 1 + sum(bool(turn.reply) for turn in turns)
    turn = chat.turns.create(number=number, message=message, is_alternative_first=random.random() < 0.5)
    chat.move_to(Stage.WAIT)
    enqueue(replies.JOB, turn.pk)
