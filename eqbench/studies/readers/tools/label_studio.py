"""Label Studio's JSON export. A task is a conversation, with people's annotations and judges' predictions."""

from collections.abc import Iterator

from eqbench.errors import Refusal
from eqbench.studies.readers.formats.json_rows import with_folded_names
from eqbench.studies.readers.layouts import chat, items, sheets
from eqbench.studies.readers.records import LeftOut, Place, Record, Row, ScoreRecord
from eqbench.studies.readers.tools.nested import Node
from eqbench.studies.transcripts.messages import Message

_SPEAKERS, _TEXTS = ("role", "author", "speaker", "from"), ("content", "text", "value")
_FACTS = ("model", "scenario", "scenario_id", "language", "category", "simulated")
UNNAMED_JUDGE = "label-studio-prediction"


def recognises(task: Node) -> bool:
    return isinstance(task.value.get("data"), dict) and bool(task.value.keys() & {"annotations", "predictions"})


def read(task: Node) -> Iterator[Record]:
    data = Row(task.place, with_folded_names(task["data"].value))
    key = data.name("item", "id") or f"task-{task['id'].name}"
    # Label Studio keeps both copies of a rating that was sent twice. The latest comes first, and is the one loaded.
    annotations = sorted(task["annotations"], key=lambda annotation: annotation["updated_at"].text, reverse=True)
    submitted = [annotation for annotation in annotations if not annotation["was_cancelled"]]
    yield from (LeftOut(task.place, "skipped annotations") for _ in range(len(annotations) - len(submitted)))
    in_results = [
        messages
        for annotation in submitted
        if (
            messages := [
                part["value"]["chatmessage"].value for part in annotation["result"] if part["value"]["chatmessage"]
            ]
        )
    ]
    if len(in_results) > 1:
        raise Refusal(f"in task {key}, several people each had a chat of their own, so it is no one conversation.")
    facts = {name: data.fields[name] for name in _FACTS if name in data.fields}
    yield items.describe(Row(task.place, facts | {"id": key}), _messages(data, in_results[0] if in_results else []))
    for annotation in submitted:
        who = annotation["completed_by"]
        who = (who["email"] or who["id"]) if isinstance(who.value, dict) else who
        yield from _scores(
            task.place, key, f"user-{who.name}" if isinstance(who.value, int) else who.name, "human", annotation
        )
    # The usual export lists predictions by their ids, and has a copy of one beside each annotation.
    copies = {
        annotation["prediction"]["id"].name: annotation["prediction"]
        for annotation in annotations
        if annotation["prediction"]
    }
    for listed in task["predictions"]:
        if found := listed if isinstance(listed.value, dict) else copies.get(listed.name):
            judge = found["model_version"].name if found["model_version"] else UNNAMED_JUDGE
            yield from _scores(task.place, key, judge, "judge", found)
        else:
            yield LeftOut(
                task.place, "predictions that the export has only the ids of; an export snapshot has them whole"
            )


def _messages(data: Row, in_results: list[object]) -> list[Message]:
    dialogues = [
        name for name, value in data.fields.items() if isinstance(value, list) and value and _as_message(value[0])
    ]
    if len(dialogues) > 1:
        raise Refusal(
            f"data has several conversations: {', '.join(dialogues)}. Pairs cannot be read from Label Studio."
        )
    entries = [*(data.fields[dialogues[0]] if dialogues else sheets.exchange_in(data)), *in_results]
    if not entries:
        raise Refusal(
            f"data has no conversation, only {', '.join(data.fields) or 'nothing'}. It needs a list of messages with a "
            "role or an author, or a prompt and a response."
        )
    return chat.messages_of(Row(data.place, {"messages": [_as_message(entry) or entry for entry in entries]}))


def _as_message(entry: object) -> dict[str, object] | None:
    fields = with_folded_names(entry) if isinstance(entry, dict) else {}
    speaker, text = (next((name for name in names if name in fields), None) for names in (_SPEAKERS, _TEXTS))
    return fields | {"role": fields[speaker], "content": fields[text]} if speaker and text else None


def _scores(place: Place, key: str, rater: str, kind: str, annotation: Node) -> Iterator[Record]:
    """Yields an annotation's scores. Each control's name is a dimension's key, and text areas make the comment."""
    results = [result for result in annotation["result"] if not result["value"]["chatmessage"]]
    comment = "\n".join(
        line.text for result in results if result["type"].value == "textarea" for line in result["value"]["text"]
    )
    for result in (result for result in results if result["type"].value != "textarea"):
        given = next(
            (part for name in ("rating", "number", "choices") if (part := result["value"][name]).value is not None),
            None,
        )
        if given is None or result["value"]["start"].value is not None:
            yield LeftOut(result.place, "results that are no rating, number or choice on a whole conversation")
            continue
        value = given.value[0] if isinstance(given.value, list) and len(given.value) == 1 else given.value
        yield ScoreRecord(place, key, rater, kind, result["from_name"].name, value, comment=comment, unit="transcript")
