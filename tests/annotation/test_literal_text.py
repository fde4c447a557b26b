"""Reads the source for text that is not a phrase, which also covers the states that no other test reaches."""

import ast
import re
import string

import pytest

from eqbench import phrases
from tests.pseudo_language import latin_words, tables_of
from tests.support import ROOT

FILES = sorted(phrases.FOLDER.glob("*.toml"))
ENGLISH = tables_of(phrases.FOLDER / "en.toml")
TEMPLATES = [
    *(ROOT / "templates" / name for name in ("base.html", "notice.html", "error.html")),
    *(path for folder in ("annotation", "norming") for path in sorted((ROOT / "templates" / folder).iterdir())),
]
SCRIPTS = sorted((ROOT / "annotation").rglob("*.js"))
STYLES = [*(ROOT / "annotation").rglob("*.css"), *(ROOT / "eqbench/static").rglob("*.css")]
MODULES = [*sorted((ROOT / "annotation").rglob("*.py")), *sorted((ROOT / "eqbench/web").glob("*.py"))]
# Only an admin meets the errors of these.
FOR_ADMINS = (
    "chat/setup.py",
    "crowd/pay_lists.py",
    "quality/exercises.py",
    "quality/exercise_files.py",
    "publish_consent",
)
SCORE_CHECKS = {"dimension.py": ("check", "_checked_tags"), "rubric.py": ("check", "dimension")}
# The endings of three phrases' keys.
KEY_ENDINGS = '["Title", "Text", "Yes"]'
# The names of keys and of headers.
NOT_PROSE = {"Enter", "Backspace", "Escape", "Tab", "Bearer", "Status"}


def blanks(text):
    return {name for _, name, _, _ in string.Formatter().parse(text) if name}


def faults_in_translation(tables):
    """Lists the phrases that are missing, stray, empty, still in English, or have other placeholders."""
    english, own = ({(part, key): each[part][key] for part in each for key in each[part]} for each in (ENGLISH, tables))
    return sorted(
        (english.keys() ^ own.keys())
        | {
            key
            for key in english.keys() & own.keys()
            if not own[key] or own[key] == english[key] or blanks(own[key]) != blanks(english[key])
        }
    )


def text_in_template(source):
    source = re.sub(r"{% if can_hide .*?{% endif %}", "", source)
    defaults = re.findall(r"""(?:default|yesno|pluralize):["']([^"']*[A-Z ][^"']*)["']""", source)
    # A browser words its own validation, and a date's filter its months, in a language that we do not choose.
    validated = re.findall(r"<form(?![^>]*novalidate)(?:(?!</form>).)*?\s(required|pattern|minlength)\b", source, re.S)
    dates = re.findall(r"\|(date|time|timesince|timeuntil)\b", source)
    return {*latin_words(re.sub(r"{%.*?%}|{{.*?}}|{#.*?#}", " ", source)), *defaults, *validated, *dates}


def text_in_script(source):
    """Finds literals that read like a sentence or are put straight on the page, and formats in the browser's locale."""
    literal = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`"""
    comment, pattern = r"//[^\n]*|/\*.*?\*/", r"(?:(?<=\()|(?<=[=,] ))/(?:[^/\\\n]|\\.)+/"
    source = re.sub(f"({literal})|{comment}|{pattern}", lambda found: found[1] or "", source, flags=re.S)
    shown = r"(?:textContent|innerText|innerHTML|ariaLabel|title|placeholder)\s*[=:]\s*|\"aria-label\", "
    shown += (
        r"|\b(?:alert|confirm|append|prepend|replaceChildren|setCustomValidity|show(?:Saved|Problem|Hint)|report)\("
    )
    found = set(re.findall(r"(?:toLocale\w*String|Intl\.\w+)\((?!config\.language)|reportValidity", source))
    for before, text in re.findall(rf"({shown})?({literal})", source.replace(KEY_ENDINGS, "")):
        # A digit in place of a value keeps `${name}Title`, a phrase's key, from reading like a word.
        bare = re.sub(r"\${[^}]*}", "0", text[1:-1])
        words = re.findall(r"[A-Za-z]{2,}" if before else r"(?<![\w-])[A-Z][a-z]+(?![\w-])", bare)
        found |= {text} if set(words) - NOT_PROSE else set()
    return found


def refusals_in(source, only=None):
    """Yields each call that makes an error or a phrase."""
    for function in ast.walk(ast.parse(source)):
        name = function.name if isinstance(function, ast.FunctionDef) else ""
        if name in only if only else name not in ("", *FOR_ADMINS):
            raised = [node.exc for node in ast.walk(function) if isinstance(node, ast.Raise)]
            calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
            yield from (call for call in calls if call in raised or makes_a_message(call))


def makes_a_message(call):
    return re.search(r"(Error|Refusal|NotFound|Phrased|Response\w*|\bsay)$", ast.unparse(call.func))


def text_in_refusals(source, only=None):
    """Finds sentences in errors, and phrases that do not exist or get other values than they have placeholders."""
    found = set()
    for call in refusals_in(source, only):
        texts = [node.value for node in ast.walk(call) if isinstance(node, ast.Constant)]
        found |= {text for text in texts if isinstance(text, str) and re.search(r"[a-z] |\s[a-z]", text)}
        key = getattr(call.args[0], "value", None) if call.args else None
        if isinstance(key, str) and re.fullmatch("[a-z_0-9]+", key):
            given = {keyword.arg for keyword in call.keywords}
            is_filled = (
                None in given or ast.unparse(call.func) == "say" or given == blanks(ENGLISH["page"].get(key, ""))
            )
            found |= set() if key in ENGLISH["page"] and is_filled else {key}
    return found


def found_in(paths, find):
    return {path.name: found for path in paths if (found := find(path.read_text(encoding="utf-8")))}


@pytest.mark.parametrize("path", [path for path in FILES if path.stem != "en"], ids=lambda path: path.name)
def test_every_phrase_is_translated(path):
    assert re.fullmatch("[a-z]{2,3}", path.stem)
    assert faults_in_translation(tables_of(path)) == []


def test_every_phrase_that_is_used_exists():
    on_pages, in_scripts = ENGLISH["page"] | ENGLISH["norming"], ENGLISH["script"] | ENGLISH["norming_script"]
    assert found_in(TEMPLATES, lambda source: set(re.findall(r"say\.(\w+)", source)) - on_pages.keys()) == {}
    assert found_in(SCRIPTS, lambda source: set(re.findall(r'say\("(\w+)"', source)) - in_scripts.keys()) == {}


def test_no_template_script_or_style_has_text_of_its_own():
    assert found_in(TEMPLATES, text_in_template) == {}
    assert found_in(SCRIPTS, text_in_script) == {}
    assert found_in(STYLES, lambda source: re.findall(r'\bcontent: *"[^"\\]*[A-Za-z]{2}', source)) == {}


def test_no_error_that_a_rater_can_meet_has_text_of_its_own():
    assert found_in([path for path in MODULES if not path.as_posix().endswith(FOR_ADMINS)], text_in_refusals) == {}
    for name, functions in SCORE_CHECKS.items():
        source = (ROOT / "eqbench/studies/rubrics" / name).read_text(encoding="utf-8")
        assert (bool(list(refusals_in(source, functions))), text_in_refusals(source, functions)) == (True, set())


@pytest.mark.parametrize(
    ("find", "source"),
    [
        (text_in_template, "{% if rare %}<p>Sorry</p>{% endif %}"),
        (text_in_template, '<button aria-label="close">{{ say.close }}</button>'),
        (text_in_template, '{{ title|default:"No title" }}'),
        (text_in_template, '<form method="post"><input name="a" required></form>'),
        (text_in_template, "{{ ended_at|date }}"),
        (text_in_script, 'const text = failed ? "Try again" : say("send");'),
        (text_in_script, "node.textContent = `${count} left`;"),
        (text_in_script, "when.toLocaleString()"),
        (text_in_refusals, 'def f():\n raise Refusal(f"{key} is odd.")'),
        (text_in_refusals, 'def f():\n return Response({"detail": "Too late."})'),
        (text_in_refusals, 'def f():\n raise AlreadyAnswered("no_such_phrase")'),
        (text_in_refusals, 'def f():\n raise PhrasedRefusal("not_asked", name=1)'),
    ],
)
def test_the_checks_find_text_that_is_planted(find, source):
    assert find(source)


@pytest.mark.parametrize("text", [None, "", ENGLISH["page"]["not_asked"], "No se pregunta por {clave}."])
def test_the_check_finds_a_phrase_that_is_missing_empty_copied_or_misfilled(text):
    tables = tables_of(phrases.FOLDER / "es.toml")
    tables["page"] = {key: old for key, old in (tables["page"] | {"not_asked": text}).items() if old is not None}
    assert ("page", "not_asked") in faults_in_translation(tables)
