"""Recruitment, pay, consent, care and quality checks."""

from typing import Any

from django import forms
from django.core.validators import URLValidator
from django.db import transaction
from django.http import HttpResponse
from django.urls import reverse

from annotation.crowd.consent import publish_consent
from annotation.crowd.entry import query_for
from annotation.crowd.languages import setup_of
from annotation.crowd.links import link_to
from annotation.models import CrowdSetup, new_entry_key
from eqbench.console.models import Role
from eqbench.console.pages.base import Visit, for_roles, submitting
from eqbench.errors import Refusal

# By section, each field's label and help.
SECTIONS = {
    "Recruitment": {
        "platform": ("Platform", ""),
        "quota": ("Items for each participant", "Those who have started keep the number that they started with."),
        "finished_code": ("Completion code: finished", "Enter the same three codes on the platform."),
        "screened_out_code": ("Completion code: screened out", ""),
        "no_consent_code": ("Completion code: no consent", ""),
    },
    "Prolific": {
        "signed_urls": (
            "Accept only links that Prolific has signed",
            "Turn on the secure external URL in Prolific too.",
        ),
        "audience": ("Signed address", "Only if the address that you gave Prolific is not the entry link."),
    },
    "Another platform": {
        "participant_parameter": ("Parameter with the participant's id", "participantId for Connect."),
        "session_parameter": ("Parameter with the submission's id", "assignmentId for Connect. It may be empty."),
        "finished_url": (
            "Where to go when finished",
            "{participant}, {session} and {code} are filled in. Empty shows the code alone.",
        ),
        "screened_out_url": ("Where to go when screened out", ""),
        "no_consent_url": ("Where to go without consent", ""),
    },
    "Pay": {
        "currency": ("Currency", ""),
        "reward": ("Reward for finishing", "As set on the platform. eqbench pays nobody."),
        "bonus_for_all": ("Bonus for everyone who is approved", ""),
        "minimum_hourly": ("Least hourly pay", "Empty for Prolific's own: 8 USD or 6 GBP."),
    },
    "Consent": {
        "consent_en": (
            "Consent text in English",
            "Say who you are, what raters do, the risks, the pay, what is stored and published, how to withdraw, and "
            "whom to contact. A change is a new version, to which everyone must agree.",
        ),
        "consent_es": ("Consent text in Spanish", "Where one is empty, raters get the other."),
    },
    "Care": {
        "warning_en": ("Content warning in English", "Empty for the standard texts, which the preview shows."),
        "warning_es": ("Content warning in Spanish", ""),
        "support_en": ("Where to find support, in English", ""),
        "support_es": ("Where to find support, in Spanish", ""),
        "language": ("Language of conversations that name none", "A code such as en or es."),
    },
    "Quality": {
        "pass_mark": (
            "Qualification pass mark, in percent",
            "An answer is right within a quarter of the scale, or one point.",
        ),
        "hidden_every": ("One hidden item in every", "While there are some that the rater has not had. 0 for none."),
        "attention_every": ("One attention check in every", "0 for none."),
    },
}
_TEXTS = {name: texts for section in SECTIONS.values() for name, texts in section.items()}
_ONLY_FOR = {"Prolific": CrowdSetup.Platform.PROLIFIC, "Another platform": CrowdSetup.Platform.OTHER}


class SetupForm(forms.ModelForm):  # type: ignore[type-arg]
    consent_en = forms.CharField(required=False, widget=forms.Textarea)
    consent_es = forms.CharField(required=False, widget=forms.Textarea)
    language = forms.RegexField("^[a-z]{2,3}$")

    class Meta:
        model = CrowdSetup
        fields = [name for name in _TEXTS if not name.startswith("consent")]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if text := self.instance.consent:
            self.initial.update(consent_en=text.text_en, consent_es=text.text_es)
        for name, field in self.fields.items():
            field.label, field.help_text = _TEXTS[name]
            if isinstance(field.widget, forms.Textarea):
                field.widget.attrs |= {"rows": 6 if name.startswith("consent") else 2, "dir": "auto"}
            if name.endswith("_url"):
                field.validators.append(URLValidator(["http", "https"]))

    @property
    def sections(self) -> list[tuple[str, str, list[forms.BoundField]]]:
        return [(title, _ONLY_FOR.get(title, ""), [self[name] for name in names]) for title, names in SECTIONS.items()]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        # Browsers send CRLF, which is no change to the text.
        data |= {name: value.replace("\r\n", "\n") for name, value in data.items() if isinstance(value, str)}
        codes = [data.get(f"{outcome}_code") for outcome in ("finished", "screened_out", "no_consent")]
        if all(codes) and len(set(codes)) < len(codes):
            self.add_error("finished_code", "The three codes must differ, or the platform cannot tell who finished.")
        needs_consent = data.get("platform") != CrowdSetup.Platform.NONE or self.instance.consent_id
        if needs_consent and not (data.get("consent_en") or data.get("consent_es")):
            self.add_error("consent_en", "People need a consent text to agree to.")
        return data


@for_roles(Role.ADMIN, changes=True)
def setup(visit: Visit) -> HttpResponse:
    study = visit.study
    stored = setup_of(study)
    if stored and visit.action == "new_link":
        replace_entry_link(visit)
        return visit.again()
    link = entry_link(visit)
    form = visit.form(SetupForm, "save", instance=stored or CrowdSetup(study=study))
    if form.is_valid():
        with submitting(form):
            save_setup(visit, form)
            return visit.again()
    return visit.page("setup", {"form": form, "link": link, "versions": study.consent_texts.order_by("-version")})


def entry_link(visit: Visit) -> str | None:
    stored = CrowdSetup.objects.filter(study=visit.study).exclude(platform=CrowdSetup.Platform.NONE).first()
    return link_to(visit.request, reverse("enter", args=[stored.entry_key])) + query_for(stored) if stored else None


@transaction.atomic
def replace_entry_link(visit: Visit) -> None:
    if not CrowdSetup.objects.filter(study=visit.study).update(entry_key=new_entry_key()):
        raise Refusal("The study has no entry link yet.")
    visit.did("Replaced the entry link. The old one no longer works.")


def save_setup(visit: Visit, form: SetupForm) -> None:
    before, data = CrowdSetup.objects.filter(study=visit.study).first(), form.cleaned_data
    saved = form.save()
    if data["consent_en"] or data["consent_es"]:
        publish_consent(saved, data["consent_en"], data["consent_es"])
    names = (*SetupForm.Meta.fields, "consent")
    changed = [_change(saved, name) for name in names if getattr(saved, name) != getattr(before, name, None)]
    visit.did(f"Saved the setup: {'; '.join(changed) or 'no change'}.")


def _change(setup: CrowdSetup, name: str) -> str:
    if name == "consent":
        return f"consent version {setup.consent and setup.consent.version}"
    # A completion address may hold a credit token.
    is_quoted = not name.endswith(("_url", "_en", "_es", "_code"))
    return name.replace("_", " ") + (f" {getattr(setup, name)}" if is_quoted else " changed")
