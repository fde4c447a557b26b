"""Markdown as safe HTML. Raw HTML, links and images stay visible as the text that they are."""

import re

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml

# "reference" would swallow lines like "[pause]: ...", and "entity" would change what was written.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["link", "image", "autolink", "reference", "entity"])
# Applied to the renderer's output, where every < that came from the text is escaped.
_REWRITES = (
    (re.compile(r"<h[1-6]>"), '<p class="heading">'),
    (re.compile(r"</h[1-6]>"), "</p>"),
    (re.compile(r'<(t[hd]) style="[^"]*">'), r"<\1>"),
    (re.compile(r'<code class="[^"]*">'), "<code>"),
    (re.compile(r"<table>"), '<table tabindex="0">'),
)

# A line that might be more than part of a paragraph: one that opens with anything but a letter, or a table's.
_MAYBE_BLOCK = re.compile(r"(?m)^(?!$| {0,3}(?:[^\W\d_]|[\"'(]))|[|\r\x00]")
_MAYBE_INLINE = re.compile(r"[*_~`\\\n]")


def render(markdown: str) -> SafeString:
    """Most messages are only paragraphs, and parsing those in full would be a third of the rater's wait."""
    if _MAYBE_BLOCK.search(markdown):
        return _render_blocks(markdown)
    paragraphs = filter(None, (paragraph.strip(" \t\n") for paragraph in markdown.split("\n\n")))
    contents = (_MARKDOWN.renderInline(one) if _MAYBE_INLINE.search(one) else escapeHtml(one) for one in paragraphs)
    return mark_safe("".join(f"<p>{content}</p>\n" for content in contents))


def _render_blocks(markdown: str) -> SafeString:
    html: str = _MARKDOWN.render(markdown)
    for pattern, replacement in _REWRITES:
        html = pattern.sub(replacement, html)
    return mark_safe(html)
