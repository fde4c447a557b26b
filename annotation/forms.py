"""An item's messages and questions, as the rater's page draws them."""

from functools import lru_cache

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from eqbench.studies import markup
from eqbench.studies.messages import Message
from eqbench.studies.rubric import NOT_APPLICABLE, Dimension, Form

# A longer scale is typed as a number.
MAX_BUTTONS = 11


def shown_messages(messages: list[Message], form: Form) -> list[dict[str, object]]:
    speakers = form.speakers
    return [{**one, "speaker": speakers[one["role"]], "html": markup.render(one["content"])} for one in messages]


@lru_cache(maxsize=256)
def form_html(form: Form) -> SafeString:
    context = {
        "questions": [_question(dimension) for dimension in form.dimensions],
        "language": form.translation,
        "not_applicable": NOT_APPLICABLE,
    }
    return render_to_string("annotation/questions.html", context)


def _question(dimension: Dimension) -> dict[str, object]:
    options = [{"value": option, "anchor": dimension.anchors.get(str(option), "")} for option in dimension.options]
    return {
        "dimension": dimension,
        "buttons": options if dimension.choices or len(options) <= MAX_BUTTONS else [],
        "anchors": [option for option in options if option["anchor"]] if dimension.scale else [],
    }
