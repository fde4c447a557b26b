"""The owner's editor for the installation's TOML files."""

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import render

from eqbench.console.actions.settings_files import FILES, save_settings_file
from eqbench.console.pages.shortcuts import SignedInRequest, refusals_on, reload, signed_in


@signed_in
def settings_file(request: SignedInRequest, name: str) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied
    file = FILES[name]
    form = forms.Form(request.POST if request.method == "POST" else None)
    form.fields["text"] = forms.CharField(
        required=False,
        label=file.label,
        initial=file.read(),
        widget=forms.Textarea({"rows": 16, "placeholder": file.example, "class": "verbatim", "spellcheck": "false"}),
        help_text=file.hint,
    )
    if form.is_valid():
        with refusals_on(form):
            save_settings_file(request.actor, file, form.cleaned_data["text"])
            return reload(request)
    return render(request, "console/settings_file.html", {"form": form, "file": file})
