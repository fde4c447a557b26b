"""Inspect's logs, as .json or .eval. Each sample is a conversation, and each scorer a judge."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from eqbench.errors import Refusal
from eqbench.studies.readers.formats.json_rows import json_rows
from eqbench.studies.readers.formats.lines import pieces_of
from eqbench.studies.readers.formats.packed import ZipFile, open_zip
from eqbench.studies.readers.records import ItemRecord, LeftOut, Record, ScoreRecord
from eqbench.studies.readers.tools.nested import Node
from eqbench.studies.text import identifier, language_tag
from eqbench.studies.transcripts.messages import Message
from eqbench.studies.units.keys import conversation_key

# A run that was interrupted has only the second.
_HEADERS = ("header.json", "_journal/start.json")
_ATTACHMENT = "attachment://"
_TARGETS_OWN_VIEW = "AuditStore:target"


def recognises(file: Node) -> bool:
    return isinstance(file.value.get("eval"), dict) and "version" in file.value


def read(file: Node) -> Iterator[Record]:
    return _records(file["eval"], file["samples"])


def read_packed(path: Path) -> Iterator[Record]:
    with open_zip(path) as archive:
        # A sample that was run again is in the file twice, and a name leads to the later one.
        names = dict.fromkeys(archive.namelist())
        if not (header := next((name for name in _HEADERS if name in names), None)):
            raise Refusal(f"{path}: it has no header.json, so it is no Inspect log.")
        samples = (
            _member(path, archive, name) for name in names if name.startswith("samples/") and name.endswith(".json")
        )
        opening = _member(path, archive, header)
        try:
            yield from _records(opening["eval"], samples)
        except Refusal as refusal:
            raise refusal if str(refusal).startswith(str(path)) else Refusal(f"{path}: {refusal}") from None


def _member(path: Path, archive: ZipFile, name: str) -> Node:
    place = f"{path}, {name}"
    for row in json_rows(place, pieces_of(place, archive.open(name))):
        return Node(row.fields, str(path), name.removesuffix(".json"))
    raise Refusal(f"{place}: it is empty.")


def _records(run: Node, samples: Iterable[Node]) -> Iterator[Record]:
    sample = None
    for sample in samples:
        # In an auditor's log, `messages` has the auditor's own thoughts and tool calls, and not the dialogue.
        is_audited = bool(sample["store"][_TARGETS_OWN_VIEW])
        dialogue = sample["store"][_TARGETS_OWN_VIEW]["messages"] if is_audited else sample["messages"]
        if not is_audited and any(message["metadata"]["source"].value == "Auditor" for message in dialogue):
            raise Refusal(
                f"{dialogue.path} is an auditor's, and the store has no {_TARGETS_OWN_VIEW} with the dialogue."
            )
        if sample["error"] or not any(message["role"].value == "assistant" for message in dialogue):
            yield LeftOut(sample.place, "samples that failed or have no reply")
            continue
        model = ((is_audited and run["model_roles"]["target"]["model"]) or run["model"]).name
        scenario, about = identifier(f"{run['task'].name}/{sample['id'].name}", "the sample's id"), sample["metadata"]
        # With the run, since another run of the same task and model has other conversations.
        key = conversation_key(scenario, f"{model}~{run['run_id'].name[:6]}", (sample["epoch"] or Node(1, "")).name)
        language, metric = (
            node.value if isinstance(node.value, str) else "" for node in (about["locale"], about["metric"])
        )
        yield ItemRecord(
            sample.place,
            key,
            _messages(dialogue, sample["attachments"]),
            model,
            scenario,
            language_tag(identifier(language, "the locale")),
            simulated=is_audited,
            details={},
            dimensions=(metric,) if metric and is_audited else (),
            is_foreign=True,
        )
        for scorer, score in sample["scores"].items():
            yield from _scores(key, identifier(scorer, "a scorer's name"), score)
    if sample is None:
        raise Refusal("the log has no samples.")


def _messages(dialogue: Node, attachments: Node) -> list[Message]:
    def whole(value: object) -> object:
        if isinstance(value, dict):
            return {name: whole(part) for name, part in value.items()}
        if isinstance(value, list):
            return list(map(whole, value))
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            return attachments[value.removeprefix(_ATTACHMENT)].value or value
        return value

    return Node(whole(dialogue.value), dialogue.file, dialogue.path).messages


def _scores(key: str, scorer: str, score: Node) -> Iterator[ScoreRecord]:
    """Yields a scorer's scores. A single value is on the dimension with the scorer's name, and NaN was not asked."""
    value, reason = score["value"], score["explanation"].text
    for dimension, node in value.items() if isinstance(value.value, dict) else [(scorer, value)]:
        if node.value is not None and not (isinstance(node.value, float) and math.isnan(node.value)):
            given = "failed" if _stands_for_a_failure(scorer, score, dimension, node.value) else node.value
            yield ScoreRecord(node.place, key, scorer, "judge", dimension, given, comment=reason, unit="transcript")


def _stands_for_a_failure(scorer: str, score: Node, dimension: str, value: object) -> bool:
    """Tells whether this is the 1 that EMPATH writes where its judge gave no score."""
    is_suspect = scorer == "empath_judge" and value == 1
    return is_suspect and not re.search(rf"\b{re.escape(dimension)}: 1/10", score["metadata"]["response"].text)
