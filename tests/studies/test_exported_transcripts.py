"""What `export transcripts` writes loads as the same study."""

from dataclasses import replace

import pytest

from eqbench.errors import Refusal
from eqbench.reports.exports import EXPORTS, Options, export_lines
from eqbench.studies.designs.answer_key import key_in, sample_tests
from eqbench.studies.loading.load import load_files, load_records
from eqbench.studies.plan.lifecycle import create_study
from eqbench.studies.rubrics.files import read_rubric
from tests.support import RUBRIC, item, make_study

pytestmark = [pytest.mark.django_db, pytest.mark.parametrize("file_format", ["csv", "jsonl"])]
MARGINS = [{"key": key, "question": "Which?", "scale": {"min": -2, "max": 2}} for key in ("warmth", "tone")]


def export(study, folder, file_format):
    path = folder / f"transcripts.{file_format}"
    path.write_bytes("".join(export_lines(study, EXPORTS["transcripts"], file_format, Options())).encode())
    return path


def contents(study):
    transcripts = study.transcripts.order_by("key").values_list("key", "text", "scenario", "simulated", "details")
    return list(transcripts), list(study.items.order_by("key").values_list("key", "dimension_keys"))


@pytest.mark.parametrize(("rubric", "sample"), [("multiple-choice", "false-belief"), ("eqbench-v2", "emotions")])
def test_a_test_keeps_its_key(tmp_path, file_format, rubric, sample):
    original, copy = (create_study(name, read_rubric(rubric)) for name in ("original", "copy"))
    load_files(original, [sample_tests()[f"sample:{sample}"]])
    load_files(copy, [export(original, tmp_path, file_format)])
    assert all(key_in(transcript.details) for transcript in copy.transcripts.all())
    assert contents(copy) == contents(original)


@pytest.mark.parametrize("unit", ["transcript", "turn", "pair"])
def test_a_conversation_keeps_the_dimensions_that_it_is_asked(tmp_path, file_format, unit):
    rubric = {"unit": unit, "dimensions": MARGINS if unit == "pair" else RUBRIC["dimensions"]}
    original, copy = (make_study(name=name, rubric=rubric) for name in ("original", "copy"))
    load_records(original, [replace(item("c1", text='=1, "so"\nsad 🙂'), dimensions=("tone",)), item("c2")])
    load_files(copy, [export(original, tmp_path, file_format)])
    assert contents(copy) == contents(original)


def test_messages_that_were_cut_short_are_refused_with_their_line(tmp_path, file_format):
    path = export(make_study(2), tmp_path, file_format)
    path.write_text(path.read_text().replace("}]", "", 1))
    with pytest.raises(Refusal, match=r"line [12]: .*(not valid JSON|messages must be a list)"):
        load_files(make_study(name="copy"), [path])
