"""Takes a rater through consent, the warning, practice, the qualification, the work and the end.

Whoever changes it holds the rater's lock.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

from django.db.models import F
from django.utils import timezone

from annotation.chat.models import Chat
from annotation.crowd.languages import setup_of
from annotation.models import Assignment, ConsentAnswer, CrowdSetup, Exercise, Participant
from annotation.quality import attention
from annotation.quality.exercises import exercises_beside, exercises_for
from annotation.quality.qualification import Due, Result, next_in_qualification
from annotation.queue import queries
from eqbench.studies.database import sql
from eqbench.studies.items.sampling import random_number
from eqbench.studies.models import Rater

# Skips of distressing items count toward the quota, up to this share of it.
DISTRESSING_SHARE = 0.2


@dataclass
class Workflow:
    rater: Rater
    setup: CrowdSetup
    participant: Participant

    @property
    def page(self) -> Literal["ended", "consent", "warning"] | None:
        """Names the page that the rater must see before any more work."""
        if self.participant.outcome:
            return "ended"
        if self.participant.consent_id != self.setup.consent_id:
            return "consent"
        return "warning" if self.rater.languages is None else None

    @cached_property
    def rated(self) -> int:
        return queries.count_rated(self.rater)

    @cached_property
    def distressing(self) -> int:
        return queries.count_distressing(self.rater)

    @cached_property
    def quota_left(self) -> int | None:
        if (quota := self.participant.quota) is None:
            return None
        return max(0, quota - self.rated - min(self.distressing, int(quota * DISTRESSING_SHARE)))

    def with_one_more_rated(self) -> Self:
        later = replace(self)
        later.rated = self.rated + 1
        return later

    def end(self, outcome: Participant.Outcome, left_early: str = "") -> None:
        if not self.participant.outcome:
            self.participant.outcome, self.participant.ended_at = outcome, timezone.now()
            self.participant.left_early = left_early
            self.participant.save(update_fields=["outcome", "ended_at", "left_early"])
            self.rater.assignments.open().update(expires_at=timezone.now())

    def finish(self) -> None:
        """Ends their work. Someone who flagged items as distressing and rated none was not idle."""
        was_distressed = self.distressing and not self.rated and not self.rater.excluded_for
        self.end(Participant.Outcome.FINISHED, Participant.LeftEarly.DISTRESSED if was_distressed else "")

    def answer_consent(self, version: str, language: str, *, agreed: bool) -> None:
        """Records the answer, unless it is to an older version of the text."""
        if self.page != "consent" or not (text := self.setup.consent) or str(text.version) != version:
            return
        ConsentAnswer.objects.create(rater=self.rater, text=text, language=language, agreed=agreed)
        if agreed:
            self.participant.consent = text
            self.participant.save(update_fields=["consent"])
        else:
            self._decline()

    def _decline(self) -> None:
        """Someone who has worked under an earlier version is not to blame for the change."""
        self.rater.assignments.open().delete()
        if Chat.objects.filter(rater=self.rater).exists():
            self.end(Participant.Outcome.FINISHED, Participant.LeftEarly.UNSHARED)
        elif self.rated or self.distressing:
            self.finish()
        else:
            self.end(Participant.Outcome.NO_CONSENT)

    def reconsider(self) -> None:
        own = Participant.objects.filter(pk=self.participant.pk, outcome=Participant.Outcome.NO_CONSENT)
        own.update(outcome="", ended_at=None)

    def let_continue(self) -> None:
        """Lets someone who has ended go on, and waives the qualification."""
        ended = (Participant.Outcome.FINISHED, Participant.Outcome.SCREENED_OUT)
        own = Participant.objects.filter(pk=self.participant.pk, outcome__in=ended)
        own.update(code_for=F("outcome"), outcome="", ended_at=None, left_early="", qualified=True)
        if not self.rater.languages:
            Rater.objects.filter(pk=self.rater.pk).update(languages=None)

    def next_training(self) -> Assignment | None:
        """Returns the next practice or qualification item, or None once the qualification is over."""
        if self.participant.qualified:
            return None
        seen = set(self.rater.assignments.values_list("item", "attempt"))
        for exercise in exercises_for(self.rater, Exercise.Use.PRACTICE):
            if (exercise.item_id, 0) not in seen:
                return self._assignment(exercise)
        match next_in_qualification(self.rater, self.setup.pass_mark, seen):
            case Due(exercise, attempt):
                return self._assignment(exercise, attempt)
            case Result.PASSED:
                self.participant.qualified = True
                self.participant.save(update_fields=["qualified"])
            case Result.EXCUSED:
                self.end(Participant.Outcome.FINISHED, Participant.LeftEarly.DISTRESSED)
            case Result.FAILED:
                self.end(Participant.Outcome.SCREENED_OUT)
        return None

    def with_checks(self, assignment: Assignment, after: Assignment | None = None) -> Assignment:
        """Swaps in a hidden item, or adds an attention check, where one is due.

        `after` is the assignment that this one is held to follow. It may be answered already, or not yet.
        """
        hidden, answered, has_unseen = queries.checks_so_far(self.rater, after)
        if has_unseen and self._is_due("hidden", self.setup.hidden_every, hidden):
            seen = set(self.rater.assignments.values_list("item", flat=True))
            if after:
                seen.update(exercises_beside(after.item))
            if unseen := [
                exercise for exercise in exercises_for(self.rater, Exercise.Use.HIDDEN) if exercise.item_id not in seen
            ]:
                assignment = self._assignment(min(unseen, key=lambda exercise: self._draw(f"item {exercise.pk}")))
        if self._is_due("attention", self.setup.attention_every, answered):
            number = self._draw("first check") + answered
            assignment.attention_check = attention.CHECKS[number % len(attention.CHECKS)]
        return assignment

    def _is_due(self, what: str, every: int, count: int) -> bool:
        """A check is due once in each run of `every` items, at a place that cannot be foreseen."""
        if not every:
            return False
        run, place = divmod(self.rated, every)
        return count <= run and place >= self._draw(f"{what} {run}") % every

    def _draw(self, purpose: str) -> int:
        return random_number(self.rater.study.seed, purpose, self.rater.pseudonym)

    def _assignment(self, exercise: Exercise, attempt: int = 0) -> Assignment:
        # A hidden item may stand in for one of the qualification.
        use = Exercise.Use.QUALIFICATION if attempt else exercise.use
        return Assignment(item=exercise.item, rater=self.rater, use=use, attempt=attempt, expires_at=timezone.now())


def workflow_of(rater: Rater) -> Workflow | None:
    if not (setup := setup_of(rater.study)):
        return None
    for (participant,) in sql.instances((Participant,), "annotation_participant WHERE rater_id = %(id)s", id=rater.pk):
        return Workflow(rater, setup, participant)
    participant, _ = Participant.objects.get_or_create(rater=rater, defaults={"study": rater.study})
    return Workflow(rater, setup, participant)
