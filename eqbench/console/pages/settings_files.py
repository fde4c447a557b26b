"""The installation's TOML files. Only an owner edits them: a model's entry can send any key to any address."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from eqbench.console.files.uploads import as_files
from eqbench.console.output import write_file
from eqbench.console.pages.base import submitting
from eqbench.llm.roster import Roster, default_path
from eqbench.reports.profile import config
from eqbench.studies.plan.lifecycle import find_study

EXAMPLE = """\
[gpt]
model = "gpt-4o"
base_url = "https://api.openai.com/v1"
api_key_env = "OPENAI_API_KEY"
temperature = 0
price_in = 2.5
price_out = 10"""


@dataclass(frozen=True)
class SettingsFile:
    """`check` refuses a draft, or says what is in it."""

    title: str
    about: str
    label: str
    hint: str
    example: str
    path: Callable[[], Path]
    check: Callable[[Path], str]

    def read(self) -> str:
        return self.path().read_text(encoding="utf-8-sig", errors="replace") if self.path().exists() else ""

    def save(self, text: str) -> str:
        """Says what it holds."""
        text = text.replace("\r\n", "\n") + "\n"
        with as_files([SimpleUploadedFile(self.path().name, text.encode())]) as [draft]:
            contents = self.check(draft)
        write_file(self.path(), [text])
        return f"Saved {contents}."


def _models_in(draft: Path) -> str:
    roster = Roster(draft)
    return f"the models: {', '.join(roster.model(name).name for name in roster.names) or 'none'}"


def _studies_in(draft: Path) -> str:
    return f"the studies: {', '.join(find_study(one.study).name for one in config.read_config(draft).evidence)}"


FILES = {
    "roster": SettingsFile(
        "Models",
        "Every study's admins can call these, and so spend on their keys. Besides those in the example, the settings "
        "are token_field, max_tokens, schema_mode, context_tokens, extra_body, limit and timeout. Prices are for a "
        "million tokens.",
        "A table for each model",
        "Keys do not go here. api_key_env names a variable that was set when the server started.",
        EXAMPLE,
        default_path,
        _models_in,
    ),
    "profile": SettingsFile(
        "Studies in the profiles",
        "The capabilities are empathic_accuracy, theory_of_mind and social_reasoning. The families are eqbench, "
        "theory_of_mind and social_common_sense, unless a table named families gives others, with their weights.",
        "A table for each piece of evidence",
        "Each may also have a weight, and for a rated study a dimension and a judge.",
        config.EXAMPLE,
        config.default_path,
        _studies_in,
    ),
}


@never_cache
@login_required
def settings_file(request: HttpRequest, name: str) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied
    file = FILES[name]
    form = forms.Form(request.POST if request.method == "POST" else None, label_suffix="")
    form.fields["text"] = forms.CharField(
        required=False,
        label=file.label,
        initial=file.read(),
        widget=forms.Textarea({"rows": 16, "placeholder": file.example, "class": "verbatim", "spellcheck": "false"}),
        help_text=file.hint,
    )
    if form.is_valid():
        with submitting(form) as data:
            messages.success(request, file.save(data["text"]))
            return redirect(request.path)
    return render(request, "console/settings_file.html", {"form": form, "file": file})
