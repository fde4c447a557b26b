"""Puts one item to a model, and reads the reply."""

from dataclasses import dataclass

from eqbench.llm.messages import Prompt
from eqbench.studies.designs.answer_key import PROMPT
from eqbench.studies.models import Study
from eqbench.studies.ratings.explanations import Explanation
from eqbench.studies.rubrics.dimension import Score
from eqbench.studies.rubrics.rubric import Form
from eqbench.studies.transcripts.shown import ShownText, shown_text
from judging.judges.emotion_replies import read_emotions
from judging.judges.prompts import Method
from judging.judges.replies import read_answers, read_reply


@dataclass(frozen=True)
class Question:
    text: ShownText
    form: Form
    prompt: Prompt
    by_checks: bool

    def read(self, reply: str) -> tuple[dict[str, Score], dict[str, Explanation]]:
        if self.prompt.schema is None:
            return read_emotions(reply, self.prompt.messages[0]["content"], self.text.options), {}
        if not self.form.design.has_judges:
            return read_answers(reply, self.form), {}
        messages = [message for side in self.text.sides() for message in side]
        return read_reply(reply, self.form, messages, by_checks=self.by_checks)


def question_for(study: Study, method: Method, item_id: int, *, swapped: bool = False, repeat: int = 0) -> Question:
    """Every model gets an item's options in the same order, and each repeat in a new one."""
    text = shown_text(study, item_id)
    form = text.form(study.rubric, f"{study.seed} {repeat}")
    details = study.items.values_list("transcript__details", flat=True).get(pk=item_id) if study.design.has_key else {}
    if prescribed := details.get(PROMPT):
        return Question(text, form, Prompt([{"role": "user", "content": prescribed}]), by_checks=False)
    return Question(text, form, method.prompt(form, *text.sides(swapped=swapped)), method.by_checks)
