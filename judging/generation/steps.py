"""A conversation's calls, one turn each, and the item that it becomes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from eqbench.llm.exchange import MODELS_DOING, Answer, BadReply, Failure
from eqbench.llm.model import Model
from eqbench.studies.loading.generated import add_item
from eqbench.studies.models import Study, Transcript
from eqbench.studies.plan.lifecycle import lock_study
from eqbench.studies.units.keys import conversation_key
from judging.generation.planning import GenerationPlan, conversations_of, talk_so_far
from judging.generation.turns import Talk
from judging.models import Call, Conversation, Run
from judging.runs.steps import Source, Step

# Only for the simulated person. Asking the tested model until it does better would flatter it.
PERSONS_TRIES = 3


@dataclass
class _Turn(Step):
    study: Study
    conversation: Conversation
    models: list[Model]
    talk: Talk
    tries: int = 1

    def settle(self, answer: Answer, call: Call) -> Step | None:
        is_tested = self.talk.next_side == "tested"
        if is_tested and answer.failure == Failure.REFUSED and answer.text:
            # Its refusal is what a person would have read, and may be just what is being scored.
            answer, call.failure, call.cause = Answer(text=answer.text), "", ""
        try:
            talk = self.talk.after_reply(answer.require_text())
        except BadReply as bad:
            call.failure, call.cause = bad.failure, str(bad)
            is_hopeless = is_tested or bad.failure == Failure.TOO_LONG or self.tries >= PERSONS_TRIES
            return None if is_hopeless else replace(self, tries=self.tries + 1)
        lock_study(self.study)
        conversation = Conversation.objects.get(pk=self.conversation.pk)
        if conversation.messages != self.conversation.messages:
            # Another run's answer came first, so go on from that.
            talk = replace(talk, messages=conversation.messages, person_left=conversation.person_left)
            return _turn(self.study, conversation, self.models, talk) if talk.next_side else None
        conversation.messages, conversation.person_left = talk.messages, talk.person_left
        if not talk.next_side:
            self._become_an_item(conversation, talk)
        conversation.save(update_fields=["messages", "person_left", "transcript"])
        return _turn(self.study, conversation, self.models, talk) if talk.next_side else None

    def _become_an_item(self, conversation: Conversation, talk: Talk) -> None:
        scenario = talk.scenario
        own_calls = Call.objects.filter(run__study=self.study, item_key=self.item_key, model=conversation.model)
        unusable = own_calls.filter(run__kind=Run.Kind.GENERATE, failure__in=MODELS_DOING)
        details = {
            "category": scenario.category,
            "style": scenario.style,
            "unusable_replies": str(unusable.count() or ""),
            "persona_model": (conversation.setup.get("persona model") or {}).get("model"),
            "ending": "the person left" if talk.person_left and len(talk.spoken) < talk.length else "full length",
        }
        transcript = Transcript(
            study=self.study,
            key=self.item_key,
            model=conversation.model,
            scenario=scenario.id,
            language=scenario.language,
            simulated=True,
            details={name: value for name, value in details.items() if value},
        )
        conversation.transcript = transcript
        add_item(
            transcript,
            talk.messages,
            dimension_keys=conversation.setup["set of dimensions"],
            draw_id=conversation.draw_id,
            for_people=conversation.for_people,
        )


def _turn(study: Study, conversation: Conversation, models: list[Model], talk: Talk) -> _Turn:
    key = conversation_key(talk.scenario.id, conversation.model)
    return _Turn(models[talk.next_side == "person"], talk.prompt(), key, study, conversation, models, talk)


def sources(run: Run) -> list[Source]:
    plan = GenerationPlan.model_validate(run.plan)
    return [Source(plan.models_beside(model), _next_turns(run.study, plan, model)) for model in plan.models]


def _next_turns(study: Study, plan: GenerationPlan, tested: Model) -> Iterator[Step]:
    unfinished = {one.scenario.key: one for one in conversations_of(study).filter(model=tested.name, transcript=None)}
    for conversation in filter(None, map(unfinished.get, plan.scenario_ids)):
        talk = talk_so_far(study, plan, conversation.scenario.content, conversation)
        yield _turn(study, conversation, plan.models_beside(tested), talk)
