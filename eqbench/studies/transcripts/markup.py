"""Markdown as safe HTML. Raw HTML, links and images stay visible as the text that they are."""

import re
from collections import Counter
from functools import lru_cache

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode

from eqbench.studies.transcripts import simple_markup

_LONGEST_CACHED = 5000
_STARS_INSIDE_A_WORD = re.compile(r"(?<=[^\W_])\*+(?=[^\W_])")
_WORD = re.compile(r"[^\W_]+")
# A line that might be more than part of a paragraph: one that opens with anything but a letter, or a table's.
_MAYBE_BLOCK = re.compile(r"(?m)[|\r\x00\n](?!(?<=\n)(?:$| {0,3}(?:[^\W\d_]|[\"'(])))")
# The blocks of Unicode that hold Hebrew, Arabic and the scripts that are written like them.
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# Applied to the renderer's output, where every < that came from the text is escaped.
_REWRITES = (
    (re.compile(r"<h[1-6]"), '<p class="heading"'),
    (re.compile(r"</h[1-6]>"), "</p>"),
    (re.compile(r'<(t[hd]) style="[^"]*"'), r"<\1"),
    (re.compile(r'<code class="[^"]*">'), "<code>"),
    (re.compile(r"<table"), '<table tabindex="0"'),
)


def _stars_as_text(state: StateInline, silent: bool) -> bool:
    """Leaves stars inside a word as they are, as in f***ing."""
    if found := _STARS_INSIDE_A_WORD.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def _quote_unless_a_face(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parses a block quote, unless it is a face such as >:( or >.<"""
    after_mark = state.bMarks[start] + state.tShift[start] + 1
    return state.src[after_mark : after_mark + 1] in " >\n" and blockquote(state, start, end, silent)


def _keep_list_numbers(state: StateCore) -> None:
    for token in state.tokens:
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)


def _direction(text: str) -> str:
    """Goes by most of the words as well as the first, since Arabic or Hebrew often opens with a name such as CBT."""
    words = [bool(_RIGHT_TO_LEFT.match(word)) for word in _WORD.findall(text) if word[0].isalpha()]
    if not words:
        return ""
    return "rtl" if words[0] or 2 * sum(words) >= len(words) else "ltr"


def _set_directions(state: StateCore) -> None:
    """Gives each block its own direction, so that a list's numbers and a quotation's bar stand where it starts."""
    if not _RIGHT_TO_LEFT.search(state.src):
        return
    for block in SyntaxTreeNode(state.tokens).walk():
        if block.nester_tokens and block.block:
            text = " ".join(node.content for node in block.walk() if node.type == "inline")
            if direction := _direction(text):
                block.nester_tokens.opening.attrSet("dir", direction)


def _parser(*without: str) -> MarkdownIt:
    # "reference" would swallow lines like "[pause]: ...", and "entity" would change what was written.
    parser = MarkdownIt("js-default", {"breaks": True})
    parser.inline.ruler.before("emphasis", "stars_as_text", _stars_as_text)
    parser.block.ruler.at("blockquote", _quote_unless_a_face, {"alt": ["paragraph", "blockquote", "list"]})
    parser.core.ruler.push("list_numbers", _keep_list_numbers)
    parser.core.ruler.after("block", "directions", _set_directions)
    return parser.disable(["link", "image", "autolink", "reference", "entity", *without])


_FULL = _parser()
_LOSSLESS = _parser("fence", "table")


def render(markdown: str) -> SafeString:
    """Renders Markdown as HTML. An item's raters get it at about the same time, so recent messages are cached."""
    return (_cached if len(markdown) <= _LONGEST_CACHED else _rendered)(markdown)


def _rendered(markdown: str) -> SafeString:
    """Renders what it can by a shortcut, since parsing it all in full would be a third of the rater's wait."""
    if not markdown.isascii() and _RIGHT_TO_LEFT.search(markdown):
        return _render_blocks(markdown)
    block = _MAYBE_BLOCK.search(f"\n{markdown}")
    end = max(0, markdown.rfind("\n\n", 0, block.start())) if block else len(markdown)
    paragraphs = filter(None, (paragraph.strip(" \t\n") for paragraph in markdown[:end].split("\n\n")))
    simple, rest = simple_markup.leading_blocks(markdown[end:], _inline) if block else ("", "")
    html = "".join(f"<p>{_inline(text)}</p>\n" for text in paragraphs) + simple
    return SafeString(html + _render_blocks(rest) if rest else html)


_cached = lru_cache(maxsize=2048)(_rendered)


def _inline(text: str) -> str:
    return simple_markup.inline(text) or _FULL.renderInline(text)


def _render_blocks(markdown: str) -> SafeString:
    html: str = _FULL.render(markdown)
    # Markdown drops the words and numbers after an opening fence, and a table's surplus cells.
    if any(mark in markdown for mark in ("```", "~~~", "|")):
        shown = re.sub(r'<li value="(\d+)">|<[^>]*>', r" \1 ", html)
        if Counter(_WORD.findall(markdown)) - Counter(_WORD.findall(shown)):
            html = _LOSSLESS.render(markdown)
    for pattern, replacement in _REWRITES:
        html = pattern.sub(replacement, html)
    return SafeString(html)
