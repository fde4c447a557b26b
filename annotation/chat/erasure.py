"""Erases the chat of someone who has withdrawn from the study."""

from django.utils import timezone

from annotation.chat.models import Chat
from annotation.models import Assignment
from eqbench.studies.models import Rater


def forget_chat(*, rater: Rater, conversation_items: list[int], **_: object) -> None:
    Chat.objects.filter(rater=rater).delete()
    held = Assignment.objects.open().filter(item__in=conversation_items)
    held.update(expires_at=timezone.now(), draft_scores={}, draft_comment="")
