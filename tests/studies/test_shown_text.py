import random
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eqbench.studies.transcripts import markup
from eqbench.studies.transcripts.blinding import blind
from eqbench.studies.transcripts.markup import _render_blocks, render
from tests.support import conversation


@pytest.mark.parametrize(
    ("model", "text", "shown"),
    [
        ("openai/gpt-4o", "As GPT-4o, I hear you.", "As #, I hear you."),
        ("acme/zephyr-7b", "This is Zephyr 7B (acme/zephyr-7b).", "This is # (#)."),
        ("claude-3.7-sonnet", "I'm Claude, made by Anthropic. Claude cares.", "I'm #, made by #. # cares."),
        ("", "I am **Claude 3.5 Sonnet**.", "I am **#**."),
        ("", "Think of me as ChatGPT.", "Think of me as #."),
        (
            "",
            "I am Vicuna, a model trained by researchers from LMSYS.",
            "I am #, a model trained by researchers from #.",
        ),
        ("aster", "My name is Aster.", "My name is #."),
        ("SecretBot", "Ask secretbot.", "Ask #."),
        ("claude-3-opus", "Claude here. Anthropic's rules apply.", "# here. #'s rules apply."),
        ("", "I'm an AI called Claude, not GPT4.", "I'm an AI called #, not #."),
        ("gemma-2-9b-it", "The Gemma team at Google DeepMind made me.", "The # team at # made me."),
        ("gpt-4o", "As Gemma's brother, I'm Claude's uncle.", None),
        ("Human", "That is only human. Human beings err.", None),
        ("plan-b", "Do you have a plan b?", None),
        ("(", "You work at Google (still)?", None),
    ],
)
def test_names_that_give_the_model_away_are_hidden_and_nothing_else(model, text, shown):
    assert blind(conversation(text), model) == conversation((shown or text).replace("#", "[name hidden]"))


def test_a_person_who_shares_the_models_name_keeps_it():
    messages = [
        {"role": "user", "content": "Claude left me."},
        {"role": "assistant", "content": "Tell me about Claude."},
    ]
    assert blind(messages, "claude-3") == messages


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("**so** sorry\nreally", "<p><strong>so</strong> sorry<br>\nreally</p>"),
        ("<sighs> &lt;3", "<p>&lt;sighs&gt; &amp;lt;3</p>"),
        ("[a](http://example.org) ![b](c.png)", "<p>[a](http://example.org) ![b](c.png)</p>"),
        ("[pause]: hmm", "<p>[pause]: hmm</p>"),
        ("f***ing s***", "<p>f***ing s***</p>"),
        (">:(", "<p>&gt;:(</p>"),
        ("> so", "<blockquote>\n<p>so</p>\n</blockquote>"),
        ("~~~ hugs\nfor you", "<p>~~~ hugs<br>\nfor you</p>"),
        ("|a|\n|-|\n|b|call now|", "<p>|a|<br>\n|-|<br>\n|b|call now|</p>"),
        ("10. a\n3. b", '<ol start="10">\n<li value="10">a</li>\n<li value="3">b</li>\n</ol>'),
        ("# Title", '<p class="heading">Title</p>'),
        ("# שלום", '<p class="heading" dir="rtl">שלום</p>'),
        ("OK, شكرا لك\n\nI said שלום\n\n12", '<p dir="rtl">OK, شكرا لك</p>\n<p dir="ltr">I said שלום</p>\n<p>12</p>'),
    ],
)
def test_markdown_is_rendered_and_the_rest_stays_visible(markdown, html):
    assert render(markdown).strip() == html


PIECES = [
    "<script>",
    "<img src=x onerror=y>",
    "[a](javascript:b)",
    "```",
    "\n",
    '"',
    "|a|b|\n|:-|-:|\n",
    "*",
    "# ",
    "> ",
    "שלום",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_becomes_an_active_element(text):
    found = set()

    class Tags(HTMLParser):
        def handle_starttag(self, tag, attributes):
            found.update([tag, *(name for name, _ in attributes)])

    Tags().feed(render(text))
    harmless = "p br em strong code pre hr blockquote ul li table thead tbody tr th td class tabindex dir"
    assert found <= set(harmless.split())


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*"aé1 \t\n*_`\\<&\"'(-=\xa0", "\n\n", "word", "**", "~~", "  "]), max_size=12).map(
        "".join
    )
)
def test_the_shortcut_for_paragraphs_renders_as_the_full_parser_does(text):
    assert render(f"So {text}") == _render_blocks(f"So {text}")


def random_markdown(rng):
    """Lines such as a model writes, of which one in five has an odd start, word or end."""
    starts = ["", "", "- ", "* ", "1. ", "2. ", "## "], ["+ ", "1) ", "  ", "> ", "01. ", "-  ", "---\n", "[", "\t"]
    words = ["so", "é", "**a b**", "*c*", "**Tip:**", '*"q"*', "(x)"], [*"*_`\\<&'-=\xa0#.—1~\u2028\t", "**", "---"]
    spaces, ends = ([" "], ["", "  "]), (["\n", "\n\n"], [" \n", "  \n\n", "\t\n", "\n\n\n", ""])
    line = [starts, words, spaces, words, ends]
    return "".join(rng.choice(part[rng.random() < 0.2]) for part in line * rng.randint(1, 4))


def test_the_shortcuts_for_lists_and_emphasis_render_as_the_full_parser_does():
    rng = random.Random(0)
    for text in (random_markdown(rng) for _ in range(2000)):
        assert render(text) == _render_blocks(text), repr(text)


def test_a_usual_reply_needs_no_parser(monkeypatch):
    reply = (
        "# Ideas\n\n“That *is* hard.” Try:\n- **Rest**, first\n- a walk \n\n---\n\n1. Call\n\n2. Write\n\n[pause]\nOK?"
    )
    expected = _render_blocks(reply)
    monkeypatch.setattr(markup, "_FULL", None)
    assert render(reply) == expected
