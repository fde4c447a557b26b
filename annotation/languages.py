"""The languages of a study's conversations, and those that a rater reads."""

from django.conf.locale import LANG_INFO

from annotation.models import CrowdSetup
from eqbench.studies.models import Rater, Study
from eqbench.studies.text import language_code


def setup_of(study: Study) -> CrowdSetup | None:
    return getattr(study, "crowd_setup", None)


def _code(study: Study, language: str) -> str:
    setup = setup_of(study)
    return language_code(language) or (setup.language if setup else "en")


def languages_of(study: Study) -> dict[str, str]:
    """Each one's code, and its name in itself."""
    given = study.transcripts.filter(text__isnull=False).values_list("language", flat=True).distinct()
    codes = sorted({_code(study, language) for language in given})
    return {code: str(LANG_INFO.get(code, {}).get("name_local", code)).capitalize() for code in codes}


def reads(rater: Rater, language: str) -> bool:
    return rater.languages is None or _code(rater.study, language) in rater.languages
