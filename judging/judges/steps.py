"""Makes a judge's calls, and stores their ratings."""

from collections.abc import Iterator
from dataclasses import dataclass

from eqbench.errors import Refusal
from eqbench.llm.messages import Answer, BadReply
from eqbench.llm.model import Model
from eqbench.studies.models import Item, Rating
from eqbench.studies.ratings.explanations import SWAPPED
from eqbench.studies.ratings.storage import lock_items, store_ratings
from judging.judges.planning import JudgePlan, MissingRating, find_judge, missing_ratings
from judging.judges.questions import Question, question_for
from judging.models import Call, Judge, Run
from judging.runs.steps import Source, Step


@dataclass
class _RatingStep(Step):
    judge: Judge
    question: Question
    missing: MissingRating

    def record(self, answer: Answer, call: Call) -> None:
        text, form = self.question.text, self.question.form
        item_id, _, repeat, swapped = self.missing
        which = {"item_id": item_id, "rater": self.judge.rater, "repeat": repeat, "sides_swapped": swapped}
        rating = Rating(**which, rubric_hash=form.rubric_hash, text_hash=text.digest)
        call.model = self.judge.rater.name
        try:
            rating.scores, rating.explanations = self.question.read(answer.require_text())
            rating.scores = form.unit.reorder(call.run.study.rubric, rating.scores, swapped=swapped)
            if swapped:
                for explanation in rating.explanations.values():
                    explanation["reason"] = f"{SWAPPED} {explanation['reason']}"
        except BadReply as bad:
            call.failure, call.cause = bad.failure, str(bad)
            rating.state, rating.comment = Rating.State.FAILED, str(bad)
        lock_items([item_id])
        if not Item.objects.filter(pk=item_id, has_text=True).exists():
            # Its participant has erased it during the call.
            call.prompt, call.raw_reply, call.cause = [], "", ""
            return
        earlier = list(Rating.objects.current().filter(**which))
        if all(old.state == Rating.State.FAILED and old.created_at < call.run.created_at for old in earlier):
            store_ratings([rating], superseding=earlier)
            call.rating = rating


def sources(run: Run) -> list[Source]:
    plan = JudgePlan.model_validate(run.plan)
    return [Source([model], _rating_steps(run, plan, model)) for model in plan.models]


def _rating_steps(run: Run, plan: JudgePlan, model: Model) -> Iterator[Step]:
    if not (judge := find_judge(run.study, model, plan.method)):
        raise Refusal("The prompt has changed with an upgrade of eqbench, so the rest would be another judge's.")
    for missing in missing_ratings(run.study, plan, model, failed_before=run.created_at):
        item_id, key, repeat, swapped = missing
        question = question_for(run.study, plan.method, item_id, swapped=swapped, repeat=repeat)
        if question.text.messages:
            yield _RatingStep(model, question.prompt, key, judge, question, missing)
