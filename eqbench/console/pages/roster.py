"""The installation's models. Only an owner edits them, since an entry can send any key to any address."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from eqbench.console.output import write_file
from eqbench.console.pages.base import submitting
from eqbench.console.uploads import as_files
from eqbench.llm.roster import Roster, default_path

EXAMPLE = """\
[gpt]
model = "gpt-4o"
base_url = "https://api.openai.com/v1"
api_key_env = "OPENAI_API_KEY"
temperature = 0
price_in = 2.5
price_out = 10"""


class RosterForm(forms.Form):
    text = forms.CharField(
        required=False,
        label="A table for each model",
        widget=forms.Textarea({"rows": 16, "placeholder": EXAMPLE, "class": "verbatim", "spellcheck": "false"}),
        help_text="Keys do not go here. api_key_env names a variable that was set when the server started.",
    )


@never_cache
@login_required
def roster(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied
    path = default_path()
    stored = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""
    form = RosterForm(request.POST if request.method == "POST" else None, initial={"text": stored}, label_suffix="")
    if form.is_valid():
        text = form.cleaned_data["text"].replace("\r\n", "\n") + "\n"
        with submitting(form), as_files([SimpleUploadedFile(path.name, text.encode())]) as [draft]:
            checked = Roster(draft)
            names = [checked.model(name).name for name in checked.names]
            write_file(path, [text])
            messages.success(request, f"Saved the models: {', '.join(names) or 'none'}.")
            return redirect("roster")
    return render(request, "console/roster.html", {"form": form})
