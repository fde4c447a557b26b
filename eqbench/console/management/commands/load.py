from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from eqbench.console.management.base import EqbenchCommand
from eqbench.errors import Refusal
from eqbench.reports.formats.wording import counted
from eqbench.studies.lifecycle import find_study
from eqbench.studies.loading import load_files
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
        "  ratings       CSV or JSONL: item, rater, kind (human or judge), dimension, value\n\n"
        "example:\n"
        "  eqbench load pilot transcripts.jsonl items.csv ratings.csv"
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="UTF-8 text files or .xlsx workbooks")
        parser.add_argument("--group", help="the group of the people in these files, such as crowd or expert")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        try:
            loaded = load_files(study, options["files"], group=identifier(options["group"], "the group"))
        except Refusal as refusal:
            raise Refusal(f"{refusal} Nothing was loaded.") from refusal
        changes = [
            counted(count, noun)
            for count, noun in (
                (loaded.new_items, "new item"),
                (loaded.updated_items, "updated item"),
                (loaded.changed_raters, "new or updated rater"),
                (loaded.new_scores, "new score"),
                (loaded.new_failures, "failed call"),
            )
            if count
        ]
        self.stdout.write(f"Loaded {', '.join(changes)}." if changes else "Nothing new: the study is unchanged.")
        if changes and loaded.known_scores:
            self.stderr.write(f"Already in the study: {counted(loaded.known_scores, 'score')}.")
        if loaded.blank_scores:
            self.stderr.write(f"Left out, having no score: {counted(loaded.blank_scores, 'row')}.")
        if without_text := study.items.filter(has_text=False).count():
            self.stderr.write(f"Without a transcript, so analysed but not queued: {counted(without_text, 'item')}.")
