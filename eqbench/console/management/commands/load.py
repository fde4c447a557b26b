from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.chat.setup import chat_setup_of
from eqbench.console.archive.restoring import restore_archive
from eqbench.console.management.base import EqbenchCommand
from eqbench.console.summaries.loads import describe_changes, remarks
from eqbench.errors import Refusal
from eqbench.reports.formats.wording import counted
from eqbench.studies.designs.answer_key import sample_tests
from eqbench.studies.loading.load import PartlyLoaded, load_files
from eqbench.studies.plan.lifecycle import find_study
from eqbench.studies.text import identifier


class Command(EqbenchCommand):
    help = (
        "Add transcripts, item details or ratings to a study, in any order.\n"
        "Loading a file again changes nothing. If any file is bad, none is loaded."
    )
    examples = (
        "formats, told apart by their content:\n"
        '  transcripts   JSONL or a JSON array: {"id", "model", "messages": [{"role", "content"}]};\n'
        "                OpenAI-style files have only messages\n"
        '  ShareGPT      {"id", "conversations": [{"from", "value"}]}\n'
        "  item details  CSV: item, and any of model, scenario, language, category\n"
        "  ratings       CSV or JSONL: item, rater, kind (human or judge), dimension, value\n"
        "  spreadsheets  CSV or xlsx: conversation, role, text; or prompt, response\n"
        "  other tools   Inspect's .eval and .json logs, Label Studio's JSON export\n"
        "  benchmarks    EQ-Bench 4, 3 and v2, AttuneBench, Social IQa and other multiple choice\n"
        '  an archive    the .zip from "export STUDY study", by itself; it makes the study\n\n'
        "example:\n"
        "  eqbench load pilot transcripts.jsonl items.csv ratings.csv"
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        parser.add_argument(
            "files",
            nargs="+",
            type=Path,
            metavar="FILE",
            help=f"UTF-8 text files, .xlsx workbooks, or a sample test: {', '.join(sample_tests())}",
        )
        parser.add_argument("--group", help="the group of the people in these files, such as crowd or expert")

    def handle(self, *args: Any, **options: Any) -> None:
        if len(options["files"]) == 1 and options["files"][0].suffix.lower() == ".zip":
            self._restore(options["files"][0], options["study"])
            return
        study = find_study(options["study"])
        files = [sample_tests().get(str(path), path) for path in options["files"]]
        try:
            loaded = load_files(study, files, group=identifier(options["group"], "the group"))
        except PartlyLoaded:
            raise
        except Refusal as refusal:
            raise Refusal(f"{refusal} Nothing was loaded.") from refusal
        if added := describe_changes(loaded):
            self.log(study, f"Loaded {added}.")
        self.stdout.write(f"Loaded {added}." if added else "Nothing new: the study is unchanged.")
        for remark in remarks(study, loaded):
            self.stderr.write(remark)

    def _restore(self, path: Path, name: str) -> None:
        study = restore_archive(path, name)
        self.log(study, "Restored the study from an archive.")
        self.stdout.write(f"Restored {name}, which is {study.status}, with {counted(study.items.count(), 'item')}.")
        if setup := chat_setup_of(study):
            addresses = ", ".join(sorted({one["base_url"] for one in setup.plan["models"]}))
            self.stderr.write(f"Its live chat will send this installation's keys to {addresses}.")
